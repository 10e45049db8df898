"""Mel features, against Transformers' WhisperFeatureExtractor."""

import importlib
import sys

import numpy as np
import pytest

from tooling import fetch, pins

# The floor is 80 dB, or 1e-4 in amplitude, below the peak, and a float's FFT is wrong by about 1e-7 of the peak.
# So a power there is wrong by 2e-3 of itself, and a feature by 2e-3 / ln(10) / 4.
ERROR = 2.2e-4


@pytest.fixture(scope="module")
def check(probe):
    sys.path.insert(0, str(fetch.wheels("transformers", *pins.TEXT_ORACLE)))
    extractor_type = importlib.import_module("transformers").WhisperFeatureExtractor

    def compare(samples, bins=80, fft_size=400, hop=160, seconds=1):
        samples = samples.astype(np.float32)
        extractor = extractor_type(feature_size=bins, n_fft=fft_size, hop_length=hop, chunk_length=seconds)
        wanted = extractor([samples], sampling_rate=16000, return_tensors="np").input_features[0].T
        found = probe("mel", bins, fft_size, hop, len(wanted), input=samples.tobytes()).samples
        assert np.abs(found.reshape(wanted.shape) - wanted).max() < ERROR

    return compare


@pytest.mark.parametrize("bins", [80, 128])
@pytest.mark.parametrize("count", [100_000, 480_000])
def test_speech_in_a_window_of_thirty_seconds(check, speech, bins, count):
    check(np.concatenate([utterance.samples for utterance in speech.values()])[:count], bins, seconds=30)


# Around where a frame starts to see samples, and where the reflection at the window's end does.
@pytest.mark.parametrize("count", [0, 1, 119, 120, 122, 200, 201, 682, 15640, 15959, 15960, 15999, 16000])
def test_the_edges_of_the_samples_and_of_the_window(check, count):
    check(np.random.default_rng(count).uniform(-1, 1, count))


@pytest.mark.parametrize("level", [0, 1e-5, 1, 32768])
def test_a_tone_meets_one_floor_or_the_other(check, level):
    check(level * np.sin(np.arange(12000) * 0.3), bins=128)


@pytest.mark.parametrize(("fft_size", "hop"), [(512, 128), (420, 320), (202, 100)])
def test_other_sizes(check, voice, fft_size, hop):
    check(voice[:16000], 40, fft_size, hop)


@pytest.mark.parametrize("sizes", [(0, 400, 160, 100), (80, 401, 160, 100), (80, 400, 0, 100), (80, 400, 160, 1)])
def test_sizes_that_make_no_sense_are_refused(probe, sizes):
    assert "cannot compute" in probe.fails("mel", *sizes).cause
