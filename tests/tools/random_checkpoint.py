"""Writes checkpoints with random weights, the same on every machine, using only the standard library.

    random_checkpoint.py FOLDER                  every tiny model, each in a folder of its name
    random_checkpoint.py FOLDER --model lfm2.5-230m-shape [--tokenizer CHECKPOINT]

Gains and biases are random too, and attention is sharp: with the usual initialisation, a wrong RoPE or a
missing norm would still give nearly the right logits.
"""

import argparse
import array
import functools
import json
import math
import random
import shutil
import struct
from pathlib import Path

from model_configs import CONFIGS, TINY_MODELS
from weight_shapes import weight_shapes

SHARD_BYTES = 2 << 30
SPECIAL_TOKENS = ["<|pad|>", "<|bos|>", "<|im_start|>", "<|im_end|>"]
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@functools.cache
def bf16_pool(mean, deviation, size):
    """Bell-shaped values from random() alone, the one method whose results Python promises to keep."""
    draw = random.Random(1).random
    floats = array.array("f", (mean + 2 * deviation * (draw() + draw() + draw() - 1.5) for _ in range(size)))
    return array.array("H", floats.tobytes())[1::2].tobytes()


def random_bf16(name, shape, mean, deviation, planted=None):
    """Each row is a different window on one pool of values, which makes even a large model in seconds."""
    rows, columns = (1, shape[0]) if len(shape) == 1 else (shape[0], math.prod(shape[1:]))
    starts = 8192 if rows <= 4096 else 2 * rows
    pool = bf16_pool(mean, deviation, starts + columns)
    draw = random.Random(name).random
    order = sorted(range(starts), key=lambda _: draw())
    data = bytearray().join(pool[2 * start : 2 * (start + columns)] for start in order[:rows])
    for index, value in (planted or {}).items():
        data[2 * index : 2 * index + 2] = struct.pack("<f", value)[2:]
    return data


def write_safetensors(path, tensors):
    """`tensors` maps each name to its type, shape and bytes."""
    header, offset = {"__metadata__": {"format": "pt"}}, 0
    for name, (dtype, shape, data) in tensors.items():
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [offset, offset + len(data)]}
        offset += len(data)
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.writelines(data for _, _, data in tensors.values())


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1), encoding="utf-8")


def write_byte_tokenizer(folder):
    """Four special tokens, then one token for each byte: byte b is token b + 4. Texts start with <|bos|>."""
    hidden = [b for b in range(256) if b <= 32 or 127 <= b <= 160 or b == 173]
    letters = [chr(256 + hidden.index(b) if b in hidden else b) for b in range(256)]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    bytewise = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False}
    single = [{"SpecialToken": {"id": "<|bos|>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    tokenizer = {
        "version": "1.0",
        "added_tokens": [{"id": i, "content": t, "special": True} | flags for i, t in enumerate(SPECIAL_TOKENS)],
        "pre_tokenizer": bytewise,
        "post_processor": {
            "type": "TemplateProcessing",
            "single": single,
            "pair": [*single, {"Sequence": {"id": "B", "type_id": 0}}],
            "special_tokens": {"<|bos|>": {"id": "<|bos|>", "ids": [1], "tokens": ["<|bos|>"]}},
        },
        "decoder": bytewise,
        "model": {"type": "BPE", "vocab": {t: i for i, t in enumerate(SPECIAL_TOKENS + letters)}, "merges": []},
    }
    write_json(folder / "tokenizer.json", tokenizer)
    names = {"pad_token": "<|pad|>", "bos_token": "<|bos|>", "eos_token": "<|im_end|>"}
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "chat_template": TEMPLATE}
    write_json(folder / "tokenizer_config.json", names | settings)


def random_tensors(model, names=None):
    shapes = weight_shapes(CONFIGS[model])
    return {name: ("BF16", shapes[name][0], random_bf16(name, *shapes[name])) for name in names or shapes}


def divide_into_shards(model):
    """Only one shard is in memory at a time."""
    shapes = weight_shapes(CONFIGS[model])
    if model == "llama-options":
        return [list(shapes)[0::2], list(shapes)[1::2]]
    shards, size = {}, 0
    for name, (shape, *_) in shapes.items():
        shards.setdefault(size // SHARD_BYTES, []).append(name)
        size += 2 * math.prod(shape)
    return list(shards.values())


def write_checkpoint(folder, model):
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / "config.json", CONFIGS[model])
    write_byte_tokenizer(folder)
    shards, shard_of = divide_into_shards(model), {}
    for number, names in enumerate(shards, 1):
        file = f"model-{number:05}-of-{len(shards):05}.safetensors" if len(shards) > 1 else "model.safetensors"
        write_safetensors(folder / file, random_tensors(model, names))
        shard_of |= dict.fromkeys(names, file)
    if len(shards) > 1:
        write_json(folder / "model.safetensors.index.json", {"metadata": {}, "weight_map": shard_of})
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", choices=CONFIGS)
    parser.add_argument("--tokenizer", type=Path, help="a checkpoint folder to copy the tokenizer from")
    parser.add_argument("--config", type=json.loads, default={}, metavar="JSON", help="changes to the model's config")
    arguments = parser.parse_args()
    if not arguments.model:
        for model in (*TINY_MODELS, "olmo2"):
            write_checkpoint(arguments.folder / model, model)
        return
    CONFIGS[arguments.model] |= arguments.config
    write_checkpoint(arguments.folder, arguments.model)
    if arguments.tokenizer:
        for name in ("tokenizer.json", "tokenizer_config.json"):
            shutil.copyfile(arguments.tokenizer / name, arguments.folder / name)


if __name__ == "__main__":
    main()
