"""compile, inspect, estimate, verify and bench."""

import json
import shutil

import numpy as np
import pytest

TEXT = "The quick brown fox jumps over the lazy dog.\n" * 20


@pytest.fixture
def text(sixfold):
    (sixfold.folder / "text.txt").write_text(TEXT)
    return ["--text", "text.txt"]


def test_a_bundle_runs_without_its_checkpoint(sixfold, tiny_copy):
    model, prompt = tiny_copy("lfm2"), ["hi", "-n", 16, "--ignore-eos"]
    expected = sixfold.json("run", model, *prompt)["tokens"]
    sixfold("compile", model, "--target", "cpu", "-o", "a folder/ü/")
    shutil.rmtree(model)
    (sixfold.folder / "a folder/ü").rename(sixfold.folder / "moved")
    assert sixfold.json("run", "moved", *prompt)["tokens"] == expected
    assert sixfold.json("tokenize", "moved", "--file", "-", input="A")["tokens"] == [1, 69]


def test_inspect_reports_the_manifest_and_the_size_on_disk(sixfold, tiny):
    compiled = sixfold.json("compile", tiny(), "--target", "cpu", "--quant", "f16", "--ctx", 256, "-o", "out")
    report = sixfold.json("inspect", "out")
    assert report == compiled
    assert [report[key] for key in ("format_version", "target", "quant", "context")] == [1, "cpu", "f16", 256]
    assert report["disk_bytes"] == sum(path.stat().st_size for path in (sixfold.folder / "out").iterdir())
    # The checkpoint has two bytes a weight too, and a small header.
    assert report["weight_bytes"] == pytest.approx((tiny() / "model.safetensors").stat().st_size, rel=0.05)
    assert report["memory_bytes"] > report["weight_bytes"]
    plain = sixfold("inspect", "out").stdout
    assert report["graphs"] and all(graph["name"] in plain for graph in report["graphs"])
    assert report["host"] and all(sentence in plain for sentence in report["host"])


def test_inspect_checks_the_contents(sixfold, tiny):
    sixfold("compile", tiny(), "--target", "cpu", "-o", "out")
    victim = sixfold.folder / "out/tokenizer.json"
    victim.write_bytes(victim.read_bytes().replace(b"BPE", b"EPB"))
    assert "tokenizer.json" in sixfold.fails("inspect", "out")
    assert "not a bundle" in sixfold.fails("inspect", tiny())


def test_options_that_a_bundle_cannot_honour_are_refused(sixfold, tiny, text):
    sixfold("compile", tiny(), "--target", "cpu", "--ctx", 128, "-o", "out")
    assert "has w8 weights" in sixfold.fails("run", "out", "hi", "--quant", "f16")
    assert "compiled for 128" in sixfold.fails("run", "out", "hi", "--ctx", 256)
    assert "emulator" in sixfold.fails("run", "out", "hi", "--device", "emulator")
    assert "needs a checkpoint" in sixfold.fails("compile", "out", "--target", "cpu", "-o", "again", code=2)
    assert "--checkpoint" in sixfold.fails("verify", "out", *text, code=2)


@pytest.mark.x86
def test_a_soc_as_the_target_means_the_npu(sixfold, tiny):
    report = sixfold.json("compile", tiny(), "--target", "SM8850", "--ctx", 64, "-o", "out")
    assert report["target"] == "sm8850"
    plain = sixfold("inspect", "out").stdout
    assert "81" in str(report["arch"]) and report["qairt_version"] in plain


@pytest.mark.x86
def test_less_memory_for_the_compiler_gives_more_graphs(sixfold, tiny):
    arguments = ["compile", tiny(), "--target", "sm8850", "--ctx", 64, "-o", "out"]
    assert len(sixfold.json(*arguments, "--compile-memory", 1)["graphs"]) > len(sixfold.json(*arguments)["graphs"])


def test_nothing_falls_back_from_an_npu_that_is_not_there(sixfold, tiny):
    for option in (["--device", "npu"], ["--target", "sm8850"]):
        assert "no Hexagon NPU" in sixfold.fails("run", tiny(), "hi", *option)


@pytest.mark.x86
def test_the_emulators_own_output_stays_off_standard_output(sixfold, tiny):
    sixfold("compile", tiny(), "--target", "sm8850", "--no-weight-sharing", "--ctx", 64, "-o", "out")
    result = sixfold("run", "out", "--device", "emulator", "--raw", "hi", "-n", 2, "--ignore-eos", "--json")
    assert json.loads(result.stdout)["device"] == "emulator"
    assert "not an NPU's" in result.stderr


@pytest.mark.x86
def test_estimate_says_what_its_figures_are(sixfold, tiny):
    arguments = [tiny(), "--target", "qcs9100", "--ctx", 64, "--prompt", 20]
    report = sixfold.json("estimate", *arguments)
    assert report["prompt_tokens"] == 20
    for phase in ("decode", "prefill"):
        assert report[phase]["us"] > 0
        assert {"ddr_bytes", "spill_bytes", "uncosted_ops"} <= report[phase].keys()
    plain = sixfold("estimate", *arguments).stdout
    assert report["source"] in plain and f"{report['decode']['us']:.0f} us" in plain


def test_verify_scores_the_logits_that_it_saves(sixfold, tiny, text):
    def verify(name, *options):
        report = sixfold.json("verify", tiny(), *text, "--tokens", 40, "--save-logits", name, *options)
        return report, np.load(sixfold.folder / name)

    exact, expected = verify("exact.npy", "--device", "reference")
    rounded, logits = verify("rounded.npy")
    assert (logits.shape, logits.dtype) == ((40, 272), np.float32)
    assert exact["kl"] < 1e-9 < rounded["kl"] and exact["top1"] == 1
    cosines = (logits * expected).sum(1) / np.linalg.norm(logits, axis=1) / np.linalg.norm(expected, axis=1)
    assert rounded["min_cosine"] == pytest.approx(cosines.min(), abs=1e-5)
    # The text is encoded as --raw would: the start token, then 39 bytes.
    raw = sixfold.json("run", tiny(), "--device", "reference", "--raw", TEXT[:39], "-n", 1)
    assert raw["tokens"] == [expected[-1, :260].argmax()]


def test_same_weights_leaves_their_rounding_out(sixfold, tiny, text):
    sixfold("compile", tiny(), "--device", "reference", "--quant", "w8", "-o", "out")
    arguments = ["out", "--checkpoint", tiny(), *text, "--tokens", 40]
    assert sixfold.json("verify", *arguments, "--same-weights")["kl"] < 1e-9 < sixfold.json("verify", *arguments)["kl"]
    assert "w8 on reference against f32 on reference" in sixfold("verify", *arguments).stdout


def test_verify_takes_what_a_short_text_has(sixfold, tiny):
    result = sixfold("verify", tiny(), "--text", "-", "--tokens", 500, "--json", input="Hello".encode("utf-16"))
    assert json.loads(result.stdout)["tokens"] == 6
    assert "only 6 tokens" in result.stderr and "Device: cpu" in result.stderr
    assert "empty" in sixfold.fails("verify", tiny(), "--text", "-", input="")


def test_bench_figures_agree_with_each_other(sixfold, tiny):
    report = sixfold.json("bench", tiny(), "--sensor=none", "-p", 64, "-n", 8, "--depth", 16, "-r", 1)
    assert [report[key] for key in ("device", "prompt_tokens", "generated_tokens", "depth")] == ["cpu", 64, 8, 16]
    assert report["ttft_ms"] >= 0.999 * 64_000 / report["prefill_tok_s"] > 0
    assert report["decode_tok_s"] > 0 and report["peak_rss_mb"] > 1


def test_bench_leaves_out_a_test_of_no_tokens_and_refuses_one_too_long(sixfold, tiny):
    assert sixfold.json("bench", tiny(), "--sensor=none", "-p", 0, "-n", 4)["prefill_tok_s"] is None
    result = sixfold("bench", tiny(), "--sensor=none", "-p", 8, "-n", 0)
    assert "Prefill of 8" in result.stdout and "Decode" not in result.stdout and "Device: cpu" in result.stderr
    message = sixfold.fails("bench", tiny(), "--sensor=none", "-p", 100, "--depth", 50, "-n", 1, "--ctx", 128)
    assert "150" in message and "128" in message


def test_verify_does_not_save_over_its_text(sixfold, tiny):
    (sixfold.folder / "mine").write_text("Some text")
    assert "would be lost" in sixfold.fails("verify", tiny(), "--text", "mine", "--save-logits", "./mine", code=2)
    assert (sixfold.folder / "mine").read_text() == "Some text"
