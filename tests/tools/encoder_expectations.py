"""Writes the oracles' results for encoder_cases.py into tests/data/expected.

    encoder_expectations.py [tiny] [real] [photographs]

It needs PyTorch, torchvision, Transformers, sentence-transformers and scikit-image.
"""

import hashlib
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import skimage
import torch
from PIL import Image
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import AutoImageProcessor, AutoModelForImageTextToText, AutoProcessor, Lfm2VlImageProcessor

import encoder_cases as cases
import tensors
from encoder_checkpoints import ENCODERS, RERANKERS, write_encoder
from vision_checkpoints import VISION_MODELS, write_vision_model

FP32 = {"model_kwargs": {"dtype": torch.float32}, "device": "cpu"}


def tiny_encoders(root):
    results = {}
    for name in ENCODERS:
        model = SentenceTransformer(str(write_encoder(root / name, name)), **FP32)
        results[name] = model.encode(cases.TEXTS, batch_size=1)
        if model.prompts.get("query"):
            results[f"{name}.query"] = model.encode(cases.TEXTS, prompt_name="query", batch_size=1)
    model = SentenceTransformer(str(root / "embeddinggemma"), **FP32)
    results["embeddinggemma.16"] = model.encode(cases.TEXTS, truncate_dim=16, normalize_embeddings=True)
    for name in RERANKERS:
        model = CrossEncoder(str(write_encoder(root / name, name)), **FP32)
        results[name] = model.predict([(cases.QUERY, text) for text in cases.TEXTS])
    tensors.write(tensors.EXPECTED / "encoders.safetensors", results)


def load_vision_model(name):
    model, report = AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32, output_loading_info=True)
    assert not any(report.values()), report
    processor = AutoProcessor.from_pretrained(name)
    if model.config.model_type != "lfm2_vl":  # Which has only torchvision's resizing.
        processor.image_processor = AutoImageProcessor.from_pretrained(name, backend="pil")
    return model, processor


def prompt_for(processor, pictures, question):
    text = processor.apply_chat_template(cases.chat_with(len(pictures), question), add_generation_prompt=True)
    return processor(text=text, images=[pictures], add_special_tokens=False, return_tensors="pt")


def answer(model, prompt, count, **options):
    greedy = {"do_sample": False, "max_new_tokens": count, "eos_token_id": None}
    return model.generate(**prompt, **greedy, **options, return_dict_in_generate=True, output_logits=True)


def tiny_vision_models(root):
    results = {}
    for name in VISION_MODELS:
        model, processor = load_vision_model(write_vision_model(root / name, name))
        no_token = list(range(260 + len(VISION_MODELS[name].tokens), 272))
        for chat, sizes in cases.PICTURE_CHATS.items():
            prompt = prompt_for(processor, [Image.fromarray(cases.pattern(*size)) for size in sizes], cases.QUESTION)
            made = answer(model, prompt, cases.ANSWER_TOKENS, suppress_tokens=no_token)
            results[f"{name}.{chat}.prompt"] = prompt.input_ids[0].numpy().astype(np.int32)
            results[f"{name}.{chat}.answer"] = made.sequences[0, -cases.ANSWER_TOKENS :].numpy().astype(np.int32)
            results[f"{name}.{chat}.logits"] = made.logits[0][0].numpy()
    tensors.write(tensors.EXPECTED / "vision.safetensors", results)


def idefics3_tiles(folder):
    """For sizes of pictures and limits on their tiles: how many there are, and the SHA-256 of their bytes."""
    processor = AutoImageProcessor.from_pretrained(folder, backend="pil")
    as_bytes = {
        "do_rescale": False,
        "do_normalize": False,
        "return_tensors": "np",
        "input_data_format": "channels_last",
    }
    limits = {0: {}, 1: {"do_image_splitting": False}}
    trials = [(size, *limit) for size in cases.PICTURE_SIZES for limit in limits.items()]
    rows = []
    for size, max_tiles, options in [*trials, ((97, 96), 8, {"size": {"longest_edge": 64}})]:
        tiles = processor(cases.pattern(*size), **as_bytes, **options)["pixel_values"][0].transpose(0, 2, 3, 1)
        rows.append(
            json.dumps([size, max_tiles, len(tiles), hashlib.sha256(tiles.astype(np.uint8).tobytes()).hexdigest()])
        )
    (tensors.EXPECTED / "idefics3-tiles.json").write_text("[\n" + ",\n".join(rows) + "\n]\n")


def lfm2_layouts():
    """For sizes of pictures: the grid's columns and rows, and the overview's width and height."""
    sizes = [(1, 1), (48, 80), (300, 200), (640, 480), (724, 724), (740, 740), (1000, 1000), (1920, 1080), (700, 3000)]
    layouts = []
    for width, height in [*sizes, (4032, 3024), (1, 900), (5000, 120), (1170, 2532)]:
        made = Lfm2VlImageProcessor()(Image.new("RGB", (width, height)), return_row_col_info=True)
        grid = [int(made[f"image_{axis}"][0]) for axis in ("cols", "rows")]
        layouts.append([width, height, *grid, *map(int, reversed(made["image_sizes"][0]))])
    (tensors.EXPECTED / "lfm2-vl-layouts.json").write_text(json.dumps(layouts) + "\n")


def real_encoders():
    results = {
        name: SentenceTransformer(name, **FP32).encode(cases.SENTENCES).astype(np.float16)
        for name in cases.REAL_ENCODERS
    }
    pairs = [(cases.REAL_QUERY, document) for document in cases.DOCUMENTS]
    results[cases.REAL_RERANKER] = CrossEncoder(cases.REAL_RERANKER, **FP32).predict(pairs)
    tensors.write(tensors.EXPECTED / "real-encoders.safetensors", results)


def photographs():
    model, processor = load_vision_model(cases.REAL_VISION_MODEL)
    results = {}
    for name in cases.PHOTOGRAPHS:
        prompt = prompt_for(processor, [Image.open(Path(skimage.data_dir) / name)], cases.REAL_QUESTION)
        tokens = answer(model, prompt, cases.REAL_ANSWER_TOKENS).sequences[0, -cases.REAL_ANSWER_TOKENS :].tolist()
        results[name] = {"prompt_tokens": prompt.input_ids.shape[1], "tokens": tokens, "text": processor.decode(tokens)}
    (tensors.EXPECTED / "smolvlm-256m.json").write_text(json.dumps(results) + "\n")


def main():
    torch.set_grad_enabled(False)
    parts = sys.argv[1:] or ["tiny", "real", "photographs"]
    if "tiny" in parts:
        with tempfile.TemporaryDirectory() as folder:
            tiny_encoders(Path(folder))
            tiny_vision_models(Path(folder))
            idefics3_tiles(Path(folder, "idefics3"))
        lfm2_layouts()
    if "real" in parts:
        real_encoders()
    if "photographs" in parts:
        photographs()


if __name__ == "__main__":
    main()
