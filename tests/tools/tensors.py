"""Reads and changes safetensors files for tests."""

import json
import struct
from pathlib import Path

import numpy as np

import random_checkpoint

EXPECTED = Path(__file__).parents[1] / "data/expected"


def split(path):
    """A file's header and data."""
    contents = path.read_bytes()
    end = 8 + struct.unpack_from("<Q", contents)[0]
    return json.loads(contents[8:end]), contents[end:]


def read(path):
    header, data = split(path)
    header.pop("__metadata__", None)
    arrays = {}
    for name, entry in header.items():
        stored = {"F32": "<f4", "F16": "<f2", "BF16": "<u2", "I32": "<i4"}[entry["dtype"]]
        array = np.frombuffer(data[slice(*entry["data_offsets"])], stored).reshape(entry["shape"])
        arrays[name] = (array.astype("<u4") << 16).view("<f4") if entry["dtype"] == "BF16" else array.copy()
    return arrays


def write(path, arrays):
    names = {"float32": "F32", "float16": "F16", "int8": "I8", "int32": "I32", "int64": "I64", "float64": "F64"}
    stored = {name: (names[a.dtype.name], a.shape, a.tobytes()) for name, a in arrays.items()}
    random_checkpoint.write_safetensors(path, stored)


def expected(model):
    """Transformers' `tokens`, `logits` and `logits_w8`, from model_expectations.py."""
    return read(EXPECTED / f"{model}.safetensors")


def row_errors(actual, wanted):
    """Each row's distance from the wanted one, as a share of that one's length."""
    wanted = wanted.astype(np.float64)
    return np.linalg.norm(actual - wanted, axis=1) / np.linalg.norm(wanted, axis=1)
