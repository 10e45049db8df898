import warnings
from collections.abc import Iterable
from ctypes import POINTER, byref, c_char_p, c_size_t, cast, string_at
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native as native
from ._calls import wait_for
from ._model import Model


def encode(function: str, first: list[Any], texts: Iterable[str], options: native.EmbedOptions) -> NDArray[np.float32]:
    numbered = enumerate([texts] if isinstance(texts, str) else texts, 1)
    given = native.array(c_char_p, [native.to_c(text, f"text {number}") for number, text in numbered])
    owner = wait_for(
        lambda callbacks: native.make(
            function, "vectors", *first, given, c_size_t(len(given)), byref(options), callbacks
        )
    )
    made = cast(owner._as_parameter_, POINTER(native.Vectors)).contents
    if cut := sum(made.truncated[: made.count]):
        warnings.warn(f"{cut} of {made.count} texts were cut to the model's length", stacklevel=3)
    values = np.frombuffer(bytearray(string_at(made.values, 4 * made.count * made.dimensions)), np.float32)
    return values.reshape(made.count, made.dimensions)


class Embedder(Model):
    _task = "embedding"

    def embed(
        self,
        texts: str | Iterable[str],
        *,
        prompt_name: str | None = None,
        prefix: str | None = None,
        dimensions: int | None = None,
        truncate: bool = True,
    ) -> NDArray[np.float32]:
        """A row for each text, or one vector for one string. A text that is too long warns, or else fails."""
        options = native.EmbedOptions(prompt_name=prompt_name, prefix=prefix, dimensions=dimensions, flags=not truncate)
        rows = encode("embed", [self._handle], texts, options)
        return rows.ravel() if isinstance(texts, str) else rows


class Reranker(Model):
    _task = "reranking"

    def rerank(self, query: str, documents: Iterable[str], *, truncate: bool = True) -> NDArray[np.float32]:
        """A score for each document, higher for a better match."""
        options = native.EmbedOptions(flags=not truncate)
        return encode("rerank", [self._handle, native.to_c(query)], documents, options).ravel()
