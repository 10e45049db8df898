"""Writes vision-language models with random weights, with their processors' files.

vision_checkpoints.py FOLDER MODEL
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

from encoder_checkpoints import write_weights
from model_configs import CONFIGS, family
from random_checkpoint import write_byte_tokenizer, write_json
from weight_shapes import Shapes, weight_shapes

FIRST_FREE_TOKEN = 260
TOWER = {"hidden_size": 40, "intermediate_size": 56, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 4}
PIXELS = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.3, 0.25, 0.35]}
# As SmolVLM's does, it reads only lists of parts.
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|im_start|>{{ m.role }}\n{% for part in m.content %}"
    "{% if part['type'] == 'image' %}PLACE{% elif part['type'] == 'text' %}{{ part['text'] }}{% endif %}"
    "{% endfor %}<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


class Vision(NamedTuple):
    config: dict
    images: dict
    processor: dict
    tokens: dict  # By their keys in tokenizer_config.json.


def idefics3(text, tower, scale, longest_edge):
    tile = tower["image_size"]
    return Vision(
        family("idefics3", "Idefics3ForConditionalGeneration")
        | {"text_config": text, "vision_config": tower, "scale_factor": scale, "image_token_id": 262}
        | {"tie_word_embeddings": False, "pad_token_id": 0},
        {"image_processor_type": "Idefics3ImageProcessor", "resample": 1}
        | {"size": {"longest_edge": longest_edge}, "max_image_size": {"longest_edge": tile}},
        {"processor_class": "Idefics3Processor", "image_seq_len": (tile // tower["patch_size"] // scale) ** 2},
        {
            "fake_image_token": "<fake_token_around_image>",
            "global_image_token": "<global-img>",
            "image_token": "<image>",
        },
    )


def lfm2_vl(text, tower, projector, **images):
    return Vision(
        family("lfm2_vl", "Lfm2VlForConditionalGeneration")
        | {"text_config": text, "vision_config": tower | {"vision_use_head": False}}
        | {"projector_hidden_size": projector, "image_token_id": 263},
        {"image_processor_type": "Lfm2VlImageProcessor", "encoder_patch_size": tower["patch_size"]} | images,
        {"processor_class": "Lfm2VlProcessor"},
        {
            "image_start_token": "<|image_start|>",
            "image_end_token": "<|image_end|>",
            "image_thumbnail_token": "<|img_thumbnail|>",
            "image_token": "<image>",
        },
    )


def gemma3(text, tower, tokens):
    return Vision(
        family("gemma3", "Gemma3ForConditionalGeneration")
        | {"text_config": text, "vision_config": tower | {"vision_use_head": False}, "mm_tokens_per_image": tokens}
        | {"boi_token_index": 260, "eoi_token_index": 261, "image_token_index": 262},
        {"image_processor_type": "Gemma3ImageProcessor", "resample": 3}
        | {"size": dict.fromkeys(["height", "width"], tower["image_size"])},
        {"processor_class": "Gemma3Processor", "image_seq_length": tokens},
        {"boi_token": "<start_of_image>", "eoi_token": "<end_of_image>", "image_token": "<image_soft_token>"},
    )


VISION_MODELS = {
    "idefics3": idefics3(CONFIGS["llama"] | {"tie_word_embeddings": False}, TOWER | {"image_size": 32}, 4, 96),
    "lfm2-vl": lfm2_vl(
        CONFIGS["lfm2"],
        TOWER | {"num_patches": 25},
        72,
        tile_size=24,
        min_image_tokens=4,
        max_image_tokens=16,
        max_tiles=4,
    ),
    # Its window is shorter than a picture's tokens.
    "gemma3-pictures": gemma3(CONFIGS["gemma3"] | {"sliding_window": 12}, TOWER | {"image_size": 32}, 16),
}


def siglip(hidden, width, layers, heads, **settings):
    sizes = {"hidden_size": hidden, "intermediate_size": width, "num_hidden_layers": layers}
    return sizes | {"num_attention_heads": heads} | settings


# For the cost model: the published towers and projectors, before shallow decoders of the published widths.
PUBLISHED = {
    "smolvlm-256m": idefics3(
        CONFIGS["llama"] | {"hidden_size": 576, "num_hidden_layers": 1, "tie_word_embeddings": False},
        siglip(768, 3072, 12, 12, patch_size=16, image_size=512),
        4,
        2048,
    ),
    "lfm2-vl-450m": lfm2_vl(
        CONFIGS["lfm2"] | {"hidden_size": 1024, "num_attention_heads": 16},
        siglip(768, 3072, 12, 12, patch_size=16, num_patches=256),
        2560,
    ),
    "gemma-3-tower": gemma3(
        CONFIGS["gemma3"] | {"hidden_size": 2560}, siglip(1152, 4304, 27, 16, patch_size=14, image_size=896), 256
    ),
}


def add_tower(shapes, name, config):
    hidden, patch = config["hidden_size"], config["patch_size"]
    shapes.linear(f"{name}.embeddings.patch_embedding", hidden, 3 * patch * patch, bias=True)
    if "image_size" in config:
        shapes[f"{name}.embeddings.patch_embedding.weight"] = ((hidden, 3, patch, patch), 0.0, 0.6 / patch)
    positions = config.get("num_patches") or (config["image_size"] // patch) ** 2
    shapes[f"{name}.embeddings.position_embedding.weight"] = ((positions, hidden), 0.0, 0.7)
    for index in range(config["num_hidden_layers"]):
        layer = f"{name}.encoder.layers.{index}"
        shapes.attention(f"{layer}.self_attn", config, "out_proj", bias=True)
        shapes.layer_norm(f"{layer}.layer_norm1", hidden)
        shapes.layer_norm(f"{layer}.layer_norm2", hidden)
        shapes.linear(f"{layer}.mlp.fc1", config["intermediate_size"], hidden, bias=True)
        shapes.linear(f"{layer}.mlp.fc2", hidden, config["intermediate_size"], bias=True)
    shapes.layer_norm(f"{name}.post_layernorm", hidden)


def vision_shapes(config):
    shapes, tower, kind = Shapes(), config["vision_config"], config["model_type"]
    hidden, outputs = tower["hidden_size"], config["text_config"]["hidden_size"]
    prefix = {"idefics3": "model.text_model.", "lfm2_vl": "model.language_model.", "gemma3": "language_model.model."}[
        kind
    ]
    for name, spread in weight_shapes(config["text_config"]).items():
        shapes[name.replace("model.", prefix, 1)] = spread
    if kind == "idefics3":
        add_tower(shapes, "model.vision_model", tower)
        shapes.linear(
            "model.connector.modality_projection.proj", outputs, hidden * config["scale_factor"] ** 2, gain=0.3
        )
    elif kind == "lfm2_vl":
        add_tower(shapes, "model.vision_tower.vision_model", tower)
        name, inner = "model.multi_modal_projector", config["projector_hidden_size"]
        shapes.layer_norm(f"{name}.layer_norm", 4 * hidden)
        shapes.linear(f"{name}.linear_1", inner, 4 * hidden, bias=True)
        shapes.linear(f"{name}.linear_2", outputs, inner, bias=True, gain=0.5)
    else:
        add_tower(shapes, "vision_tower.vision_model", tower)
        shapes.norm("multi_modal_projector.mm_soft_emb_norm", hidden, mean=0.0)
        shapes["multi_modal_projector.mm_input_projection_weight"] = ((hidden, outputs), 0.0, 0.5 / hidden**0.5)
    return shapes


def write_tokenizer(folder, tokens):
    write_byte_tokenizer(folder)
    tokenizer, settings = (
        json.loads((folder / f"{name}.json").read_text()) for name in ("tokenizer", "tokenizer_config")
    )
    for index, text in enumerate(tokens.values(), FIRST_FREE_TOKEN):
        tokenizer["added_tokens"].append(tokenizer["added_tokens"][0] | {"id": index, "content": text})
    del settings["chat_template"]
    write_json(folder / "tokenizer.json", tokenizer)
    write_json(folder / "tokenizer_config.json", settings | tokens | {"extra_special_tokens": tokens})
    (folder / "chat_template.jinja").write_text(
        TEMPLATE.replace("PLACE", tokens.get("boi_token", tokens["image_token"]))
    )


def write_vision_model(folder, name):
    model = (VISION_MODELS | PUBLISHED)[name]
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / "config.json", model.config)
    write_json(folder / "preprocessor_config.json", model.images | PIXELS)
    write_json(folder / "processor_config.json", model.processor)
    write_tokenizer(folder, model.tokens)
    write_weights(folder, vision_shapes(model.config))
    return folder


if __name__ == "__main__":
    write_vision_model(Path(sys.argv[1]), sys.argv[2])
