"""A tiny Whisper with 128 bins against Transformers, and through every command."""

import json

import numpy as np
import pytest

import recordings
import tensors
from logits import FP16_TOLERANCE, FP32_TOLERANCE
from speech_cases import TINY_CASES, warble
from speech_checkpoints import FIRST_TIMESTAMP, MARKERS
from target import on_x86

EXPECTED = tensors.read(tensors.EXPECTED / "whisper.safetensors")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return recordings.save(tmp_path_factory.mktemp("sound") / "warble.wav", warble(), "wav-float")


def logits_for(sixfold, folder, sound, *options):
    report = sixfold.json("verify", folder, "--audio", sound, "--save-logits", "out.npy", *options)
    return np.load(sixfold.folder / "out.npy"), report


def change_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("device", ["reference", "cpu", on_x86("emulator")])
def test_logits_match_transformers(sixfold, tiny, sound, device):
    numbers = () if device == "reference" else ("--quant", "f16")
    logits, report = logits_for(sixfold, tiny("whisper"), sound, "--device", device, *numbers)
    assert logits.shape == EXPECTED["logits"].shape and len(logits) > 32  # More than one call on the emulator.
    error = tensors.row_errors(logits, EXPECTED["logits"]).max()
    assert error <= (FP32_TOLERANCE if device == "reference" else FP16_TOLERANCE)
    assert report["audio"]["rows"] == 300 and report["audio"]["min_cosine"] >= 0.9999


def test_another_sound_would_fail_that(sixfold, tiny):
    other = recordings.save(sixfold.folder / "other.wav", warble(pitch=330), "wav-float")
    logits, _ = logits_for(sixfold, tiny("whisper"), other, "--device", "reference")
    assert tensors.row_errors(logits[:1], EXPECTED["logits"][:1]) > 2 * FP16_TOLERANCE


@pytest.mark.parametrize("case", TINY_CASES)
def test_a_window_is_written_as_in_transformers(sixfold, tiny, sound, case):
    found = sixfold.json("transcribe", tiny("whisper"), sound, "--device", "reference", *TINY_CASES[case][0])
    wanted = EXPECTED[case].tolist()
    lead = wanted.index(MARKERS["startoftranscript"]) + 3
    assert MARKERS[found["language"]] == wanted[lead - 2]
    words = [token for token in wanted[lead:] if token < MARKERS["endoftext"]]
    assert len(words) > 20 and [token for segment in found["segments"] for token in segment["tokens"]] == words
    start = max(wanted[lead] - FIRST_TIMESTAMP, 0) / 50
    assert found["windows"] == 1 and found["segments"][0]["start"] == pytest.approx(start)


def test_those_cases_differ():
    assert len({tuple(EXPECTED[case][-12:]) for case in TINY_CASES}) == len(TINY_CASES)


def test_a_tuned_model_keeps_its_language_and_task(sixfold, tiny, tiny_copy, sound):
    def segments(folder, *options):
        return sixfold.json("transcribe", folder, sound, *options)["segments"]

    folder, wanted = tiny_copy("whisper"), segments(tiny("whisper"), "--language", "fr-CA", "--translate")
    change_json(folder / "generation_config.json", forced_decoder_ids=[[1, MARKERS["fr"]], [2, MARKERS["translate"]]])
    assert segments(folder) == wanted != segments(tiny("whisper"), "--language", "fr")
    change_json(folder / "generation_config.json", forced_decoder_ids=None)
    change_json(folder / "config.json", forced_decoder_ids=[[1, MARKERS["fr"]], [2, MARKERS["translate"]]])
    assert segments(folder) == wanted
    change_json(folder / "config.json", forced_decoder_ids=[[1, MARKERS["en"]]])
    change_json(folder / "generation_config.json", language="french", task="translate")
    assert segments(folder) == wanted


def test_a_model_for_english_takes_no_other_language(sixfold, tiny_copy, sound):
    folder = tiny_copy("whisper")
    change_json(folder / "generation_config.json", is_multilingual=False)
    assert sixfold.json("transcribe", folder, sound, "--language", "English")["language"] == "en"
    assert "only English" in sixfold.fails("transcribe", folder, sound, "--language", "de", code=2)
    assert "cannot translate" in sixfold.fails("transcribe", folder, sound, "--translate", code=2)


def test_a_marker_in_a_prompt_is_text(sixfold, tiny, sound):
    assert "has 26 tokens, and the limit is 23" in sixfold.fails(
        "transcribe", tiny("whisper"), sound, "--prompt", "<|startoftranscript|>abcd"
    )


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("preprocessor_config.json", {"feature_size": 80}, "feature_size should be 128"),
        ("preprocessor_config.json", {"chunk_length": 30}, "chunk_length should be 6"),
        ("preprocessor_config.json", {"sampling_rate": 8000}, "sampling_rate is '8000'"),
        ("config.json", {"scale_embedding": True}, "scale_embedding is 'true'"),
        ("config.json", {"decoder_attention_heads": 5}, "does not divide"),
        ("generation_config.json", {"suppress_tokens": [9999]}, "suppress_tokens"),
        ("generation_config.json", {"language": "Sinhalese"}, "generation_config.json: language is 'Sinhalese'"),
        ("tokenizer.json", {"added_tokens": []}, "has no token <|"),
    ],
)
def test_a_checkpoint_that_would_be_misread_is_refused(sixfold, tiny_copy, file, change, cause):
    folder = tiny_copy("whisper")
    change_json(folder / file, **change)
    assert cause in sixfold.fails("compile", folder, "--target", "cpu", "-o", "bundle")


def test_it_and_other_models_say_what_they_are_for(sixfold, tiny, sound):
    whisper = tiny("whisper")
    assert "sixfold transcribe" in sixfold.fails("run", whisper, "Hello", code=2)
    assert "sixfold run" in sixfold.fails("transcribe", tiny(), sound, code=2)
    assert "--audio FILE alone" in sixfold.fails("verify", whisper, "--text", whisper / "config.json", code=2)
    assert "leave --audio out" in sixfold.fails("verify", tiny(), "--audio", sound, code=2)
    for model in (whisper, tiny("bert")):
        assert "not for generating text" in sixfold.fails("bench", model, "--report", code=2)
    assert "--quant w8 or f16" in sixfold.fails("transcribe", whisper, sound, "--quant", "w4")
    assert "de, en, fr" in sixfold.fails("transcribe", whisper, sound, "--language", "Klingon", code=2)


@pytest.mark.parametrize("target", ["cpu", on_x86("sm8850")])
def test_compile_checks_both_stages(sixfold, tiny, target):
    result = sixfold("compile", tiny("whisper"), "--target", target, "--verify", "-o", "bundle", "--json")
    bundle = json.loads(result.stdout)
    stored = tensors.read(tiny("whisper") / "model.safetensors")
    assert bundle["task"] == "speech-to-text" and result.stderr.count("Checked ") == 2
    assert bundle["model"]["parameters"] == sum(weight.size for weight in stored.values())
    assert {graph["name"].split("_")[0] for graph in bundle["graphs"]} == {"audio", "decoder"}


@pytest.mark.x86
def test_estimate_costs_both_stages(sixfold, tiny):
    report = sixfold.json("estimate", tiny("whisper"), "--target", "qcs9100")
    assert report["audio"]["us"] > report["decode"]["us"] > 0 and report["prompt_tokens"] == 3
    assert report["decode"]["roofline"]["cache_bytes"] == 2 * 72 * (300 + 2 * 3 * 48)  # The memory counts once.


def test_bench_times_both_stages(sixfold, tiny):
    report = sixfold.json("bench", tiny("whisper"), "-n", 8, "-r", 1, "--sensor", "none")
    assert report["window_ms"] > 0 and report["decode_tok_s"] > 0 and report["prompt_tokens"] == 3
