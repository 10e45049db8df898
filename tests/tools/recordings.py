"""Real speech with transcripts, and recordings in each format, as FFmpeg and libsndfile write and read them."""

import functools
import importlib
import re
import sys
import wave
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tooling import fetch, pins

RATE = 16000


class Utterance(NamedTuple):
    name: str
    text: str  # In lower case, without punctuation.
    samples: np.ndarray  # Of float32, in one channel, at RATE.


class Format(NamedTuple):
    suffix: str
    container: str
    codec: str


FORMATS = {
    "wav-8": Format("wav", "wav", "pcm_u8"),
    "wav-16": Format("wav", "wav", "pcm_s16le"),
    "wav-24": Format("wav", "wav", "pcm_s24le"),
    "wav-32": Format("wav", "wav", "pcm_s32le"),
    "wav-float": Format("wav", "wav", "pcm_f32le"),
    "wav-double": Format("wav", "wav", "pcm_f64le"),
    "wav-alaw": Format("wav", "wav", "pcm_alaw"),
    "wav-mulaw": Format("wav", "wav", "pcm_mulaw"),
    "flac": Format("flac", "flac", "flac"),
    "mp3": Format("mp3", "mp3", "libmp3lame"),
    "vorbis": Format("ogg", "ogg", "libvorbis"),
    "aac": Format("m4a", "ipod", "aac"),
    "alac": Format("m4a", "ipod", "alac"),
}


@functools.cache
def oracle(module):
    """`av` or `soundfile`. They go last in the path, so that the NumPy they bring is not used."""
    sys.path.append(str(fetch.wheels("av", *pins.AUDIO_ORACLE)))
    return importlib.import_module(module)


@functools.cache
def speech():
    """By name: "librivox-1" to "librivox-5", "cards-1" to "cards-5", "command" and "digits"."""
    data = fetch.debian_package(pins.SPEECH) / "usr/share/pocketsphinx/test/data"
    found = []
    for folder, listing in (("librivox", "transcription"), ("cards", "cards.transcription")):
        lines = re.findall(r"<s> (.*?) +</s> \((.*)\)", (data / folder / listing).read_text())
        for number, (text, stem) in enumerate(lines, 1):
            with wave.open(str(data / folder / f"{stem}.wav")) as file:
                found.append((f"{folder}-{number}", text, file.readframes(file.getnframes())))
    # The words of these two are in goforward.gram, and in the file's name.
    found.append(("command", "go forward ten meters", (data / "goforward.raw").read_bytes()))
    found.append(("digits", "two nine three four zero", (data / "tidigits/dhd.2934z.raw").read_bytes()))
    return {name: Utterance(name, text, np.frombuffer(pcm, "<i2") / np.float32(32768)) for name, text, pcm in found}


def _frame(samples, rate):
    layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}.get(samples.shape[1], f"{samples.shape[1]}c")
    frame = oracle("av").AudioFrame.from_ndarray(samples.astype(np.float32).reshape(1, -1), "flt", layout)
    frame.sample_rate, frame.pts = rate, 0
    return frame


def resampled(samples, from_rate, to_rate):
    """One channel at another rate, by FFmpeg."""
    if from_rate == to_rate:
        return samples
    resampler = oracle("av").AudioResampler("flt", "mono", to_rate)
    frames = resampler.resample(_frame(samples[:, None], from_rate)) + resampler.resample(None)
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def _save_vorbis(path, samples, rate):
    """PyAV has no libvorbis. One long write would overflow that library's stack."""
    with oracle("soundfile").SoundFile(path, "w", rate, samples.shape[1], "VORBIS", format="OGG") as file:
        for start in range(0, len(samples), 1 << 15):
            file.write(samples[start : start + (1 << 15)])


def _encode_video(stream, seconds):
    stream.width = stream.height = 64
    noise = np.random.default_rng(0).integers(0, 256, (round(seconds * 10), 64, 64, 3), np.uint8)
    frames = [oracle("av").VideoFrame.from_ndarray(picture, "rgb24") for picture in noise]
    return [packet for frame in [*frames, None] for packet in stream.encode(frame)]


def save(path, samples, format="wav-16", rate=RATE, channels=1, *, source_rate=RATE, video=False, **options):
    """Writes samples at `source_rate` as a file at `rate`, and returns its path.

    `samples` is one channel, which is copied to `channels`, or [frames, channels]. `format` is a Format or a key
    of FORMATS, `video` puts a track of it first, and `options` go to FFmpeg's muxer.
    """
    _, container, codec = FORMATS.get(format, format)
    planes = [resampled(plane, source_rate, rate) for plane in np.atleast_2d(samples.T)]
    samples = np.stack(planes * channels if samples.ndim == 1 else planes, axis=1)
    if codec == "libvorbis":
        _save_vorbis(path, samples, rate)
        return Path(path)
    frame = _frame(samples, rate)
    with oracle("av").open(str(path), "w", container, {key: str(value) for key, value in options.items()}) as file:
        pictures = file.add_stream("mpeg4", 10) if video else None
        sound = file.add_stream(codec, rate, layout=frame.layout.name)
        if codec == "libopencore_amrnb":
            sound.bit_rate = 12200
        if codec == "libmp3lame":  # At low rates the default leaves noise only 13 dB below speech.
            sound.bit_rate = 64000 * samples.shape[1]
        packets = _encode_video(pictures, len(samples) / rate) if video else []
        file.mux(packets + sound.encode(frame) + sound.encode(None))
    return Path(path)


def load(path):
    """FFmpeg's decoding, as [frames, channels], and its rate. Vorbis is libvorbis's, which trims its ends exactly."""
    if Path(path).read_bytes()[29:35] == b"vorbis":
        return oracle("soundfile").read(path, dtype="float32", always_2d=True)
    av = oracle("av")
    with av.open(str(path)) as file:
        stream, to_floats = file.streams.audio[0], av.AudioResampler("flt")
        frames = [floats for frame in file.decode(stream) for floats in to_floats.resample(frame)]
        return np.concatenate([frame.to_ndarray().reshape(frame.samples, -1) for frame in frames]), stream.rate
