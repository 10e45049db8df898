"""What `embed` and `rerank` read and write."""

import json
import os
import subprocess

import numpy as np
import pytest

from encoder_cases import LONG

LINES = ["First line", "", " naïve 折り紙 🙂", "[a,b]", "list", "last"]


@pytest.fixture(scope="module")
def sixfold(new_runner):
    return new_runner()


@pytest.fixture(scope="module")
def model(tiny):
    return tiny("bert")


@pytest.fixture(scope="module")
def vectors(sixfold, model):
    """Of the lines as arguments."""
    found = sixfold.json("embed", model, *LINES)["embeddings"]
    assert len({tuple(vector) for vector in found}) == len(LINES)
    return found


@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n"), ("utf-32", "\r")],
)
def test_a_file_gives_the_same_vectors_however_it_was_saved(sixfold, model, vectors, encoding, line_end):
    (sixfold.folder / "lines.txt").write_bytes((line_end.join(LINES) + line_end).encode(encoding))
    assert sixfold.json("embed", model, "--file", "lines.txt")["embeddings"] == vectors
    assert sixfold.json("embed", model, input=line_end.join(LINES).encode(encoding))["embeddings"] == vectors


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_characters_and_line_ends_may_straddle_the_pieces_that_are_read(sixfold, model, encoding):
    # A line's bytes are no power of two, so that over many pieces the cut falls at every place in it.
    line = "🙂" * 700 + "é"
    (sixfold.folder / "lines.txt").write_bytes(
        f"{line}\r\n".encode(encoding) + f"{line}\r\n".encode(encoding.replace("16", "16-le")) * 500
    )
    found = sixfold.json("embed", model, "--file", "lines.txt")["embeddings"]
    assert found == sixfold.json("embed", model, line)["embeddings"] * 501


def test_json_lines_keep_their_ids_and_places(sixfold, model, vectors):
    rows = [json.dumps({"id": 7, "text": LINES[0]}), "", json.dumps(LINES[2]), json.dumps({"text": LINES[3]})]
    (sixfold.folder / "in.JSONL").write_text("\n".join(rows))
    found = [json.loads(line) for line in sixfold("embed", model, "--file", "in.JSONL").stdout.splitlines()]
    assert [row["embedding"] for row in found] == vectors[:4]
    assert [row.get("id") for row in found] == [7, None, None, None]
    assert sixfold.json("embed", model, "--field", "body", input='{"body": "last"}')["embeddings"] == vectors[-1:]
    assert "line 2 of standard input has no text" in sixfold.fails(
        "embed", model, "--jsonl", input='"a"\n{"body": 1}\n'
    )
    assert "line 1 of standard input is not JSON" in sixfold.fails("embed", model, "--jsonl", input="plain\n")


def test_each_kind_of_output_file_holds_the_vectors(sixfold, model, vectors):
    for name in ("out.npy", "out.json", "out.jsonl"):
        assert sixfold.json("embed", model, *LINES, "-o", name)["count"] == len(LINES)
    assert np.array_equal(np.load(sixfold.folder / "out.npy"), np.array(vectors, np.float32))
    assert json.loads((sixfold.folder / "out.json").read_text())["embeddings"] == vectors
    assert [
        json.loads(line)["embedding"] for line in (sixfold.folder / "out.jsonl").read_text().splitlines()
    ] == vectors
    sixfold("embed", model, "-o", "none.npy", input="")
    assert np.load(sixfold.folder / "none.npy").shape == (0, 48)
    assert sixfold.json("embed", model, input="")["embeddings"] == []


def test_a_failure_loses_no_file_and_leaves_one_json_value(sixfold, model):
    (sixfold.folder / "bad.txt").write_bytes(f"{LONG * 10}\n".encode() * 100 + b"caf\xe9 au lait\n")
    (sixfold.folder / "kept.npy").write_text("earlier")
    assert "line 101 is not UTF-8" in sixfold.fails("embed", model, "--file", "bad.txt", "-o", "kept.npy")
    assert [path.read_text() for path in sixfold.folder.glob("kept*")] == ["earlier"]
    partial = sixfold.json("embed", model, "--file", "bad.txt", code=1)
    assert partial["embeddings"] and partial["error"]["code"] == "bad_input"
    (sixfold.folder / "both.jsonl").write_text('"a"\n')
    assert "would be lost" in sixfold.fails("embed", model, "--file", "both.jsonl", "-o", "both.jsonl", code=2)
    assert ".npy, .json or .jsonl" in sixfold.fails("embed", model, "a", "-o", "out.csv", code=2)
    assert "absent.txt" in sixfold.fails("embed", model, "--file", "absent.txt")


def test_truncation_is_reported_or_refused(sixfold, model):
    texts = ["a" * 58, "a" * 59, "a" * 3_000_000]
    result = sixfold("embed", model, "--json", input="\n".join(texts))
    report = json.loads(result.stdout)
    assert report["truncated"] == [1, 2] and "Truncated to 60 tokens: 2 of 3" in result.stderr
    assert report["embeddings"] == report["embeddings"][:1] * 3
    assert "text 2 has more than the 60" in sixfold.fails("embed", model, *texts[:2], "--overflow", "error")
    assert sixfold.json("embed", model, texts[1], "--ctx", 100)["truncated"] == []
    assert "limit of 10" in sixfold.fails("embed", model, input="a" * 10_100_000)


def test_a_line_is_answered_before_the_next_is_written(sixfold, model, vectors):
    with sixfold.start("embed", model, stdin=subprocess.PIPE, bufsize=0) as process:
        for line, vector in zip(LINES, vectors, strict=True):
            process.stdin.write(f"{line}\n".encode())
            assert json.loads(process.stdout.readline())["embedding"] == vector
        process.stdin.close()
    assert process.returncode == 0


@pytest.mark.slow_under_qemu
def test_memory_does_not_grow_with_the_input(sixfold, model):
    def peak_kb(lines):
        (sixfold.folder / "many.jsonl").write_text((json.dumps({"text": "a line", "more": "x" * 4000}) + "\n") * lines)
        with sixfold.start(
            "embed", model, "--file", "many.jsonl", "-o", "many.npy", stderr=subprocess.DEVNULL
        ) as process:
            usage = os.wait4(process.pid, 0)[2]
        assert np.load(sixfold.folder / "many.npy").shape == (lines, 48)
        return usage.ru_maxrss

    sixfold.free_memory_at_once()
    assert peak_kb(5000) - peak_kb(100) < 10_000  # Half of the larger file.


def test_rerank_scores_in_order_or_shows_the_best(sixfold, tiny):
    command = ("rerank", tiny("bert-reranker"), "Which line?")
    report = sixfold.json(*command, "--top", 2, input="\n".join(LINES))
    best = np.argsort(report["scores"])[::-1][:2].tolist()
    assert report["top"] == best
    assert sixfold(*command, *LINES, "--top", 2).stdout == "".join(
        f"{report['scores'][i]:.4f}\t{LINES[i]}\n" for i in best
    )
    assert [line.split("\t")[1] for line in sixfold(*command, *LINES).stdout.splitlines()] == LINES


def test_texts_that_look_like_options_follow_two_dashes(sixfold, model):
    assert sixfold.json("embed", model, "a", "--", "--b", "-c")["count"] == 3
    assert "--dimension" in sixfold.fails("embed", model, "a", "--dimension", 3, code=2)


def test_the_example_answers_from_the_nearest_note(sixfold, model, tiny, build_folder):
    (sixfold.folder / "notes/home").mkdir(parents=True)
    (sixfold.folder / "notes/home/boiler.md").write_bytes("# Boiler\r\n\r\nIt is serviced in May.".encode("utf-16"))
    (sixfold.folder / "notes/cake.txt").write_text("Two eggs.\n\nBake for 40 minutes.\n")
    result = sixfold("notes", "It is serviced in May.", model, tiny(), program=build_folder / "bin/example_notes")
    assert result.stderr.startswith("notes/home/boiler.md (1)") and result.stdout.strip()
