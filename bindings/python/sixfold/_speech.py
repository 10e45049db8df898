from __future__ import annotations

from collections.abc import Generator
from ctypes import byref, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _native as native
from ._calls import Event, Stream, run
from ._errors import InputError
from ._model import Model, Path

if TYPE_CHECKING:
    from typing_extensions import Unpack

Samples = NDArray[np.float32]
Audio = Path | bytes | NDArray[Any]


class TranscribeOptions(TypedDict, total=False):
    sample_rate: int  # Of an array.
    language: str
    prompt: str
    translate: bool
    timestamps: bool


class SpeakOptions(TypedDict, total=False):
    speed: float
    speaker: str
    seed: int
    noise: float
    duration_noise: float
    phonemes: Literal["auto", "espeak", "lexicon", "given"]


@dataclass(frozen=True)
class Segment:
    text: str
    start: float  # In seconds.
    end: float
    language: str


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str | None
    segments: list[Segment]


@dataclass(frozen=True)
class Speech:
    samples: Samples
    sample_rate: int


def to_samples(audio: NDArray[Any], sample_rate: int | None) -> Samples:
    if sample_rate is None:
        raise InputError("invalid_argument", "an array of samples has no rate of its own", "give sample_rate")
    if audio.dtype.kind not in "fi" or audio.ndim not in (1, 2) or (audio.ndim == 2 and audio.shape[1] > 8):
        remedy = "give floats or signed integers, as [samples] or [samples, channels]"
        raise InputError("bad_input", f"the audio is an array of {audio.dtype} with the shape {audio.shape}", remedy)
    if audio.dtype.kind == "i" and audio.itemsize > 2 and audio.any():
        peak = max(int(audio.max()), -int(audio.min()))
        if peak <= 2 ** (8 * audio.itemsize - 9):  # As a list of smaller samples gives. It would be heard as silence.
            cause = f"the audio is an array of {audio.dtype} whose samples reach only {peak}"
            raise InputError("bad_input", cause, "give 16-bit samples as int16, and others as floats from -1 to 1")
    scaled = audio / (np.iinfo(audio.dtype).max + 1.0) if audio.dtype.kind == "i" else audio
    return np.ascontiguousarray(scaled.mean(axis=1) if audio.ndim == 2 else scaled, np.float32)


class Transcriber(Model):
    _task = "speech-to-text"

    def transcribe(self, audio: Audio, **options: Unpack[TranscribeOptions]) -> Transcript:
        """Of a file, a file's bytes, or an array of samples."""
        return self.stream(audio, **options).result()

    def stream(self, audio: Audio, **options: Unpack[TranscribeOptions]) -> Stream[Segment, Transcript]:
        given: dict[str, Any] = dict(options)
        flags = bool(given.pop("translate", False)) + 2 * (not given.pop("timestamps", True))
        rate = given.pop("sample_rate", None)
        model, settings = self._handle, native.TranscribeOptions(flags=flags, **given)
        source = to_samples(audio, rate) if isinstance(audio, np.ndarray) else native.to_file(audio, "the audio")
        segments: list[Segment] = []

        def work(callbacks: c_void_p) -> None:
            if isinstance(source, native.File):
                native.make("transcribe", "string", model, byref(source), byref(settings), callbacks)
                return
            own = native.make("transcriber_create", "transcriber", model, c_int64(rate), byref(settings))
            native.call("transcriber_push", own, c_void_p(source.ctypes.data), c_size_t(source.size), callbacks)
            native.call("transcriber_finish", own, callbacks)

        def take(event: Event) -> Segment | None:
            if event.kind != "segment":
                return None
            segments.append(Segment(*event.values))
            return segments[-1]

        def pieces() -> Generator[Segment | None, None, Transcript]:
            yield from run(work, take)
            text = "".join(segment.text for segment in segments).strip()
            return Transcript(text, segments[0].language if segments else None, segments)

        return Stream(pieces())


class Voice(Model):
    _task = "text-to-speech"

    @property
    def sample_rate(self) -> int:
        return int(self.description["sample_rate"])

    def speak(self, text: str, **options: Unpack[SpeakOptions]) -> Speech:
        return Speech(np.concatenate([np.zeros(0, np.float32), *self.stream(text, **options)]), self.sample_rate)

    def stream(self, text: str, **options: Unpack[SpeakOptions]) -> Stream[Samples, dict[str, Any]]:
        """Samples from -1 to 1, as they are made. Its result is sixfold_speak()'s report."""
        model, given, settings = self._handle, native.to_c(text), native.SpeakOptions(**options)

        def take(event: Event) -> Samples | None:
            return np.frombuffer(bytearray(event.data), np.float32) if event.kind == "sound" else None

        return Stream(run(lambda callbacks: native.report("speak", model, given, byref(settings), callbacks), take))
