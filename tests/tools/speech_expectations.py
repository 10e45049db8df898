"""Writes Transformers' results for speech_cases.py into tests/data/expected.

    PYTHONPATH=scripts speech_expectations.py [tiny]

It needs PyTorch and Transformers.
"""

import json
import sys
import tempfile
from pathlib import Path

import torch
from transformers import GenerationMixin, WhisperFeatureExtractor, WhisperForConditionalGeneration, WhisperProcessor
from transformers.generation.logits_process import WhisperTimeStampLogitsProcessor

import speech_cases as cases
import tensors
from speech_checkpoints import MARKERS, write_speech_model


def first_window(model, features, language=None, task="transcribe", prompt="", return_timestamps=True):
    """All the tokens of one window. Whisper's own generate() would go on from its last timestamp."""
    lead = [MARKERS["startofprev"], *(byte + 4 for byte in prompt.encode())] if prompt else []
    spoken = MARKERS[language] if language else model.detect_language(features).item()
    lead += [MARKERS["startoftranscript"], spoken, MARKERS[task]] + [MARKERS["notimestamps"]] * (not return_timestamps)
    settings = model.generation_config
    rules = [WhisperTimeStampLogitsProcessor(settings, len(lead))] if return_timestamps else []
    times = [] if return_timestamps else list(range(MARKERS["notimestamps"], model.config.vocab_size))
    return GenerationMixin.generate(
        model,
        features,
        decoder_input_ids=torch.tensor([lead]),
        logits_processor=rules,
        suppress_tokens=settings.suppress_tokens + times,
        max_length=model.config.max_target_positions + 1,
    )[0]


def tiny(folder):
    model = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    extractor = WhisperFeatureExtractor.from_pretrained(folder)
    features = extractor(cases.warble(), sampling_rate=cases.RATE, return_tensors="pt").input_features
    results = {name: first_window(model, features, **options).int() for name, (_, options) in cases.TINY_CASES.items()}
    tokens = results["plain"][None, : model.config.max_target_positions].long()
    results["logits"] = model(features, decoder_input_ids=tokens).logits[0]
    tensors.write(tensors.EXPECTED / "whisper.safetensors", {name: value.numpy() for name, value in results.items()})


def real():
    results = {}
    for name in cases.REAL_MODELS:
        model, processor = WhisperForConditionalGeneration.from_pretrained(name), WhisperProcessor.from_pretrained(name)
        for key, utterance in cases.delayed().items():
            features = processor(utterance.samples, sampling_rate=cases.RATE, return_tensors="pt").input_features
            tokens = model.generate(features, return_timestamps=True)[0].tolist()
            words = [token for token in tokens if token < processor.tokenizer.eos_token_id]
            results.setdefault(name, {})[key] = {"text": processor.decode(words).strip(), "tokens": words}
    (tensors.EXPECTED / "real-whisper.json").write_text(json.dumps(results) + "\n")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    with tempfile.TemporaryDirectory() as root:
        tiny(write_speech_model(Path(root), "whisper"))
    if sys.argv[1:] != ["tiny"]:
        real()
