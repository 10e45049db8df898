"""The Python package, laid out as a wheel has it. The command says what is right."""

import ctypes
import importlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import outside
import random_checkpoint
import recordings
import scripted_checkpoint
from encoder_cases import pattern
from model_configs import CONFIGS
from speech_cases import warble
from structure_cases import CLOCK
from voice_cases import read_wav

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.in_process


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "bindings/python/sixfold", folder / "sixfold")
    return outside.install(folder, "--component", "python")


@pytest.fixture
def package(site, sixfold, monkeypatch):
    monkeypatch.syspath_prepend(site)
    for name, value in sixfold.env.items():
        monkeypatch.setenv(name, value)
    return importlib.import_module("sixfold")


def test_its_structures_are_the_headers(package, tmp_path):
    native = package._native
    names = {"sixfold_image": native.File, "sixfold_audio": native.File}
    for name, kind in vars(native).items():
        if hasattr(kind, "_fields_") and name != "File":
            names["sixfold" + re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), name)] = kind
    claims = [f"sizeof({name}) == {ctypes.sizeof(kind)}" for name, kind in names.items()]
    claims += [
        f"offsetof({n}, {field}) == {getattr(k, field).offset}" for n, k in names.items() for field, _ in k._fields_
    ]
    (tmp_path / "a.cpp").write_text(
        "#include <sixfold/sixfold.h>\n" + "".join(f"static_assert({c});\n" for c in claims)
    )
    assert len(names) == 13
    subprocess.check_call(["g++", "-fsyntax-only", "-I", ROOT / "include", tmp_path / "a.cpp"])
    assert set(package.ModelOptions.__annotations__) - {"text_only", "no_download"} == {
        name for name, _ in native.ModelOptions._fields_
    } - {"struct_size", "task", "flags"}


def test_text_whole_and_streamed(package, sixfold, tiny):
    wanted = sixfold.json("run", tiny(), "Grüß dich", "-n", 40, "--temp", 2, "--seed", 7, "--ignore-eos")
    options = {"max_tokens": 40, "temperature": 2, "seed": 7, "ignore_end_of_text": True}
    with package.LanguageModel(tiny(), context="auto") as model:
        stream = model.stream_chat("Grüß dich", log_probabilities=2, **options)
        pieces, answer = list(stream), stream.result()
        assert len(pieces) > 5 and "".join(pieces) == answer.text == wanted["text"]
        assert [pick.picked.token for pick in answer.picks] == answer.tokens == wanted["tokens"]
        assert (answer.device, answer.stop_reason, len(answer.picks[0].likeliest)) == ("cpu", "token_limit", 2)
        assert (
            model.chat([{"role": "user", "content": "Grüß dich"}], **options).reused_tokens == answer.prompt_tokens - 1
        )
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(lambda _: model.chat("Grüß dich", **options).text, range(4))) == {answer.text}
        assert model.complete("a", biases={69: 100}, stop="AAA", max_tokens=9).tokens == [69] * 3
        assert json.loads(model.chat("Hi", json_schema={"const": {"a": [1]}}).text) == {"a": [1]}
        called = model.chat("Hi", tools=[CLOCK], tool_choice="clock", max_tokens=99)
        assert called.tool_calls == [package.ToolCall("clock", "{}")]
        assert model.chat([{"role": "user", "content": "Hi"}, called.message], max_tokens=1).prompt_tokens > 70
    with pytest.raises(package.InputError, match="closed"):
        model.chat("Hi")


def test_openais_other_spellings_of_a_chat(package, tiny):
    model = package.LanguageModel(tiny())
    parts = [{"type": "text", "text": text} for text in ("One", "Two")]
    opening = [{"role": "developer", "content": parts}, types.MappingProxyType({"role": "system", "content": "Be"})]
    theirs = model.chat([*opening, {"role": "user", "content": parts}], max_tokens=1)
    joined = [{"role": "system", "content": "One\nTwo\n\nBe"}, {"role": "user", "content": "One\nTwo"}]
    plain = model.chat(joined, max_tokens=1)
    assert plain.reused_tokens + 1 == plain.prompt_tokens == theirs.prompt_tokens


def test_thinking_and_pictures(package, sixfold, tiny, tmp_path):
    answer = package.LanguageModel(scripted_checkpoint.write(tmp_path / "a", ["<think>Hm", "</think>Yes"])).chat("?")
    assert (answer.reasoning, answer.text) == ("Hm", "Yes")
    Image.fromarray(pattern(40, 30)).save(path := tmp_path / "a.png")
    wanted = sixfold.json("run", tiny("idefics3"), "What?", "--image", path, "-n", 8)["tokens"]
    model = package.LanguageModel(tiny("idefics3"))
    assert [model.chat("What?", images=[image], max_tokens=8).tokens for image in (path, path.read_bytes())] == [
        wanted
    ] * 2


def test_embeddings_and_scores(package, sixfold, tiny):
    texts, model = ["Six folds", "日本語"], package.Embedder(tiny("bert"))
    vectors = model.embed(texts)
    assert vectors.dtype == np.float32 and np.allclose(
        vectors, sixfold.json("embed", tiny("bert"), *texts)["embeddings"]
    )
    assert np.array_equal(model.embed(texts[1]), vectors[1]) and model.embed([]).shape == (0, vectors.shape[1])
    with pytest.warns(UserWarning, match="1 of 2 texts were cut"):
        model.embed(["a", "word " * 2000])
    with pytest.raises(package.ContextFullError):
        model.embed("word " * 2000, truncate=False)
    scores = package.Reranker(tiny("bert-reranker")).rerank("folds", texts)
    assert np.allclose(scores, sixfold.json("rerank", tiny("bert-reranker"), "folds", *texts)["scores"])


def test_speech_in_and_out(package, sixfold, tiny, tmp_path):
    samples = warble().astype(np.float32)
    path = recordings.save(tmp_path / "a.wav", samples, "wav-float")
    wanted, model = sixfold.json("transcribe", tiny("whisper"), path), package.Transcriber(tiny("whisper"))
    for found in (
        model.transcribe(path),
        model.transcribe(path.read_bytes()),
        model.transcribe(samples, sample_rate=16000),
    ):
        assert (found.text, found.language) == (wanted["text"], wanted["language"]) and found.text
    assert [segment.end for segment in model.stream(path)] == [segment["end"] for segment in wanted["segments"]]
    with pytest.raises(package.InputError, match="sample_rate"):
        model.transcribe(samples)
    for kind in (np.int32, np.int64):
        with pytest.raises(package.InputError, match="as int16"):
            model.transcribe((samples * 32767).astype(kind), sample_rate=16000)
    assert model.transcribe((samples * 2.0**31).astype(np.int32), sample_rate=16000).text == wanted["text"]

    sixfold("speak", tiny("voice"), "One. Two.", "--seed", 3, "-o", path)
    wanted, rate = read_wav(path.read_bytes())
    voice = package.Voice(tiny("voice"))
    speech = voice.speak("One. Two.", seed=3)
    assert speech.sample_rate == rate and np.allclose(speech.samples, wanted, atol=1e-4)
    assert len(list(voice.stream("One. Two."))) > 1


def test_errors_carry_their_remedy(package, tiny):
    with pytest.raises(package.NotFoundError) as caught:
        package.LanguageModel("./absent")
    assert caught.value.code == "not_found" and "check the spelling" in caught.value.remedy in str(caught.value)
    with pytest.raises(package.Error, match="embed"):
        package.LanguageModel(tiny("bert"))
    model = package.LanguageModel(tiny())
    for wrong, kind in [({"top_p": 2}, ValueError), ({"seed": 2**64}, ValueError), ({"temprature": 1}, TypeError)]:
        with pytest.raises(kind):
            model.chat("Hi", **wrong)
    with pytest.raises(package.InputError, match="zero byte"):
        model.complete("a\0b")


@pytest.fixture
def endless(tmp_path):
    folder = random_checkpoint.write_checkpoint(tmp_path / "endless", "llama")
    random_checkpoint.write_json(folder / "config.json", CONFIGS["llama"] | {"max_position_embeddings": 262144})
    return folder


def test_tokens_are_made_while_python_is_held(package, endless):
    model = package.LanguageModel(endless, threads=1)
    stream = model.stream_complete("a", max_tokens=200, biases={69: 100})
    next(stream)
    ctypes.PyDLL(None).sleep(1)  # It keeps the interpreter's lock.
    assert stream.result().decode_ms < 1000


def test_another_thread_can_close_a_stream(package, endless):
    model = package.LanguageModel(endless, context="auto", threads=1)
    stream = model.stream_complete("a", biases={0: 100})  # A special token, so no text ever comes.
    threading.Timer(0.2, stream.close).start()
    with pytest.raises(package.Error, match="ended early"):
        stream.result()
    assert model.complete("a", biases={69: 100}, max_tokens=2).text == "AA"


def test_a_forked_child_can_close_a_model(site, sixfold, tiny):
    script = """if True:
        import os, sys, sixfold
        model = sixfold.Embedder(sys.argv[1], threads=2)
        model.embed("a")
        if os.fork() == 0:
            model.close()
            os._exit(0)
        print(os.wait()[1])"""
    sixfold.env["PYTHONPATH"] = os.pathsep.join([str(site), sixfold.env["PYTHONPATH"]])
    assert sixfold("-c", script, tiny("bert"), program=sys.executable).stdout == "0\n"


def test_ctrl_c_stops_an_answer_and_the_model_goes_on(site, sixfold, endless):
    script = """if True:
        import sys, sixfold
        model = sixfold.LanguageModel(sys.argv[1], context="auto", threads=1)
        try:
            print(flush=True)
            model.complete("a", biases={0: 100})  # A special token, so no text ever comes.
        except KeyboardInterrupt:
            print(model.complete("a", biases={69: 100}, max_tokens=2).text)
        left_open = model.stream_complete("a", biases={69: 100})
        next(left_open)"""
    sixfold.env["PYTHONPATH"] = os.pathsep.join([str(site), sixfold.env["PYTHONPATH"]])
    with sixfold.start("-c", script, endless, program=sys.executable) as process:
        process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=600)
    assert (out, process.returncode) == (b"AA\n", 0) and b"Traceback" not in err


def test_the_module_is_the_command(site, sixfold, package):
    sixfold.env["PYTHONPATH"] = os.pathsep.join([str(site), sixfold.env["PYTHONPATH"]])
    assert sixfold("-m", "sixfold", "--version", program=sys.executable).stdout == f"sixfold {package.__version__}\n"
