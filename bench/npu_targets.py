#!/usr/bin/env python3
"""Compiles and costs LFM2.5-230M's shape for Hexagon in w8, prints a table, and fails if a figure is past its target.

Times of calls are estimates of Qualcomm's cost model for SA8797, not measurements on a device. The time and memory of
compiling are measured here, so run it on a quiet machine. It takes about ten minutes.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from tooling.common import ROOT, Command, run_main, say
from tooling.measure import SMOLLM, random_lfm2, run_json


class Row(NamedTuple):
    name: str
    value: float
    target: float
    remarks: str = ""


def cost_row(name: str, cost: dict[str, Any], target_us: int) -> Row:
    remarks = (
        f"calls: {len(cost['graphs'])}; {cost['ddr_bytes'] / 1e6:.0f} MB moved, "
        f"{cost['spill_bytes'] / 1e6:.0f} spilled; "
        f"bandwidth limit {cost['bandwidth_limit_us']:,} µs; {cost['uncosted_ops']:,} uncosted ops"
    )
    return Row(f"{name}, estimated µs", cost["us"], target_us, remarks)


def estimate_rows(sixfold: str, model: Path) -> Iterator[Row]:
    def estimate(context: int, prompt: int) -> Any:
        say(f"Costing a prompt of {prompt} at context {context}")
        options = ["--target", "sa8797", "--ctx", str(context), "--prompt", str(prompt), "--json"]
        return run_json([sixfold, "estimate", model, *options])[0]

    yield cost_row("decode, context 512", estimate(512, 1)["decode"], 3950)
    reports = {prompt: estimate(2048, prompt) for prompt in (16, 512, 2000)}
    yield cost_row("decode, context 2048", reports[16]["decode"], 4250)
    yield Row("its spill, estimated bytes", reports[16]["decode"]["spill_bytes"], 0)
    for prompt, target_us in {16: 4400, 512: 15000, 2000: 70000}.items():
        yield cost_row(f"first token of {prompt:,}", reports[prompt]["prefill"], target_us)


def compile_rows(sixfold: str, model: Path) -> Iterator[Row]:
    say("Compiling for sm8850")
    with tempfile.TemporaryDirectory() as folder:
        command: Command = [sixfold, "compile", model, "--target", "sm8850", "--ctx", "2048", "-o", folder, "--json"]
        start = time.monotonic()
        bundle, peak_mb = run_json(command)
        seconds = time.monotonic() - start
    yield Row("compiling, measured seconds", seconds, 480, f"{len(bundle['graphs'])} graphs")
    yield Row("compiling, measured peak MB", peak_mb, 4000)
    yield Row("the bundle on disk, MB", bundle["disk_bytes"] / 1e6, 330)
    yield Row("the bundle loaded, MB by `inspect`", bundle["memory_bytes"] / 1e6, 350)


def main() -> int:
    parts = {"estimate": estimate_rows, "compile": compile_rows}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--sixfold", default=str(ROOT / "sixfold"), metavar="PROGRAM", help="default: the launcher")
    options = parser.parse_args()
    model = random_lfm2(Path(run_json([options.sixfold, "pull", SMOLLM, "--json"])[0]["folder"]))
    rows = [row for name, part in parts.items() if options.only in (None, name) for row in part(options.sixfold, model)]
    print("| LFM2.5-230M's shape, `w8` | Figure | At most | |\n|---|--:|--:|---|")
    for row in rows:
        print(f"| {row.name} | {row.value:,.0f} | {row.target:,.0f} | {row.remarks} |")
    missed = [row.name for row in rows if row.value > row.target]
    if missed:
        say(f"Past the target: {'; '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    run_main(main)
