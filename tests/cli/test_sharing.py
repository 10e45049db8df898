"""A folder with a bundle for each target, and a hub repository of those."""

import functools
import json
import resource
import shutil
from urllib.parse import unquote

import pytest

from hub.stand_in import MODEL, Hub
from qhexrt_bundle import GREEDY, MANIFEST, MEDIUM, edit, greedy

pytestmark = pytest.mark.x86

EMULATOR = ("--device", "emulator")
SMALL = ("--quant", "f16", "--ctx", 32, "--no-weight-sharing")


@pytest.fixture(scope="module")
def checkpoint(tiny, tmp_path_factory):
    folder = shutil.copytree(tiny("lfm2-pairs"), tmp_path_factory.mktemp("licensed") / "pairs")
    (folder / "LICENSE").write_text("Share alike.\n")
    return folder


@pytest.fixture(scope="module")
def collection(new_runner, checkpoint):
    sixfold = new_runner()
    sixfold("compile", checkpoint, "--target", "x-elite,sm8850", *SMALL, "-o", "out")
    return sixfold.folder / "out"


@pytest.fixture
def hub(sixfold):
    server = Hub()
    own = ("SIXFOLD_HOME", "SIXFOLD_QNN_DIR", "HF_HUB_CACHE", "ASAN_OPTIONS", "UBSAN_OPTIONS")  # No proxy or token.
    sixfold.env = {name: sixfold.env[name] for name in own} | {"HOME": str(sixfold.home), "HF_ENDPOINT": server.url}
    yield server
    server.close()


def files_of(folder, prefix=""):
    return {prefix + p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def fetched(hub):
    """The files that were asked for since the last call."""
    paths = [unquote(path) for path, _ in hub.requests if path.startswith(f"/{MODEL}/resolve/")]
    hub.requests.clear()
    return {path.split("/", 5)[5] for path in paths}


def test_each_arch_gets_a_folder_under_a_card_and_the_licence(sixfold, collection):
    assert {path.name for path in collection.iterdir()} == {"v73", "v81", "README.md", "LICENSE"}
    assert (collection / "LICENSE").read_text() == "Share alike.\n"
    card = (collection / "README.md").read_text()
    assert card.startswith("---\n") and "| `v73/` | x-elite | f16 | 32 |" in card and "| `v81/` | sm8850 |" in card
    assert [bundle["arch"] for bundle in sixfold.json("inspect", collection)["bundles"]] == [73, 81]


def test_target_chooses_a_folder_by_its_arch(sixfold, collection):
    for target in ("qcs9100", "v81"):
        assert greedy(sixfold, collection, MEDIUM, *EMULATOR, "--target", target) == GREEDY[MEDIUM]
    assert "v73, v81, and none for sm8650 (v75)" in sixfold.fails(
        "run", collection, "a", *EMULATOR, "--target", "sm8650"
    )
    assert "--device emulator" in sixfold.fails("run", collection, "a")
    assert "only 'compile'" in sixfold.fails("run", collection, "a", "--target", "v73,v81", code=2)


def test_targets_of_one_arch_share_the_bundle_of_the_smaller_chip(sixfold, checkpoint):
    result = sixfold("compile", "--json", checkpoint, "--target", "x-elite, SM7675,sm8550", *SMALL, "-o", "out")
    assert [bundle["target"] for bundle in json.loads(result.stdout)["bundles"]] == ["sm7675"]
    assert "sm7675 and x-elite are both v73" in result.stderr


def test_targets_share_one_calibration(sixfold, tiny):
    options = ("--quant", "w4", "--ctx", 32, "--no-weight-sharing", "-o", "out")
    said = sixfold("compile", tiny("lfm2"), "--target", "x-elite,sm8850", *options).stderr
    assert said.count("to 4 bits") == 1 and "has no licence file" in said
    first, second = sixfold.json("inspect", "out")["bundles"]
    assert first["rounding"] == second["rounding"] and first["precision"] == second["precision"]


def test_a_target_can_be_added_and_an_edited_card_is_kept(sixfold, checkpoint, collection):
    out = shutil.copytree(collection, sixfold.folder / "out")
    sixfold("compile", checkpoint, "--target", "cpu", "--quant", "f16", "-o", out)
    assert "`cpu/`" in (out / "README.md").read_text()
    assert files_of(out / "v81") == files_of(collection / "v81")
    assert greedy(sixfold, out, MEDIUM) == GREEDY[MEDIUM]

    edited = "Mine.\n" + (out / "README.md").read_text()
    (out / "README.md").write_text(edited)
    assert "your own" in sixfold("compile", checkpoint, "--target", "cpu", "-o", out).stderr
    assert (out / "README.md").read_text() == edited


def test_a_refusal_comes_before_any_change(sixfold, checkpoint, collection, tiny):
    out = shutil.copytree(collection, sixfold.folder / "out")
    (out / "v81/notes.txt").write_text("mine")
    before = files_of(out)
    assert "sm9999" in sixfold.fails("compile", checkpoint, "--target", "cpu,sm9999", "-o", out)
    assert "empty name" in sixfold.fails("compile", checkpoint, "--target", "cpu,", "-o", out, code=2)
    assert "notes.txt" in sixfold.fails("compile", checkpoint, "--target", "cpu,sm8850", "-o", out)
    assert "pairs" in sixfold.fails("compile", tiny("llama"), "--target", "cpu", "-o", out)
    assert "a bundle itself" in sixfold.fails("compile", checkpoint, "--target", "cpu,sm8850", "-o", out / "v73")
    assert files_of(out) == before


def test_a_late_failure_keeps_what_was_finished_and_what_was_there(sixfold, checkpoint, collection):
    out = shutil.copytree(collection, sixfold.folder / "out")
    limit = (out / "v81/decoder.0.bin").stat().st_size - 10_000  # As a disk that fills during the second target.
    full_disk = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (limit, limit))
    message = sixfold.fails("compile", checkpoint, "--target", "cpu,sm8850", *SMALL, "-o", out, preexec_fn=full_disk)
    assert "for sm8850" in message and "cpu are finished" in message
    assert {path.name for path in out.iterdir()} == {"cpu", "v73", "v81", "README.md", "LICENSE"}
    assert files_of(out / "v81") == files_of(collection / "v81")


def test_only_the_chosen_folder_is_fetched_and_then_needs_no_network(sixfold, hub, collection):
    commit = hub.publish(files_of(collection))
    assert sixfold("pull", MODEL, "--target", "qcs9100").stdout.endswith(f"/snapshots/{commit}/v73\n")
    assert fetched(hub) == set(files_of(collection / "v73", "v73/"))
    assert greedy(sixfold, MODEL, MEDIUM, *EMULATOR) == GREEDY[MEDIUM]
    assert sixfold("tokenize", MODEL, "--file", "-", input="A").stdout == "1 69\n"
    assert hub.requests == []

    sixfold.env["HF_HUB_OFFLINE"] = "1"
    assert greedy(sixfold, MODEL, MEDIUM, *EMULATOR, "--target", "x-elite") == GREEDY[MEDIUM]
    assert "HF_HUB_OFFLINE" in sixfold.fails("run", MODEL, "a", *EMULATOR, "--target", "sm8850")
    [download] = sixfold.json("list")["downloads"]
    assert download["model"] == MODEL and download["bytes"] >= sum(map(len, files_of(collection / "v73").values()))
    assert sixfold.json("rm", MODEL)["freed_bytes"] == download["bytes"]
    assert sixfold.json("list")["downloads"] == []


def test_nothing_is_fetched_if_no_folder_fits(sixfold, hub, collection):
    hub.publish(files_of(collection))
    assert "v73, v81, and none for sm8750 (v79)" in sixfold.fails("pull", MODEL, "--target", "sm8750")
    assert "--target" in sixfold.fails("pull", MODEL)
    assert "needs a checkpoint" in sixfold.fails("compile", MODEL, "--target", "cpu", "-o", "out", code=2)
    assert fetched(hub) == set() and sixfold.json("list")["downloads"] == []


def test_an_interrupted_update_leaves_the_earlier_commit_in_use(sixfold, hub, collection):
    hub.publish(files_of(collection))
    sixfold("pull", MODEL, "--target", "v81")
    hub.requests.clear()
    hub.publish(files_of(collection) | {"v81/z.txt": b"new"})
    hub.faults["z.txt"] = [lambda handler, _: handler.send(404)]
    sixfold.fails("pull", MODEL, "--target", "v81")
    assert fetched(hub) == {"v81/z.txt"}
    assert greedy(sixfold, MODEL, MEDIUM, *EMULATOR) == GREEDY[MEDIUM]
    assert hub.requests == []


def test_a_qhexrt_repository(sixfold, hub, qhexrt):
    files = files_of(qhexrt(), "v81/")
    hub.publish(files | files_of(qhexrt(), "v79/") | {"LICENSE": b"Terms.", "config.json": b"{}", "README.md": b""})
    assert sixfold("tokenize", MODEL, "--file", "-", input="A").stdout == "1 69\n"
    text_files = fetched(hub)
    assert text_files == {f"v81/{MANIFEST}", "v81/tokenizer.json"}
    assert greedy(sixfold, MODEL, MEDIUM, *EMULATOR) == GREEDY[MEDIUM]
    assert fetched(hub) == set(files) - text_files | {"LICENSE"}

    # As huggingface_hub may leave it.
    shutil.rmtree(next(sixfold.hub_cache.glob("models--*/trees")))
    sixfold.env["HF_HUB_OFFLINE"] = "1"
    assert greedy(sixfold, MODEL, MEDIUM, *EMULATOR) == GREEDY[MEDIUM]


def test_a_bundle_that_cannot_run_is_refused_before_its_weights(sixfold, hub, qhexrt):
    folder = shutil.copytree(qhexrt(), sixfold.folder / "speech")
    edit(folder / MANIFEST, {"model.family": "asr"})
    hub.publish(files_of(folder, "v81/"))
    assert "asr" in sixfold.fails("pull", MODEL, "--target", "v81")
    assert fetched(hub) == {f"v81/{MANIFEST}"}


@pytest.mark.parametrize("ours", [True, False])
def test_a_repository_may_be_one_bundle(sixfold, hub, collection, qhexrt, ours):
    hub.publish(files_of(collection / "v81" if ours else qhexrt()))
    assert "v81, and none for v73" in sixfold.fails("pull", MODEL, "--target", "v73")
    assert fetched(hub) == {"sixfold.json" if ours else MANIFEST}
    assert greedy(sixfold, MODEL, MEDIUM, *EMULATOR) == GREEDY[MEDIUM]


@pytest.mark.parametrize("name", ["v81/../v73/x.bin", "v81/../../../x.bin", "v81//x.bin", "v81/..\\x.bin"])
def test_a_listing_cannot_name_a_file_outside_its_folder(sixfold, hub, qhexrt, name):
    hub.publish(files_of(qhexrt(), "v81/") | {name: b"stray"})
    assert "outside its folder" in sixfold.fails("pull", MODEL, "--target", "v81")
    assert not any(path.endswith(".bin") for path in fetched(hub))
    assert list(sixfold.folder.parent.rglob("*x.bin")) == []


def test_a_checkpoint_is_taken_before_the_bundles_beside_it(sixfold, hub, collection, checkpoint):
    hub.publish(files_of(checkpoint) | files_of(collection))
    sixfold("pull", MODEL)
    assert fetched(hub) == set(files_of(checkpoint))


def test_two_checkpoints_of_one_name_are_not_mixed(sixfold, tiny):
    for run in "abc":
        shutil.copytree(tiny(), sixfold.folder / run / "final")
    weights = sixfold.folder / "b/final/model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-64] + bytes(64))
    sixfold("compile", "a/final", "--target", "cpu,cpu", "-o", "out")
    (sixfold.folder / "out/cpu").rename(sixfold.folder / "out/v81")
    assert "v81 holds other weights" in sixfold.fails("compile", "b/final", "--target", "cpu", "-o", "out")
    sixfold("compile", "c/final", "--target", "cpu", "-o", "out")
    shutil.rmtree(sixfold.folder / "out/v81")
    sixfold("compile", "b/final", "--target", "cpu", "-o", "out")  # It replaces all that is there.


def test_the_current_folder_is_not_replaced(sixfold, tiny):
    assert "current folder" in sixfold.fails("compile", tiny(), "--device", "cpu", "-o", ".")
