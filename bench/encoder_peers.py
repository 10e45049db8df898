"""The peers' side of encoders_vs_peers.py, which runs this with a Python that has them. It prints JSON.

encoder_peers.py onnx THREADS TEXTS_FILE VECTORS_FILE
encoder_peers.py transformers THREADS MODEL PICTURE QUESTION
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from tokenizers import Tokenizer
from transformers import AutoModelForImageTextToText, AutoProcessor

ONNX_MODEL, LONGEST_TEXT = "Xenova/all-MiniLM-L6-v2", 256
BATCH_SIZES = (1, 8, 32)


def embed(session: Any, tokenizer: Any, texts: list[str], batch_size: int) -> Any:
    """In batches of like lengths, so that little is padding."""
    tokens = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
    order = sorted(range(len(texts)), key=lambda index: -len(tokens[index]))
    vectors = np.zeros((len(texts), session.get_outputs()[0].shape[-1]), np.float32)
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        ids = np.array([tokens[index] + [0] * (len(tokens[batch[0]]) - len(tokens[index])) for index in batch])
        mask = (ids > 0).astype(np.int64)
        rows = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        vectors[batch] = (mask[:, None].astype(np.float32) @ rows)[:, 0]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def time_onnx(threads: int, texts_file: str, vectors_file: str) -> dict[str, Any]:
    """With its best size of batch, and the lowest cosine of our vectors with its own."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(hf_hub_download(ONNX_MODEL, "onnx/model.onnx"), options)
    tokenizer = Tokenizer.from_file(hf_hub_download(ONNX_MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(LONGEST_TEXT)
    texts = Path(texts_file).read_text().splitlines()
    embed(session, tokenizer, texts[:64], max(BATCH_SIZES))
    seconds = []
    for batch_size in BATCH_SIZES:
        start = time.perf_counter()
        vectors = embed(session, tokenizer, texts, batch_size)
        seconds.append(time.perf_counter() - start)
    cosine = float((vectors * np.load(vectors_file)).sum(axis=1).min())
    return {"seconds": min(seconds), "cosine": cosine, "version": onnxruntime.__version__}


def time_transformers(threads: int, name: str, picture: str, question: str) -> dict[str, Any]:
    """From the file to the first token, with the model loaded and warm."""
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    model = AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)
    processor = AutoProcessor.from_pretrained(name)
    chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question}]}]
    text = processor.apply_chat_template(chat, add_generation_prompt=True)
    for splits in (False, True):
        start = time.perf_counter()
        prompt = processor(text=text, images=[Image.open(picture)], do_image_splitting=splits, return_tensors="pt")
        model.generate(**prompt, do_sample=False, max_new_tokens=1)
    return {
        "seconds": time.perf_counter() - start,
        "prompt_tokens": prompt.input_ids.shape[1],
        "version": torch.__version__,
    }


if __name__ == "__main__":
    count = int(sys.argv[2])
    print(
        json.dumps(
            time_onnx(count, *sys.argv[3:]) if sys.argv[1] == "onnx" else time_transformers(count, *sys.argv[3:])
        )
    )
