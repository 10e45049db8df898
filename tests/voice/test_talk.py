"""A voice session and `talk`, with a tiny Whisper that hears something in any sound, and a model that says "Hey!"."""

import itertools
import json
import os
import shutil
import signal
import subprocess

import numpy as np
import pytest

import recordings
import tensors
from speech_cases import OPEN_WAV, RATE, warble
from terminal import Terminal
from voice_cases import read_wav

ANSWER = "Hey! Hey! Hey! Hey!"
SYSTEM = {"role": "system", "content": "Be brief."}
pytestmark = pytest.mark.slow_under_qemu


def silence(seconds):
    return np.random.RandomState(0).standard_normal(round(seconds * RATE)).astype(np.float32) / 3000


def question(pitch=300, after=1.0):
    return np.concatenate([silence(0.5), warble(1, pitch), silence(after)])


@pytest.fixture(scope="module")
def sixfold(new_runner):
    runner = new_runner()
    for name, samples in {"ask": question(), "again": question(400), "begin": question(400, 0)[:RATE]}.items():
        samples.tofile(runner.folder / name)
    silence(60).tofile(runner.folder / "minute")
    yield runner
    shutil.rmtree(runner.home)


@pytest.fixture(scope="module")
def models(sixfold, tiny):
    """With its layers silenced, each of the language model's tokens depends only on the one before."""
    folder = shutil.copytree(tiny("llama"), sixfold.folder / "hey")
    weights = tensors.read(folder / "model.safetensors")
    weights |= {name: 0 * value for name, value in weights.items() if "o_proj" in name or "down_proj" in name}
    table = weights["model.embed_tokens.weight"]
    weights |= {"lm_head.weight": 0 * table, "model.norm.weight": np.ones_like(table[0])}
    for before, after in [*itertools.pairwise(b"Hey! H"), b"\nH"]:
        weights["lm_head.weight"][after + 4] += table[before + 4]
    tensors.write(folder / "model.safetensors", weights)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"tie_word_embeddings": False}))
    return tiny("whisper"), folder, tiny("voice")


@pytest.fixture(scope="module")
def session(sixfold, models, build_folder):
    """Gives each event's type, answer_seconds and text, but for the pieces of text; and the history."""

    def run(*steps, with_text=False):
        *lines, history = sixfold(*models, *steps, program=build_folder / "bin/talk_probe").stdout.splitlines()
        events = [line.split("\t") for line in lines if with_text or not line.startswith("text")]
        messages = json.loads(history)
        assert messages[0] == SYSTEM
        return events, [(message["role"], message["content"]) for message in messages[1:]]

    return run


def types(events):
    return " ".join(event[0] for event in events)


def heard(events):
    return [text for kind, _, text in events if kind == "transcript"]


def test_each_sentence_is_spoken_before_the_next_is_written(session):
    events, history = session("ask", "respond", with_text=True)
    letters = ["text " * count for count in (6, 5, 5, 3)]  # A sentence has ended once the next one starts.
    assert types(events) == "speech transcript {}speaking sound {}sound {}sound {}sound answer".format(*letters)
    assert "".join(text for kind, _, text in events if kind == "text") == events[-1][2] == ANSWER
    assert heard(events)[0] and history == [("user", heard(events)[0]), ("assistant", ANSWER)]


def test_speech_after_an_answer_has_played_is_the_next_turn(session):
    events, history = session("ask", "respond", "minute", "again", "respond")
    first, second = heard(events)
    assert "interrupted" not in types(events) and first != second
    assert history == [("user", first), ("assistant", ANSWER), ("user", second), ("assistant", ANSWER)]


@pytest.mark.parametrize(("step", "after"), [("begin", " speech"), ("interrupt", "")])
def test_an_interruption_stops_the_answer_that_is_being_made(session, step, after):
    events, history = session(f"2:{step}", "ask", "respond")
    assert types(events) == f"speech transcript speaking sound sound interrupted{after}"
    assert history[1] == ("assistant", events[5][2]) and events[5][2] in ("Hey!", "Hey! Hey!")


def test_an_interruption_while_it_plays_keeps_only_what_was_said(session):
    events, history = session("ask", "respond", "again", "respond")
    (whole, _), (played, said) = (
        next(event[1:] for event in events if event[0] == kind) for kind in ("answer", "interrupted")
    )
    assert 0.5 < float(played) < float(whole) and said and ANSWER.startswith(f"{said} ")
    assert [text for role, text in history if role == "assistant"] == [said, ANSWER]


def test_a_gap_in_an_answer_is_not_counted_as_played(session):
    events, history = session("1:minute", "ask", "respond", "begin", "respond")
    assert types(events).endswith("answer interrupted speech") and history[1][1] in ("Hey! Hey!", "Hey! Hey! Hey!")


def test_speech_that_goes_on_before_any_answer_joins_the_question(session):
    events, history = session("ask", "again", "respond")
    assert types(events).startswith("speech transcript speech transcript speaking")
    assert history == [("user", " ".join(heard(events))), ("assistant", ANSWER)]


def test_it_waits_for_another_threads_audio_and_outlives_a_cancelled_call(session):
    events, history = session("1:cancel", "ask", "respond", "minute", "&wait", "begin", "finish")
    assert ["failed", "0", "speaking was cancelled"] in events and types(events).endswith("answer")
    assert [text for role, text in history if role == "assistant"] == ["Hey!", ANSWER]


@pytest.fixture(scope="module")
def talk(models):
    transcriber, model, voice = models
    return lambda audio, *more: (
        "talk",
        model,
        audio,
        "--transcriber",
        transcriber,
        "--voice",
        voice,
        "--temp",
        0,
        "-n",
        19,
        "--speed",
        0.25,
        "--seed",
        1,
        *more,
    )


def test_a_recording_gets_whole_answers_unless_it_may_interrupt(sixfold, talk):
    path = recordings.save(sixfold.folder / "two.flac", np.concatenate([question(), question(400)]), "flac", 44100, 2)
    for options, cut in [((), False), (("--interrupt", "on"), True)]:
        report = sixfold.json(*talk(path, "-o", "out.wav", "--system", "Hi.", "--pause", 500, *options))
        first, second = report["turns"]
        assert [first["interrupted"], first["answer"] != ANSWER, second["answer"]] == [cut, cut, ANSWER]
        assert [first["start"], first["end"], second["start"]] == pytest.approx([0.5, 1.5, 3], abs=0.1)
        assert first["delay"]["pause_ms"] == pytest.approx(500) and min(first["delay"].values()) > 0
        assert first["delay_ms"] == pytest.approx(sum(first["delay"].values()))
        assert report["messages"][0] == {"role": "system", "content": "Hi."} and len(report["messages"]) == 5
        samples, rate = read_wav((sixfold.folder / "out.wav").read_bytes())
        assert len(samples) / rate == pytest.approx(first["answer_seconds"] + second["answer_seconds"], abs=0.001)
    said = sixfold.json("speak", talk("")[6], ANSWER, "--speed", 0.25, "--seed", 1, "-o", "alone.wav")["seconds"]
    alone = read_wav((sixfold.folder / "alone.wav").read_bytes())[0]
    assert said > 1 and np.array_equal(alone[:1000], samples[:1000])


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_live_pipe_is_answered_while_it_is_open_and_a_signal_keeps_the_sound(sixfold, talk, ending):
    with sixfold.start(*talk("-", "-o", "live.wav"), stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(OPEN_WAV + question().tobytes()[:60000])
        process.stdin.write(question().tobytes()[60000:])
        assert process.stdout.readline().startswith(b"You: ")
        assert process.stdout.readline() == f"Answer: {ANSWER}\n".encode()
        process.send_signal(ending)
        while ending == signal.SIGHUP and process.poll() is None:  # A terminal that closes sends more than one.
            process.send_signal(ending)
        assert process.wait() == -signal.SIGINT
    assert len(read_wav((sixfold.folder / "live.wav").read_bytes())[0]) > 4000


def test_closing_the_terminal_keeps_the_sound(sixfold, talk):
    os.mkfifo(sixfold.folder / "microphone")
    with (
        Terminal(sixfold, *talk("microphone", "-o", "live.wav")) as terminal,
        (sixfold.folder / "microphone").open("wb") as microphone,
    ):
        microphone.write(OPEN_WAV + question().tobytes())
        microphone.flush()
        terminal.expect(ANSWER + "\r\n")
        terminal.hang_up()
        assert terminal.process.wait() == -signal.SIGINT
    assert len(read_wav((sixfold.folder / "live.wav").read_bytes())[0]) > 4000


def test_a_player_gets_no_more_of_an_answer_that_is_interrupted(sixfold, talk):
    command = talk("-", "-o", "-", "-n", 199)
    with sixfold.start(*command, stdin=subprocess.PIPE) as process:
        process.stdin.write(OPEN_WAV + question().tobytes())
        process.stdin.flush()
        assert any(line.startswith(b"Answer: ") for line in process.stderr)
        process.stdin.write(question(400, 0)[:RATE].tobytes())
        process.stdin.flush()
        played = float(next(line for line in process.stderr if line.startswith(b"Interrupted")).split()[2])
        process.send_signal(signal.SIGINT)
        samples, rate = read_wav(process.stdout.read())
    assert len(samples) / rate <= played + 1 < 20  # The whole answer is longer than that.


def test_an_error_keeps_the_earlier_answers(sixfold, talk):
    path = recordings.save(sixfold.folder / "long.wav", np.concatenate([question(), warble(50, 400)]))
    result = sixfold(*talk(path, "-o", "kept.wav", "--system", "", "--ctx", 128), code=1)
    assert "Answer: Hey!" in result.stdout and "context" in result.stderr.partition("error: ")[2]
    assert len(read_wav((sixfold.folder / "kept.wav").read_bytes())[0]) > 4000


def test_what_cannot_work_is_refused_before_any_speech(sixfold, talk, models):
    path = recordings.save(sixfold.folder / "quiet.wav", silence(1))
    assert "No speech was heard" in sixfold(*talk(path, "-o", "out.wav")).stderr
    assert "sixfold transcribe" in sixfold.fails(*talk(path, "-o", "out.wav", "--voice", models[0]), code=2)
    assert "de, en, fr" in sixfold.fails(*talk(path, "-o", "out.wav", "--language", "Klingon"), code=2)
    assert "would be lost" in sixfold.fails(*talk(path, "-o", path), code=2)
    assert "context" in sixfold.fails(*talk(path, "-o", "out.wav", "--ctx", 64, "--system", "Long. " * 20))
