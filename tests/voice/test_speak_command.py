"""sixfold speak: where its voice and its text come from, and where the sound goes."""

import json
import os
import shutil
import signal
import subprocess

import numpy as np
import pytest

from hub.stand_in import MODEL, Hub
from voice_cases import read_wav

TEXT = "One is first. Then two! Is three the last?"
SEED = ("--seed", 3)


@pytest.fixture
def voice(tiny):
    return tiny("voice") / "voice.onnx"


def to_pipe(sixfold, *arguments, text=b""):
    with sixfold.start("speak", *arguments, stdin=subprocess.PIPE) as process:
        out, errors = process.communicate(text)
    assert process.returncode == 0, errors
    return read_wav(out)[0]


def test_the_sound_is_the_same_however_the_text_comes(speak, sixfold, voice):
    wanted, report = speak(voice, TEXT, *SEED)
    assert [one["text"].strip() for one in report["sentences"]] == ["One is first.", "Then two!", "Is three the last?"]
    assert 0 < report["first_audio_ms"] < report["total_ms"] and report["device"] == "cpu"
    (sixfold.folder / "text.txt").write_bytes((TEXT + "\r\n").encode("utf-16"))
    assert np.array_equal(speak(voice, "-f", "text.txt", *SEED)[0], wanted)
    assert np.array_equal(speak(voice, *TEXT.split(), *SEED, "--threads", 1)[0], wanted)
    assert np.array_equal(to_pipe(sixfold, voice, *SEED, text=TEXT.encode()), wanted)


def test_a_seed_repeats_the_sound(speak, voice):
    first, report = speak(voice, TEXT)
    assert np.array_equal(speak(voice, TEXT, "--seed", report["seed"])[0], first)
    assert not np.array_equal(speak(voice, TEXT)[0], first)


def test_a_sentence_is_spoken_before_the_text_ends(sixfold, voice):
    with sixfold.start("speak", voice, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"This one is whole. And")
        assert process.stdout.read(44).startswith(b"RIFF") and process.stdout.read(2)
        process.communicate(b" the rest")
    assert process.returncode == 0


def test_a_sentence_past_the_context_loses_nothing(speak, voice):
    text = ", ".join(f"word {number}" for number in range(60))
    sentences = speak(voice, text, "--ctx", 64)[1]["sentences"]
    assert max(len(one["ids"]) for one in sentences) <= 64
    assert "".join(one["phonemes"] for one in sentences).replace(" ", "") == text.replace(" ", "")


def test_memory_does_not_grow_with_the_text(sixfold, voice):
    def peak_kb(sentences):
        (sixfold.folder / "text.txt").write_text("Here is one more sentence to say. " * sentences)
        with sixfold.start("speak", voice, "-f", "text.txt", "-o", os.devnull, "--threads", 1) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss

    sixfold.free_memory_at_once()
    peak_kb(1)  # Compiles it.
    assert peak_kb(200) - peak_kb(10) < 1500  # The samples alone would be 5,000.


def test_a_speakers_name_comes_before_a_number(speak, sixfold, tiny):
    def sound(*speaker):
        return speak(tiny("voices"), "who", *SEED, *speaker)[0].tolist()

    assert sound() == sound("--speaker", "low") != sound("--speaker", 0) == sound("--speaker", 1)
    assert sound("--speaker", "high") == sound("--speaker", 2) != sound()
    for voice, name, remedy in [("voices", 3, "0 to 2, or a name such as 0, high, low"), ("voice", "Ann", "only one")]:
        assert remedy in sixfold.fails("speak", tiny(voice), "who", "--speaker", name, "-o", "out.wav", code=2)


def test_an_english_voice_needs_no_espeak_and_another_says_how_to_get_it(speak, sixfold, tiny_copy):
    file = tiny_copy("voice") / "voice.onnx.json"
    settings = json.loads(file.read_text()) | {"phoneme_type": "espeak"}
    settings["phoneme_id_map"] |= {"\u02c8": [97], "\xe6": [98]}
    file.write_text(json.dumps(settings))
    assert "install" in sixfold.fails("speak", file, "Katze", "-o", "out.wav")
    assert speak(file, "kat", "--phonemes", "given")[1]["sentences"][0]["phonemes"] == "kat"
    file.write_text(json.dumps(settings | {"espeak": {"voice": "en-us"}}))
    report = speak(file, "cat")[1]
    assert report["phonemes"] == "lexicon" and report["sentences"][0]["phonemes"] == "k\u02c8\xe6t"


def test_a_failure_leaves_an_earlier_file_as_it_was(sixfold, voice):
    (sixfold.folder / "out.wav").write_text("earlier")
    assert "nothing to say" in sixfold.fails("speak", voice, "-o", "out.wav", input=" \n")
    assert "would be lost" in sixfold.fails("speak", voice, "-f", "out.wav", "-o", "out.wav", code=2)
    assert "end it with .wav" in sixfold.fails("speak", voice, "Hi", "-o", "out.mp3", code=2)
    with sixfold.start("speak", voice, "-o", "out.wav", stdin=subprocess.PIPE) as process:
        assert any(b"Device: " in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    assert [(path.name, path.read_text()) for path in sixfold.folder.iterdir()] == [("out.wav", "earlier")]


@pytest.mark.parametrize(("settings", "named"), [("config.json", "."), ("a.json", "."), ("a.json", "a.json")])
def test_settings_under_another_name(speak, sixfold, voice, tmp_path, settings, named):
    shutil.copy(voice, tmp_path / "a.onnx")
    shutil.copy(f"{voice}.json", tmp_path / settings)
    if named != ".":  # Another voice, whose files' names end alike.
        (tmp_path / "my_a.onnx").touch()
        (tmp_path / "my_a.onnx.json").write_text("{}")
    assert np.array_equal(speak(tmp_path / named, "Hi", *SEED)[0], speak(voice, "Hi", *SEED)[0])


def use_only(hub, sixfold):
    own = ("SIXFOLD_HOME", "HF_HUB_CACHE", "ASAN_OPTIONS", "UBSAN_OPTIONS")
    sixfold.env = {name: sixfold.env[name] for name in own} | {"HOME": str(sixfold.home), "HF_ENDPOINT": hub.url}


def test_a_voice_from_the_hub(speak, sixfold, voice):
    files = {
        f"xx/{name}/{name}.onnx{end}": voice.with_suffix(f".onnx{end}").read_bytes()
        for name in ("ann", "bo")
        for end in ("", ".json")
    }
    wanted, hub = speak(voice, "Hi", *SEED)[0], Hub()
    try:
        hub.publish(files)
        use_only(hub, sixfold)
        assert f"{MODEL}:ann" in sixfold.fails("speak", MODEL, "Hi", "-o", "out.wav", code=2)
        assert "choose among bo, ann" in sixfold.fails("speak", f"{MODEL}:bob", "Hi", "-o", "out.wav")
        assert np.array_equal(speak(f"{MODEL}:bo", "Hi", *SEED)[0], wanted)
        assert [path.name for path in sixfold.hub_cache.rglob("*.onnx")] == ["bo.onnx"]
    finally:
        hub.close()
    assert np.array_equal(speak(f"{MODEL}:bo", "Hi", *SEED)[0], wanted)
    assert f"all of {MODEL}" in sixfold.fails("rm", f"{MODEL}:bo", code=2)
    removed = sixfold.json("rm", MODEL)
    assert removed["removed_bundles"] == 1 and removed["removed_download"]


def test_a_voice_outlives_the_pull_of_another_at_a_later_commit(speak, sixfold, voice):
    files = {
        f"{name}.onnx{end}": voice.with_suffix(f".onnx{end}").read_bytes() for name in "ab" for end in ("", ".json")
    }
    wanted, hub = speak(voice, "Hi", *SEED)[0], Hub()
    try:
        use_only(hub, sixfold)
        for name in "ab":
            hub.publish(files | {"README.md": name.encode()})
            sixfold("pull", f"{MODEL}:{name}")
    finally:
        hub.close()
    sixfold.env["HF_HUB_OFFLINE"] = "1"
    assert len(list(sixfold.hub_cache.glob("*/snapshots/*"))) == 2
    assert np.array_equal(speak(f"{MODEL}:a", "Hi", *SEED)[0], wanted)


def test_the_output_is_written_through_a_link_and_stays_private(sixfold, voice):
    real, link = sixfold.folder / "real.wav", sixfold.folder / "link.wav"
    real.touch(0o600)
    link.symlink_to("real.wav")
    sixfold("speak", voice, "Hi", "-o", link)
    assert link.is_symlink() and real.read_bytes().startswith(b"RIFF") and real.stat().st_mode & 0o777 == 0o600
    assert "it is a folder" in sixfold.fails("speak", voice, "Hi", "-o", sixfold.folder)
