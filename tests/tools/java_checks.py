"""Checks of the Java binding on the desktop's JVM, for any models. The command says what is right."""

import base64
import json
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

import recordings
from target import BUILD
from tooling import toolchain
from voice_cases import read_wav

JAR = BUILD / "lib/sixfold.jar"


def compile_tasks(folder):
    source = Path(__file__).parents[1] / "java/Tasks.java"
    subprocess.check_call([toolchain.jdk() / "bin/javac", "-Xlint:all", "-Werror", "-cp", JAR, "-d", folder, source])
    return folder


class Checks:
    def __init__(self, sixfold, classes, prompt):
        self.sixfold, self.classes, self.prompt = sixfold, classes, prompt
        (sixfold.folder / "prompt").write_text(prompt)

    def run(self, *words):
        options = ["-Xcheck:jni", "-XX:TieredStopAtLevel=1", f"-Djava.library.path={BUILD / 'lib'}"]
        result = self.sixfold(
            *options, "-cp", f"{JAR}:{self.classes}", "Tasks", *words, program=toolchain.jdk() / "bin/java"
        )
        assert "WARNING in native" not in result.stdout and "WARNING: JNI" not in result.stdout
        lines = [line for line in result.stdout.splitlines() if line and "LIBNATIVE" not in line]  # Qualcomm's.
        pairs = (line.split("=", 1) for line in lines)
        return {name: base64.b64decode(value).decode() for name, value in pairs}

    def chat(self, model):
        found = self.run("chat", model)
        wanted = self.sixfold.json("run", model, self.prompt, "--temp", 0, "-n", 24, "--ctx", 512)
        assert json.loads(found["tokens"]) == wanted["tokens"] and found["streamed"] == found["text"]
        assert found["text"].strip() == wanted["text"].strip() and int(found["reused"]) >= wanted["prompt_tokens"] - 1
        assert (found["device"], json.loads(found["json"]), found["called"]) == ("cpu", "😀", "clock")
        assert int(found["after call"]) > 0
        assert {found[f"by {how}"] for how in ("listener", "thread", "interrupt", "closing")} == {"cancelled"}
        assert "mine" in found["by throwing"] and "another call" in found["nested"] and "is closed" in found["closed"]
        assert found["absent"].startswith("not_found: ") and "check the spelling" in found["absent"]
        assert "embed" in found["wrong task"]
        return found["text"]

    def see(self, model, pixels):
        Image.fromarray(pixels).save(self.sixfold.folder / "picture.png")
        words = ("run", model, self.prompt, "--image", "picture.png", "--temp", 0, "-n", 12, "--max-tiles", 1)
        text = self.run("see", model)["text"]
        assert text.strip() == self.sixfold.json(*words)["text"].strip() != ""
        return text

    def embed(self, embedder, reranker):
        found, texts = self.run("embed", embedder, reranker), [self.prompt, "Paris is the capital of France."]
        assert np.allclose(json.loads(found["vectors"]), self.sixfold.json("embed", embedder, *texts)["embeddings"])
        scores = json.loads(found["scores"])
        assert np.allclose(scores, self.sixfold.json("rerank", reranker, "Where is Paris?", *texts)["scores"])
        assert "1 of 1 texts were cut" in found["notices"] and found["long"].startswith("context_full")
        return scores

    def transcribe(self, model, samples):
        samples.astype(np.float32).tofile(self.sixfold.folder / "samples")
        recordings.save(self.sixfold.folder / "a.wav", samples, "wav-float")
        found, wanted = self.run("transcribe", model), self.sixfold.json("transcribe", model, "a.wav")
        assert found["file"] == found["streamed"].strip() == wanted["text"] != ""
        assert found["bytes"] == wanted["segments"][0]["text"] and found["cancelled"].startswith("cancelled")
        return found["file"]

    def speak(self, voice):
        found = self.run("speak", voice)
        self.sixfold("speak", voice, self.prompt, "--seed", 5, "--speed", 1.25, "-o", "a.wav")
        wanted, rate = read_wav((self.sixfold.folder / "a.wav").read_bytes())
        assert np.allclose(np.fromfile(self.sixfold.folder / "sound", np.float32), wanted, atol=1e-4)
        assert int(found["rate"]) == rate and int(found["pieces"]) > 1 and found["cancelled"].startswith("cancelled")

    def talk(self, models, samples):
        samples.astype(np.float32).tofile(self.sixfold.folder / "samples")
        found = self.run("talk", *models)
        assert found["events"] == "[speech, transcript, speaking, answer]"
        assert found["interrupted"].endswith(", interrupted]")
        assert found["system"] == "Be brief." and (self.sixfold.folder / "sound").stat().st_size > 4000
        return found["user"], found["assistant"]
