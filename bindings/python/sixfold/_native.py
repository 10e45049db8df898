"""sixfold.h, for ctypes."""

import importlib.util
import json
import os
import weakref
from collections.abc import Callable
from ctypes import (
    CDLL,
    POINTER,
    Structure,
    byref,
    c_bool,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint8,
    c_uint64,
    c_void_p,
    sizeof,
    string_at,
)
from pathlib import Path
from typing import Any

from ._errors import KINDS, Error, InputError

FOLDER = Path(__file__).parent
library = CDLL(str(FOLDER / ("bin/sixfold.dll" if os.name == "nt" else "lib/libsixfold.so.1")))
events = CDLL(str(FOLDER / ("lib/sixfold_events.dll" if os.name == "nt" else "lib/libsixfold_events.so")))
for name in ("version", "status_name", "error_cause", "error_remedy"):
    getattr(library, f"sixfold_{name}").restype = c_char_p
events.sixfold_events_new.restype = events.sixfold_events_callbacks.restype = c_void_p
events.sixfold_events_take.restype = c_int64


def fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class OptionalInt(Structure):
    _fields_ = fields((c_bool, "is_set"), (c_int64, "value"))


class OptionalDouble(Structure):
    _fields_ = fields((c_bool, "is_set"), (c_double, "value"))


class File(Structure):  # An image or some audio.
    _fields_ = fields((c_char_p, "path bytes"), (c_size_t, "size"))


class TokenBias(Structure):
    _fields_ = fields((c_int32, "token"), (c_double, "bias"))


class ToolCall(Structure):
    _fields_ = fields((c_size_t, "index"), (c_char_p, "name arguments"))


class Answer(Structure):
    _fields_ = fields(
        (c_void_p, "text"),
        (c_size_t, "text_size"),
        (POINTER(c_int32), "tokens"),
        (c_size_t, "token_count"),
        (c_char_p, "stop_reason stop_string"),
        (c_int64, "seed prompt_tokens reused_tokens dropped_messages decode_steps"),
        (c_double, "prefill_ms decode_ms"),
        (c_int64, "drafted_tokens accepted_tokens encoded_tiles"),
        (c_char_p, "reasoning"),
        (c_int64, "reasoning_tokens"),
        (POINTER(ToolCall), "tool_calls"),
        (c_size_t, "tool_call_count"),
    )


class Vectors(Structure):
    _fields_ = fields(
        (POINTER(c_float), "values"),
        (c_size_t, "count dimensions"),
        (POINTER(c_int64), "tokens"),
        (POINTER(c_uint8), "truncated"),
    )


class Options(Structure):
    """Takes Python's values by the fields' names. None leaves a field at its default."""

    def __init__(self, **values: Any) -> None:
        super().__init__(sizeof(self))
        kinds: dict[str, Any] = {field[0]: field[1] for field in self._fields_[1:]}
        for name, value in values.items():
            if name not in kinds:
                raise TypeError(f"there is no option called {name!r}")
            kind = kinds[name]
            if value is None:
                continue
            if kind in (c_int64, OptionalInt) and not -(2**63) <= value < 2**63:
                raise InputError("invalid_argument", f"{name} is {value}", "choose a number of at most 63 bits")
            is_optional = kind in (OptionalInt, OptionalDouble)
            setattr(self, name, kind(True, value) if is_optional else to_c(value) if kind is c_char_p else value)


class ModelOptions(Options):
    _fields_ = fields(
        (c_size_t, "struct_size"),
        (c_char_p, "device target quant activations qnn_dir template_file"),
        (c_int64, "context threads compile_memory_mb"),
        (c_char_p, "draft calibration_file rounding kv_cache keep_wide"),
        (c_int64, "memory_mb extra_copies_mb"),
        (c_char_p, "power"),
        (c_int64, "npu npus"),
        (c_char_p, "placement artifacts_dir base task"),
        (c_uint64, "flags"),
        (c_int64, "sessions"),
    )


class GenerateOptions(Options):
    _fields_ = fields(
        (c_size_t, "struct_size"),
        (OptionalInt, "max_tokens"),
        (OptionalDouble, "temperature"),
        (OptionalInt, "top_k"),
        (OptionalDouble, "top_p min_p repetition_penalty presence_penalty frequency_penalty"),
        (OptionalInt, "seed"),
        (POINTER(c_char_p), "stop"),
        (c_size_t, "stop_count"),
        (c_uint64, "flags"),
        (POINTER(File), "images"),
        (c_size_t, "image_count"),
        (c_int64, "max_tiles"),
        (c_char_p, "json_schema grammar tool_choice tool_name suffix"),
        (OptionalInt, "log_probabilities"),
        (POINTER(TokenBias), "biases"),
        (c_size_t, "bias_count"),
    )


class EmbedOptions(Options):
    _fields_ = fields(
        (c_size_t, "struct_size"), (c_char_p, "prompt_name prefix"), (c_int64, "dimensions"), (c_uint64, "flags")
    )


class TranscribeOptions(Options):
    _fields_ = fields(
        (c_size_t, "struct_size"), (c_char_p, "language prompt"), (c_int64, "partial_ms"), (c_uint64, "flags")
    )


class SpeakOptions(Options):
    _fields_ = fields(
        (c_size_t, "struct_size"),
        (c_double, "speed"),
        (c_char_p, "speaker"),
        (OptionalInt, "seed"),
        (OptionalDouble, "noise duration_noise"),
        (c_char_p, "phonemes"),
    )


def to_c(text: str | os.PathLike[str], name: str = "the text") -> bytes:
    """A path keeps its bytes, and the library refuses any other text that is not UTF-8."""
    encoded = os.fspath(text).encode(errors="surrogateescape")
    if b"\0" in encoded:
        raise InputError("bad_input", f"{name} has a zero byte", "remove it")
    return encoded


def to_file(source: str | os.PathLike[str] | bytes, name: str) -> File:
    return File(to_c(name), source, len(source)) if isinstance(source, bytes) else File(to_c(source))


def array(kind: Any, items: list[Any]) -> Any:
    return (kind * len(items))(*items)


def call(name: str, *arguments: Any) -> None:
    """Raises the library's error, which only this thread can read."""
    if status := getattr(library, f"sixfold_{name}")(*arguments):
        code = library.sixfold_status_name(c_int(status)).decode()
        texts = (library.sixfold_error_cause(), library.sixfold_error_remedy())
        raise KINDS.get(code, Error)(code, *(text.decode(errors="replace") for text in texts))


def free_if_own(owner: int, free: Callable[[c_void_p], object], pointer: c_void_p) -> None:
    """A forked child lacks the threads that freeing a model would wait for."""
    if owner == os.getpid():
        free(pointer)


class Handle:
    """A pointer that is freed with its last owner. It stands for the pointer in a call."""

    def __init__(self, pointer: int | None, free: Callable[[c_void_p], object]) -> None:
        self._as_parameter_ = c_void_p(pointer)
        finaliser = weakref.finalize(self, free_if_own, os.getpid(), free, self._as_parameter_)
        finaliser.atexit = False  # A thread may still be using it.


def make(name: str, kind: str, *arguments: Any) -> Handle:
    """Calls a function whose last argument receives something for sixfold_KIND_free()."""
    result = c_void_p()
    call(name, *arguments, byref(result))
    return Handle(result.value, getattr(library, f"sixfold_{kind}_free"))


def report(name: str, *arguments: Any) -> Any:
    text = make(name, "string", *arguments)
    return json.loads(string_at(text._as_parameter_))


def qnn_folder() -> str | None:
    """Where the extra `qnn` has put Qualcomm's libraries, unless the user has chosen others."""
    found = None if os.environ.get("SIXFOLD_QNN_DIR") else importlib.util.find_spec("onnxruntime_qnn")
    return found.submodule_search_locations[0] if found and found.submodule_search_locations else None
