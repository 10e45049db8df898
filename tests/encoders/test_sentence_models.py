"""Tiny embedding models and rerankers against sentence-transformers, on every device."""

import json
import shutil

import numpy as np
import pytest

import tensors
from encoder_cases import QUERY, TEXTS, cosines
from encoder_checkpoints import ENCODERS, RERANKERS
from logits import FP16_TOLERANCE, FP32_TOLERANCE
from target import on_x86

EXPECTED = tensors.read(tensors.EXPECTED / "encoders.safetensors")
DEVICES = ["reference", "cpu", on_x86("emulator")]


def exactly(device):
    """Options that round no weight, and how far the result may then lie."""
    if device == "reference":
        return ("--device", device), FP32_TOLERANCE
    return ("--device", device, "--quant", "f16"), FP16_TOLERANCE


def error_of(sixfold, model, key, *options):
    vectors = sixfold.json("embed", model, *TEXTS, *options)["embeddings"]
    return tensors.row_errors(np.array(vectors), EXPECTED[key]).max()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", ENCODERS)
def test_vectors_match_sentence_transformers(sixfold, tiny, model, device):
    options, tolerance = exactly(device)
    assert error_of(sixfold, tiny(model), model, *options) <= tolerance
    if f"{model}.query" in EXPECTED:
        assert error_of(sixfold, tiny(model), f"{model}.query", *options, "--prompt-name", "query") <= tolerance


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", RERANKERS)
def test_scores_match_sentence_transformers(sixfold, tiny, model, device):
    options, tolerance = exactly(device)
    scores = sixfold.json("rerank", tiny(model), QUERY, *TEXTS, *options)["scores"]
    assert np.abs(scores - EXPECTED[model]).max() <= tolerance * np.abs(EXPECTED[model]).max()


@pytest.mark.parametrize("device", ["cpu", on_x86("emulator")])
def test_w8_keeps_the_direction_and_no_text_depends_on_its_neighbours(sixfold, tiny, device):
    def embed(*texts):
        return sixfold.json("embed", tiny("bert"), *texts, "--device", device, "--quant", "w8")["embeddings"]

    together = embed(*TEXTS)
    assert cosines(together, EXPECTED["bert"]).min() >= 0.999
    assert embed(*reversed(TEXTS[2:5])) == together[2:5][::-1]
    assert embed(TEXTS[0]) == together[:1]


def test_short_vectors_have_unit_length_again(sixfold, tiny):
    options = ("--device", "reference", "--dimensions", 16)
    assert error_of(sixfold, tiny("embeddinggemma"), "embeddinggemma.16", *options) <= FP32_TOLERANCE
    assert "from 1 to 64" in sixfold.fails("embed", tiny("embeddinggemma"), "a", "--dimensions", 65, code=2)


def change(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


@pytest.mark.parametrize(
    ("model", "file", "settings"),
    [
        ("bert", "sentence_bert_config.json", {"do_lower_case": False}),
        ("bert", "sentence_bert_config.json", {"max_seq_length": 59}),
        ("bert", "config.json", {"hidden_act": "gelu_new"}),
        ("bert-modules", "1_Pooling/config.json", {"include_prompt": True}),
        ("xlm-roberta", "config.json", {"pad_token_id": 1}),
        ("embeddinggemma", "config.json", {"use_bidirectional_attention": False}),
        ("embeddinggemma", "2_Dense/config.json", {"activation_function": None}),
    ],
)
def test_each_setting_matters_and_a_change_is_compiled_again(sixfold, tiny_copy, model, file, settings):
    folder = tiny_copy(model)
    assert error_of(sixfold, folder, model, "--device", "reference") <= FP32_TOLERANCE
    change(folder / file, **settings)
    assert error_of(sixfold, folder, model, "--device", "reference") > 2 * FP32_TOLERANCE


def test_the_settings_may_have_an_older_name(sixfold, tiny_copy):
    folder = tiny_copy("bert")
    older = (folder / "sentence_bert_config.json").rename(folder / "sentence_xlm-roberta_config.json")
    assert error_of(sixfold, folder, "bert", "--device", "reference") <= FP32_TOLERANCE
    change(older, max_seq_length=59)
    assert error_of(sixfold, folder, "bert", "--device", "reference") > 2 * FP32_TOLERANCE


def test_a_bare_encoder_takes_the_mean_and_says_so(sixfold, tiny_copy):
    folder = tiny_copy("mpnet")
    (folder / "modules.json").unlink()
    assert "no modules.json" in sixfold("embed", folder, "a").stderr
    assert error_of(sixfold, folder, "mpnet", "--device", "reference") <= FP32_TOLERANCE


def test_what_would_give_a_wrong_vector_is_refused(sixfold, tiny_copy):
    folder = tiny_copy("embeddinggemma")
    assert "choose --quant w8 or f16" in sixfold.fails("embed", folder, "a", "--quant", "w4")
    assert "'document', 'query'" in sixfold.fails("embed", folder, "a", "--prompt-name", "qurey", code=2).replace(
        '"', "'"
    )
    (folder / "2_Dense/model.safetensors").rename(folder / "2_Dense/pytorch_model.bin")
    assert "pickles" in sixfold.fails("embed", folder, "a")
    shutil.rmtree(folder / "2_Dense")
    assert "2_Dense/config.json" in sixfold.fails("embed", folder, "a")
    shutil.rmtree(folder / "1_Pooling")
    assert "with its subfolders" in sixfold.fails("embed", folder, "a")

    folder = tiny_copy("bert")
    (folder / "modules.json").write_text((folder / "modules.json").read_text().replace("models.Normalize", "LSTM"))
    assert "LSTM" in sixfold.fails("embed", folder, "a")
    folder = tiny_copy("bert-reranker")
    change(folder / "config.json", id2label={"0": "no", "1": "yes"})
    assert "2 labels" in sixfold.fails("rerank", folder, "a", "b")


def test_a_model_for_another_task_names_its_command_before_it_is_compiled(sixfold, tiny):
    assert "'sixfold embed'" in sixfold.fails("run", tiny("bert"), "Hello", code=2)
    assert "'sixfold rerank'" in sixfold.fails("embed", tiny("bert-reranker"), "Hello", code=2)
    assert "'sixfold run'" in sixfold.fails("rerank", tiny("qwen3"), "Hello", "there", code=2)
    assert not sixfold.json("list")["bundles"]


def test_a_bundle_stands_alone_and_every_tool_takes_it(sixfold, tiny, tiny_copy):
    folder = tiny_copy("bert-modules")
    compiled = sixfold.json("compile", folder, "--target", "cpu", "--quant", "f16", "--verify", "-o", "bundle")
    assert (compiled["task"], compiled["context"]) == ("embedding", 60)
    shutil.rmtree(folder)
    assert error_of(sixfold, "bundle", "bert-modules") <= FP16_TOLERANCE
    assert "encoder" in sixfold("inspect", "bundle").stdout

    text = "\n".join(TEXTS)
    report = sixfold.json("verify", "bundle", "--checkpoint", tiny("bert-modules"), "--text", "-", input=text)
    assert report["rows"] == len(TEXTS) - 1 and 0.99999 < report["min_cosine"] < 1
    assert "different models" in sixfold.fails(
        "verify", "bundle", "--checkpoint", tiny("bert"), "--text", "-", input=text, code=2
    )
    assert "In the same order" in sixfold("verify", tiny("bert-reranker"), "--text", "-", input=text).stdout
    speed = sixfold.json("bench", "bundle", "-r", 2)
    assert speed["prompt_tokens"] == 60 and speed["texts_s"] > 0 and speed["text_ms"] > 0


@pytest.mark.x86
def test_every_npu_graph_is_checked_and_costed(sixfold, tiny):
    result = sixfold("compile", tiny("bert"), "--target", "sm8850", "--verify", "-o", "bundle", "--json")
    graphs = [graph["name"] for graph in json.loads(result.stdout)["graphs"]]
    assert graphs == ["encoder_1x32", "encoder_16x32", "encoder_1x64", "encoder_8x64"]
    assert "Checked 4 graphs" in result.stderr
    estimate = sixfold.json("estimate", tiny("bert"), "--target", "qcs9100", "--prompt", 33)
    assert estimate["encode"]["graphs"] == ["encoder_1x64"]
    assert [bucket["graphs"][0] for bucket in estimate["buckets"] if bucket["us"] > 0] == graphs


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        ("sentence_bert_config.json", "modality_config", {"text": {}, "message": {"format": "flat"}}),
        ("sentence_bert_config.json", "processing_kwargs", {"text": {"max_length": 8}}),
        ("sentence_bert_config.json", "query_length", 8),
        ("config.json", "use_bidirectional_attention", True),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(sixfold, tiny_copy, file, key, value):
    path = tiny_copy("qwen3-embedding") / file
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | {key: value}))
    assert key in sixfold.fails("embed", path.parent, "a")
