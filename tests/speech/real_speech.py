"""Real Whisper on real speech. pytest collects this file only by name, as scripts/check-release does."""

import json
import shutil

import numpy as np
import pytest

import recordings
import tensors
from speech_cases import RATE, REAL_MODELS, delayed, error_rate, joined, word_errors, words_of

TINY, BASE = REAL_MODELS
TRANSFORMERS = json.loads((tensors.EXPECTED / "real-whisper.json").read_text())


@pytest.fixture(scope="module")
def sixfold(new_runner):
    runner = new_runner().use_real_hub()
    yield runner
    shutil.rmtree(runner.home)


@pytest.fixture(scope="module")
def transcribe(sixfold):
    def run(model, samples, *options, **file):
        path = recordings.save(sixfold.folder / "recording", samples.astype(np.float32), **file)
        return sixfold.json("transcribe", model, path, "--device", "cpu", *options)

    return run


@pytest.mark.parametrize("model", REAL_MODELS)
def test_the_word_error_rate_is_that_of_transformers(transcribe, model):
    speech = delayed()
    found = [transcribe(model, utterance.samples) for utterance in speech.values()]
    spoken = [utterance.text for utterance in speech.values()]
    ours = error_rate([one["text"] for one in found], spoken)
    theirs = error_rate([TRANSFORMERS[model][name]["text"] for name in speech], spoken)
    print(f"{model}: {ours:.1f}% of {len(words_of(' '.join(spoken)))} words, and {theirs:.1f}% in Transformers")
    assert abs(ours - theirs) <= 1 and {one["language"] for one in found} == {"en"}


@pytest.mark.parametrize("model", REAL_MODELS)
def test_in_f16_the_tokens_are_those_of_transformers(transcribe, speech, model):
    for name, utterance in speech.items():
        segments = transcribe(model, utterance.samples, "--quant", "f16")["segments"]
        assert [token for segment in segments for token in segment["tokens"]] == TRANSFORMERS[model][name]["tokens"]


@pytest.mark.parametrize(
    ("format", "rate", "channels"),
    [
        ("wav-8", 8000, 1),
        ("wav-24", 96000, 6),
        ("wav-32", 22050, 2),
        ("wav-float", 44100, 2),
        ("flac", 48000, 8),
        ("mp3", 44100, 2),
        ("vorbis", 32000, 3),
        ("aac", 48000, 2),
    ],
)
def test_every_format_gives_the_same_words(transcribe, speech, format, rate, channels):
    heard = transcribe(BASE, speech["librivox-2"].samples, format=format, rate=rate, channels=channels)["text"]
    assert words_of(heard) == words_of(speech["librivox-2"].text)


@pytest.mark.parametrize("gain", [0.01, 32768])
def test_the_level_does_not_matter(transcribe, speech, gain):
    heard = transcribe(BASE, gain * speech["librivox-2"].samples, format="wav-float")["text"]
    assert words_of(heard) == words_of(speech["librivox-2"].text)


@pytest.mark.parametrize("options", [(), ("--no-timestamps",)])
@pytest.mark.parametrize("first", range(5))
def test_no_word_is_lost_or_repeated_at_an_edge(transcribe, speech, first, options):
    """Each order puts 30 seconds, and 60, into other words."""
    order = [speech[f"librivox-{(first + step) % 5 + 1}"] for step in (0, 1, 2, 3, 4, 2, 4, 1, 3, 0, 3, 1, 4)]
    samples, spoken, _ = joined(order, gap=0)
    found = transcribe(BASE, samples, *options)
    # A word that the reader says twice, or that is heard as two, is no fault of the windows.
    alone = " ".join(TRANSFORMERS[BASE][utterance.name]["text"] for utterance in order)
    print(
        f"{word_errors(found['text'], spoken)} errors in {found['windows']} windows, {word_errors(alone, spoken)} alone"
    )
    assert found["windows"] >= 3 and len(words_of(found["text"])) == len(words_of(alone))
    assert word_errors(found["text"], spoken) <= word_errors(alone, spoken) + 2


@pytest.mark.parametrize("hiss", [0, 0.002])
def test_timestamps_follow_the_sentences(transcribe, speech, hiss):
    order = [speech[f"librivox-{number}"] for number in (2, 5, 2)]
    samples, _, starts = joined(order, gap=35)
    segments = transcribe(BASE, samples + hiss * np.random.RandomState(0).standard_normal(len(samples)))["segments"]
    assert [segment["start"] for segment in segments] == pytest.approx(list(starts), abs=0.6)
    ends = [start + len(utterance.samples) / RATE for start, utterance in zip(starts, order, strict=True)]
    assert [segment["end"] for segment in segments] == pytest.approx(ends, abs=1)


@pytest.mark.parametrize("model", REAL_MODELS)
def test_silence_gives_no_text(transcribe, speech, model):
    hiss, time = np.random.RandomState(0).standard_normal(8 * RATE), np.arange(8 * RATE) / RATE
    sounds = [0 * hiss, hiss / 1000, hiss / 10, np.sin(100 * np.pi * time) / 20 + hiss / 10**4]
    sounds += [np.concatenate([hiss / 300, 0 * hiss]), speech["librivox-1"].samples[-3000:]]
    assert [transcribe(model, sound)["text"] for sound in sounds] == [""] * len(sounds)


def test_a_prompt_changes_a_spelling(transcribe, speech):
    assert (
        "Jon " in transcribe(BASE, speech["librivox-1"].samples, "--prompt", "Jon Dashwood. Mr. Jon Dashwood.")["text"]
    )


@pytest.mark.x86
def test_tiny_agrees_on_the_emulator(sixfold, speech):
    path = recordings.save(sixfold.folder / "short.wav", speech["librivox-2"].samples)
    options = ("--device", "emulator", "--save-logits", "logits.npy", "--tokens", 10)
    report = sixfold.json("verify", TINY, "--audio", path, *options)
    print(report)
    assert report["audio"]["mean_cosine"] >= 0.999
    logits = np.load(sixfold.folder / "logits.npy")[3:, :50257]  # The words, after the lead and a timestamp.
    assert logits.argmax(axis=1).tolist() == TRANSFORMERS[TINY]["librivox-2"]["tokens"][:7]
