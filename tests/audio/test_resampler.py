"""The resampler, against sines worked out at each rate."""

import numpy as np
import pytest

RATIOS = [
    (48000, 16000),
    (44100, 16000),
    (22050, 16000),
    (11025, 16000),
    (8000, 16000),
    (16000, 44100),
    (44101, 16000),  # The rest have more phases than are kept, or are at the limits.
    (16001, 16000),
    (7999, 16000),
    (767_999, 1000),
    (1000, 768_000),
]
# The filter is designed for 90 dB, in its ripple as in its stop band.
ERROR = 10 ** (-90 / 20)
EDGE = 64  # Periods of the lower rate, in which a sine's sudden start and end are heard.


@pytest.fixture
def resample(probe):
    def run(samples, source, target, piece=1000):
        result = probe("resample", source, target, piece, input=samples.astype(np.float32).tobytes())
        first, second = np.split(result.samples, 2)
        assert np.array_equal(first, second)
        assert len(first) == -(-len(samples) * target // source)
        assert result.held <= EDGE * target / min(source, target) + 1
        return first

    return run


def chord(frequencies, rate, count):
    return np.mean([np.cos(2 * np.pi * hz * np.arange(count) / rate + hz) for hz in frequencies], axis=0)


def middle(samples, source, target):
    edge = EDGE * target // min(source, target)
    return samples[edge:-edge]


@pytest.mark.parametrize(("source", "target"), RATIOS)
def test_the_pass_band_keeps_its_level_and_its_time(resample, source, target):
    lower = min(source, target)
    frequencies = np.array([0.013, 0.51, 0.9]) * lower / 2
    found = resample(chord(frequencies, source, 400 * source // lower), source, target)
    assert np.abs(middle(found - chord(frequencies, target, len(found)), source, target)).max() < ERROR


@pytest.mark.parametrize(("source", "target"), [(a, b) for a, b in RATIOS if a > b])
def test_what_would_alias_is_removed(resample, source, target):
    for hz in (target / 2, min(source, 1.01 * target) / 2, (source + target) / 4):
        found = resample(chord([hz], source, 200 * source // target), source, target)
        assert np.abs(middle(found, source, target)).max() < ERROR, hz


@pytest.mark.parametrize(("source", "target"), [(44100, 16000), (8000, 16000), (44101, 16000)])
def test_how_the_input_is_cut_up_changes_no_bit(resample, voice, source, target):
    whole = resample(voice[:20000], source, target, 20000)
    for piece in (1, 441):
        assert np.array_equal(resample(voice[:20000], source, target, piece), whole)


@pytest.mark.parametrize("count", [0, 1, 2, 3, 4, 200])
def test_a_short_stream_is_as_if_silence_followed(resample, count):
    found = resample(np.ones(count), 48000, 16000)
    assert np.array_equal(found, resample(np.pad(np.ones(count), (0, 999)), 48000, 16000)[: len(found)])


def test_equal_rates_give_a_copy(resample, voice):
    assert np.array_equal(resample(voice, 16000, 16000), voice)


@pytest.mark.parametrize("rates", [(0, 16000), (999, 16000), (16000, 768_001), (-1, -1)])
def test_a_rate_past_the_limits_is_refused(probe, rates):
    assert "1000 to 768000 Hz" in probe.fails("resample", *rates, 1).remedy
