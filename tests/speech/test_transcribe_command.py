"""The files, pipes and formats of `transcribe`, and the streaming API, with a tiny model."""

import html
import json
import re
import select
import signal
import subprocess

import numpy as np
import pytest

import recordings
from speech_cases import OPEN_WAV, RATE, warble

pytestmark = pytest.mark.slow_under_qemu


@pytest.fixture(scope="module")
def model(new_runner, tiny):
    runner = new_runner()
    runner("compile", tiny("whisper"), "--target", "cpu", "-o", "bundle")
    return runner.folder / "bundle"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return recordings.save(tmp_path_factory.mktemp("sound") / "warble.wav", warble(15), "wav-float")


@pytest.fixture(scope="module")
def segments(new_runner, model, sound):
    return new_runner().json("transcribe", model, sound)["segments"]


def seconds_of(stamp):
    hours, minutes, seconds = stamp.replace(",", ".").split(":")
    return 3600 * int(hours) + 60 * int(minutes) + float(seconds)


def cues_of(text, point):
    stamp = rf"(\d\d:\d\d:\d\d{re.escape(point)}\d\d\d)"
    cues = [re.fullmatch(rf"(?:(\d+)\n)?{stamp} --> {stamp}\n(.+)", block) for block in text.split("\n\n")[:-1]]
    return [(cue[1], seconds_of(cue[2]), seconds_of(cue[3]), cue[4]) for cue in cues]


def test_segments_are_in_order_and_within_the_recording(segments):
    times = [segment[key] for segment in segments for key in ("start", "end")]
    assert len(segments) >= 3 and times == sorted(times) and times[0] >= 0 and times[-1] <= 15


def test_each_format_has_the_same_segments(sixfold, model, sound, segments):
    texts = [segment["text"].strip() for segment in segments]
    times = [pytest.approx((segment["start"], segment["end"]), abs=0.0011) for segment in segments]
    assert sixfold("transcribe", model, sound).stdout.splitlines() == texts
    for name in ("out.SRT", "out.vtt", "out.jsonl"):
        assert sixfold("transcribe", model, sound, "-o", name).stdout == ""
    srt = cues_of((sixfold.folder / "out.SRT").read_text(), ",")
    assert [cue[0] for cue in srt] == [str(number + 1) for number in range(len(segments))]
    assert [cue[1:3] for cue in srt] == times
    assert [cue[3].replace(" ", "") for cue in srt] == [text.replace(" ", "") for text in texts]
    header, _, rest = (sixfold.folder / "out.vtt").read_text().partition("\n\n")
    assert header == "WEBVTT" and [cue[1:3] for cue in cues_of(rest, ".")] == times
    assert [html.unescape(cue[3]) for cue in cues_of(rest, ".")] == texts
    lines = [json.loads(line) for line in (sixfold.folder / "out.jsonl").read_text().splitlines()]
    assert [(line["text"].strip(), line["partial"]) for line in lines] == [(text, False) for text in texts]


@pytest.mark.parametrize(("format", "escaped"), [("vtt", "&lt;"), ("srt", "< ")])
def test_words_are_never_markup(sixfold, tiny_copy, sound, format, escaped):
    path = tiny_copy("whisper") / "generation_config.json"
    all_but_one = [token for token in range(261) if token != ord("<") + 4]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"suppress_tokens": all_but_one}))
    text = sixfold("transcribe", path.parent, sound, "--format", format).stdout
    assert escaped in text and "<" not in text.replace(escaped, "")


def test_hours_of_silence_give_no_text_and_keep_the_time(sixfold, model):
    quiet = recordings.save(sixfold.folder / "quiet.flac", np.zeros(RATE, np.float32))
    result = sixfold("transcribe", model, quiet, "--format", "vtt")
    assert result.stdout == "WEBVTT\n\n" and "No speech was heard in 1.0 s" in result.stderr
    late = OPEN_WAV + bytes(4 * RATE * 3700) + warble().tobytes()
    cues = cues_of(sixfold("transcribe", model, "-", "--format", "srt", "--partial", 0, input=late).stdout, ",")
    assert 3699.5 <= cues[0][1] <= cues[-1][2] <= 3703.6


def test_memory_does_not_grow_with_the_length(sixfold, model):
    sixfold.free_memory_at_once()
    minute = warble().tobytes() + bytes(4 * RATE * 57)
    with sixfold.start("transcribe", model, "-", "--partial", 0, stdin=subprocess.PIPE) as process:
        process.stdin.write(OPEN_WAV)
        peaks = []
        for minutes in (2, 10):
            process.stdin.write(minute * minutes)
            with open(f"/proc/{process.pid}/status") as status:
                peaks.append(int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]))
        process.communicate()
    assert process.returncode == 0 and peaks[1] - peaks[0] < len(minute) * 10 / 1024 / 10


def test_a_live_pipe_gives_guesses_and_ctrl_c_loses_no_words(sixfold, model, segments):
    samples = warble(15)
    command = ("transcribe", model, "-", "--format", "jsonl", "--partial", 500)
    with sixfold.start(*command, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(OPEN_WAV + samples[:100].tobytes())
        assert b"Device: cpu" in process.stderr.readline()
        given = 100
        while not select.select([process.stdout], [], [], 0.5)[0]:  # As slowly as a microphone would.
            process.stdin.write(samples[given : (given := given + 4000)].tobytes())
            assert given < len(samples)
        first = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        lines = [first, *map(json.loads, process.communicate(samples[given:].tobytes())[0].splitlines())]
    assert process.returncode == -signal.SIGINT and any(line["partial"] for line in lines)
    assert [line["text"] for line in lines if not line["partial"]] == [segment["text"] for segment in segments]


@pytest.mark.parametrize(("piece", "partial_ms"), [(-37, 0), (-50_000, 0), (8000, 2000), (10**6, 0)])
def test_pushed_samples_give_the_same_segments(sixfold, build_folder, model, segments, piece, partial_ms):
    program = build_folder / "bin/stream_probe"
    output = sixfold(model, RATE, piece, partial_ms, program=program, input=warble(15).tobytes()).stdout
    lines = [line.split("\t") for line in output.splitlines()]
    whole = [(float(start), float(end), text) for kind, start, end, text in lines if kind == "whole"]
    assert whole == [(segment["start"], segment["end"], segment["text"]) for segment in segments]
    assert [float(line[2]) for line in lines if line[0] == "partial"] == (
        [2, 4, 6, 8, 10, 12, 14] if partial_ms else []
    )


@pytest.mark.parametrize(("rate", "sample", "cause"), [(RATE, np.nan, "sample 0 is nan"), (44, 0, "is 44 Hz")])
def test_wrong_samples_are_refused(sixfold, build_folder, model, rate, sample, cause):
    program = build_folder / "bin/stream_probe"
    assert cause in sixfold(model, rate, 9, 0, program=program, input=np.float32(sample).tobytes(), code=1).stderr


def test_a_cut_off_file_gives_what_is_there(sixfold, model, sound, segments):
    (sixfold.folder / "cut.wav").write_bytes(sound.read_bytes()[: 4 * RATE * 10])
    result = sixfold("transcribe", model, "cut.wav", "--json")
    found = json.loads(result.stdout)
    assert found["segments"][0] == segments[0] and found["seconds"] == pytest.approx(10, abs=0.01)
    assert "cut off" in found["warning"] and found["warning"] in result.stderr


def test_a_failure_leaves_files_as_they_were(sixfold, model, sound):
    (sixfold.folder / "empty.wav").touch()
    (sixfold.folder / "old.srt").write_text("earlier work")
    assert "empty.wav is empty" in sixfold.fails("transcribe", model, "empty.wav", "-o", "old.srt")
    assert "missing.wav" in sixfold.fails("transcribe", "owner/never-fetched", "missing.wav")
    assert "would be lost" in sixfold.fails("transcribe", model, "old.srt", "-o", "./old.srt", code=2)
    assert "does not say" in sixfold.fails("transcribe", model, sound, "-o", "out.doc", code=2)
    assert {path.name: path.read_text() for path in sixfold.folder.iterdir()} == {
        "empty.wav": "",
        "old.srt": "earlier work",
    }


def test_a_dash_is_standard_output(sixfold, model, sound):
    wanted = sixfold("transcribe", model, sound).stdout
    assert wanted and sixfold("transcribe", model, sound, "-o", "-").stdout == wanted
    assert sixfold("transcribe", model, sound, "-o", "/dev/stdout").stdout == wanted
