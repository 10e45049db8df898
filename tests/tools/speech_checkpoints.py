"""Writes models of speech with random weights.

speech_checkpoints.py FOLDER MODEL
"""

import json
import sys
from pathlib import Path

from encoder_checkpoints import write_weights
from model_configs import family
from random_checkpoint import write_byte_tokenizer, write_json
from weight_shapes import Shapes

# Byte b is token b + 4, and these follow. Then come the timestamps.
NAMES = "endoftext startoftranscript en de fr translate transcribe startoflm startofprev nospeech notimestamps"
MARKERS = {name: 260 + index for index, name in enumerate(NAMES.split())}
FIRST_TIMESTAMP = MARKERS["notimestamps"] + 1


def whisper(hidden, heads, layers, decoder_layers=None, bins=80, **settings):
    sizes = {"attention_heads": heads, "ffn_dim": 4 * hidden, "layers": layers}
    return (
        family("whisper", "WhisperForConditionalGeneration")
        | {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
        | {"decoder_layers": decoder_layers or layers, "d_model": hidden, "num_mel_bins": bins}
        | {"vocab_size": 51865, "max_source_positions": 1500, "max_target_positions": 448}
        | dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], MARKERS["endoftext"])
        | {"decoder_start_token_id": MARKERS["startoftranscript"], "begin_suppress_tokens": [36, MARKERS["endoftext"]]}
        | settings
    )


# Its window is six seconds, which is more rows than the CPU attends to at a time. With a tied head, each token
# would predict itself.
SPEECH_MODELS = {
    "whisper": whisper(
        72, 3, 2, 3, 128, vocab_size=FIRST_TIMESTAMP + 301, max_source_positions=300, max_target_positions=48
    )
    | {"tie_word_embeddings": False}
}
# For the cost model.
PUBLISHED = {
    "whisper-tiny": whisper(384, 6, 4),
    "whisper-base": whisper(512, 8, 6),
    "whisper-small": whisper(768, 12, 12),
    "whisper-large-v3-turbo": whisper(1280, 20, 32, 4, 128, vocab_size=51866),
}


def speech_shapes(config):
    shapes, hidden = Shapes(), config["d_model"]
    for name, inputs in (("conv1", config["num_mel_bins"]), ("conv2", hidden)):
        shapes[f"model.encoder.{name}.weight"] = ((hidden, inputs, 3), 0.0, 2 / (3 * inputs) ** 0.5)
        shapes[f"model.encoder.{name}.bias"] = ((hidden,), 0.0, 0.3)
    shapes["model.decoder.embed_tokens.weight"] = ((config["vocab_size"], hidden), 0.0, 2.0)
    if not config.get("tie_word_embeddings", True):
        shapes.linear("proj_out", config["vocab_size"], hidden, gain=3.0)
    for side, limit in (("encoder", "max_source_positions"), ("decoder", "max_target_positions")):
        shapes[f"model.{side}.embed_positions.weight"] = ((config[limit], hidden), 0.0, 1.0)
        shapes.layer_norm(f"model.{side}.layer_norm", hidden)
        for index in range(config[f"{side}_layers"]):
            layer = f"model.{side}.layers.{index}"
            for name in ["self_attn"] + ["encoder_attn"] * (side == "decoder"):
                sizes = {"hidden_size": hidden, "num_attention_heads": 1}
                shapes.attention(f"{layer}.{name}", sizes, "out_proj", bias=True)
                del shapes[f"{layer}.{name}.k_proj.bias"]
                shapes.layer_norm(f"{layer}.{name}_layer_norm", hidden)
            shapes.linear(f"{layer}.fc1", config[f"{side}_ffn_dim"], hidden, bias=True)
            shapes.linear(f"{layer}.fc2", hidden, config[f"{side}_ffn_dim"], bias=True)
            shapes.layer_norm(f"{layer}.final_layer_norm", hidden)
    return shapes


def write_tokenizer(folder):
    write_byte_tokenizer(folder)
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    added = tokenizer["added_tokens"]
    added += [added[0] | {"id": token, "content": f"<|{name}|>"} for name, token in MARKERS.items()]
    write_json(folder / "tokenizer.json", tokenizer)
    write_json(folder / "tokenizer_config.json", {"eos_token": "<|endoftext|>"})


def generation_settings(config):
    """Random weights would pick markers, which Transformers allows, and would end at once."""
    return {key: value for key, value in config.items() if key.endswith(("token_id", "suppress_tokens"))} | {
        "is_multilingual": True,
        "lang_to_id": {f"<|{code}|>": MARKERS[code] for code in ("en", "de", "fr")},
        "task_to_id": {task: MARKERS[task] for task in ("transcribe", "translate")},
        "no_timestamps_token_id": MARKERS["notimestamps"],
        "prev_sot_token_id": MARKERS["startofprev"],
        "max_initial_timestamp_index": 20,
        "suppress_tokens": [*range(37), *range(131, 260), *MARKERS.values()],
    }


def write_speech_model(folder, name):
    config = (SPEECH_MODELS | PUBLISHED)[name]
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / "config.json", config)
    write_json(folder / "generation_config.json", generation_settings(config))
    features = {"feature_size": config["num_mel_bins"], "chunk_length": config["max_source_positions"] // 50}
    write_json(folder / "preprocessor_config.json", features | {"feature_extractor_type": "WhisperFeatureExtractor"})
    write_tokenizer(folder)
    write_weights(folder, speech_shapes(config))
    return folder


if __name__ == "__main__":
    write_speech_model(Path(sys.argv[1]), sys.argv[2])
