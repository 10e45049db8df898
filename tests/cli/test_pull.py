"""Hugging Face ids on the command line, against a stand-in hub."""

import json

import pytest

import adapters
from hub.stand_in import MODEL, Hub

TUNED = "acme/tuned"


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


def downloaded(hub):
    return {path.split("/", 5)[5] for path, _ in hub.requests if path.startswith("/acme/")}


def test_only_what_runs_is_downloaded_however_the_shards_are_named(sixfold, hub, tiny):
    files, shard = files_of(tiny()), "model.safetensors-00001-of-00001.safetensors"
    files[shard] = files.pop("model.safetensors")
    files["model.safetensors.index.json"] = json.dumps({"weight_map": {"model.norm.weight": shard}}).encode()
    files["preprocessor_config.json"] = b"{}"
    files["chat_template.jinja"] = b"plain"
    files["chat_template.json"] = b'{"chat_template": "plain"}'
    files["additional_chat_templates/tool_use.jinja"] = b"with tools"
    needless = ["original/consolidated.00.pth", "onnx/model.onnx", "onnx/config.json", "consolidated.safetensors"]
    hub.publish(files | dict.fromkeys([*needless, "tokenizer.model", "vocab.json"], b"{}"))
    sixfold("compile", MODEL, "--target", "cpu", "-o", "bundle")
    assert downloaded(hub) == set(files)
    chat = json.dumps({"messages": [{"role": "user", "content": "hi"}], "tools": [{"name": "f"}]})
    assert sixfold.json("tokenize", "bundle", "--messages", "-", input=chat)["text"] == "with tools"


def test_a_quantised_model_is_refused_before_its_weights(sixfold, hub, tiny):
    config = json.loads((tiny() / "config.json").read_text()) | {"quantization_config": {"quant_method": "awq"}}
    hub.publish(files_of(tiny()) | {"config.json": json.dumps(config).encode()})
    assert "awq" in sixfold.fails("run", MODEL, "hi")
    assert hub.store.requests == []


@pytest.fixture
def publish_adapter(hub, tmp_path):
    """As a trainer pushes it. Its pickle and JSON must not pass for a QHexRT bundle."""

    def publish(**settings):
        layout = adapters.layouts()["plain"]
        folder = adapters.write_adapter(tmp_path / "tuned", layout | {"config": layout["config"] | settings}, MODEL)
        extras = {
            "training_args.bin": b"?",
            "trainer_state.json": b"{}",
            "checkpoint-9/adapter_model.safetensors": b"?",
        }
        hub.publish(files_of(folder) | extras, model=TUNED)
        return folder

    return publish


def test_an_adapter_and_its_base_are_downloaded_once(sixfold, hub, tiny, publish_adapter):
    hub.publish(files_of(tiny()), revision="v1")
    hub.publish(files_of(tiny("lfm2")))
    folder = publish_adapter(revision="v1")
    assert sixfold("tokenize", TUNED, "--file", "-", input="A").stdout == "1 69\n"
    assert hub.store.requests == []
    assert "models--acme--tuned" in sixfold("pull", TUNED).stdout
    assert downloaded(hub) == {*files_of(tiny()), *files_of(folder)}

    hub.requests.clear()
    wanted = sixfold.json("run", folder, "--base", tiny(), "hi", "-n", 16, "--ignore-eos")["tokens"]
    assert tokens(sixfold, TUNED) == tokens(sixfold, folder) == wanted != tokens(sixfold, tiny())
    assert hub.requests == []
    assert sixfold.json("rm", TUNED)["removed_bundles"] == 1
    assert [item["model"] for item in sixfold.json("list")["downloads"]] == [MODEL]


def test_an_adapter_that_cannot_merge_is_refused_before_any_weights(sixfold, hub, tiny, publish_adapter):
    hub.publish(files_of(tiny()))
    publish_adapter(init_lora_weights="pissa")
    assert "pissa" in sixfold.fails("run", TUNED, "hi")
    assert hub.store.requests == []


def test_a_gated_base_is_explained(sixfold, hub, tiny, publish_adapter):
    hub.publish(files_of(tiny()))
    hub.token = "letmein"
    message = sixfold.fails("run", publish_adapter(), "hi")
    assert all(words in message for words in ("gated", f"huggingface.co/{MODEL}", "HF_TOKEN", "--base")), message
