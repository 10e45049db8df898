"""Hugging Face ids on the command line, against a stand-in hub."""

import json

import pytest

from hub.stand_in import MODEL, Hub


@pytest.fixture
def hub(sixfold):
    server = Hub()
    own = ("SIXFOLD_HOME", "HF_HUB_CACHE", "ASAN_OPTIONS", "UBSAN_OPTIONS")  # No proxy or token of the user's.
    sixfold.env = {name: sixfold.env[name] for name in own} | {"HOME": str(sixfold.home), "HF_ENDPOINT": server.url}
    yield server
    server.close()


def files_of(checkpoint):
    return {path.name: path.read_bytes() for path in checkpoint.iterdir()}


def tokens(sixfold, model):
    return sixfold.json("run", model, "hi", "-n", 16, "--ignore-eos")["tokens"]


def test_an_id_keeps_its_commit_until_it_is_pulled(sixfold, hub, tiny):
    hub.publish(files_of(tiny("llama")))
    assert tokens(sixfold, MODEL) == tokens(sixfold, tiny("llama"))
    commit = hub.publish(files_of(tiny("lfm2")))
    hub.requests.clear()
    assert tokens(sixfold, MODEL) == tokens(sixfold, tiny("llama"))
    assert hub.requests == []

    assert sixfold("pull", MODEL).stdout.endswith(f"/snapshots/{commit}\n")
    assert tokens(sixfold, MODEL) == tokens(sixfold, tiny("lfm2"))
    assert [bundle["model"] for bundle in sixfold.json("list")["bundles"]].count(MODEL) == 1


@pytest.mark.parametrize("command", [["pull", MODEL], ["run", MODEL, "hi"]])
def test_an_unknown_family_is_refused_before_its_weights_but_still_tokenizes(sixfold, hub, tiny, command):
    hub.publish(files_of(tiny()) | {"config.json": json.dumps({"model_type": "mamba"}).encode()})
    message = sixfold.fails(*command)
    assert "mamba" in message and "llama" in message
    assert sixfold("tokenize", MODEL, "--file", "-", input="A").stdout == "1 69\n"
    assert hub.store.requests == []


def test_a_path_is_never_sent_to_the_hub(sixfold, hub):
    sixfold.fails("run", f"./{MODEL}", "hi")
    assert hub.requests == []
    assert MODEL in sixfold.fails("run", MODEL, "hi")
    assert hub.requests
