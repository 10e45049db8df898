"""Real encoders and SmolVLM. pytest collects this file only by name, as scripts/check-release does."""

import json
import shutil

import numpy as np
import pytest

import encoder_cases as cases
import tensors
from tooling import fetch, pins

VECTORS = tensors.read(tensors.EXPECTED / "real-encoders.safetensors")
MINILM, SMOLVLM = cases.REAL_ENCODERS[0], cases.REAL_VISION_MODEL


@pytest.fixture(scope="module")
def sixfold(new_runner):
    runner = new_runner().use_real_hub()
    yield runner
    shutil.rmtree(runner.home)


@pytest.fixture(scope="module")
def photographs():
    return fetch.wheels("scikit-image", pins.PHOTOGRAPHS) / "skimage/data"


@pytest.mark.parametrize(
    ("model", "device"),
    [*((model, "cpu") for model in cases.REAL_ENCODERS), pytest.param(MINILM, "emulator", marks=pytest.mark.x86)],
)
def test_vectors_match_sentence_transformers(sixfold, model, device):
    found = sixfold.json("embed", model, *cases.SENTENCES, "--device", device)
    least = cases.cosines(found["embeddings"], VECTORS[model]).min()
    print(f"{model} on {device}: lowest cosine {least:.5f}")
    assert least >= 0.999
    assert np.allclose(
        np.linalg.norm(found["embeddings"], axis=1), np.linalg.norm(VECTORS[model].astype(float), axis=1), rtol=0.01
    )
    assert found["truncated"] == [len(cases.SENTENCES) - 1]


def test_the_reranker_gives_the_same_order(sixfold):
    scores = sixfold.json("rerank", cases.REAL_RERANKER, cases.REAL_QUERY, *cases.DOCUMENTS)["scores"]
    print(f"largest difference: {np.abs(scores - VECTORS[cases.REAL_RERANKER]).max():.3f}")
    assert np.array_equal(np.argsort(scores), np.argsort(VECTORS[cases.REAL_RERANKER]))


def test_the_example_answers_from_a_note(sixfold, build_folder):
    (sixfold.folder / "notes").mkdir()
    for index, text in enumerate([*cases.DOCUMENTS[2:4], "The boiler is serviced every October.", cases.DOCUMENTS[5]]):
        (sixfold.folder / f"notes/{index}.md").write_text(text)
    result = sixfold("notes", "When is the boiler checked?", program=build_folder / "bin/example_notes")
    assert result.stderr.startswith("notes/2.md") and "October" in result.stdout


@pytest.mark.parametrize("name", cases.PHOTOGRAPHS)
def test_smolvlm_answers_as_in_transformers(sixfold, photographs, name):
    answers = json.loads((tensors.EXPECTED / "smolvlm-256m.json").read_text())
    command = ("run", SMOLVLM, cases.REAL_QUESTION, "--image", photographs / name, "--device", "cpu", "--temp", 0)
    exact = sixfold.json(*command, "--quant", "f16", "--ignore-eos", "-n", cases.REAL_ANSWER_TOKENS)
    assert (exact["prompt_tokens"], exact["tokens"]) == (answers[name]["prompt_tokens"], answers[name]["tokens"])
    description = sixfold.json(*command, "-n", 60)["text"]
    print(description)
    assert any(word in description.lower() for word in cases.PHOTOGRAPHS[name])


@pytest.mark.x86
def test_real_tower_layers_agree_on_the_emulator(sixfold, photographs):
    folder = shutil.copytree(sixfold.json("pull", SMOLVLM)["folder"], sixfold.folder / "shallow")
    config = json.loads((folder / "config.json").read_text())
    config["vision_config"]["num_hidden_layers"], config["text_config"]["num_hidden_layers"] = 2, 1
    (folder / "config.json").write_text(json.dumps(config))
    options = ("--device", "emulator", "--ctx", 64, "--same-weights")
    tower = sixfold.json("verify", folder, "--image", photographs / "astronaut.png", *options)["vision"]
    print(tower)
    assert tower["rows"] == 64 and tower["min_cosine"] >= 0.999
