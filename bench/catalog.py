#!/usr/bin/env python3
"""Compiles and costs the catalog's models at their true sizes, and fails if a figure is past its target.

The weights are random. Each model's figures replace its entry in docs/catalog.json, and the tables of docs/catalog.md
are then written again, so the models can be run one at a time. All of them take hours, and 40 GB of temporary disk.
"""

import argparse
import json
import os
import resource
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from tooling.common import ROOT, Command, run_main, say
from tooling.measure import QUICK_W4, SMOLLM, fp16_linears, run_json, write_random

FIGURES, PAGE = ROOT / "docs/catalog.json", ROOT / "docs/catalog.md"
MARKER = "<!-- bench/catalog.py writes all that follows. -->"
CONTEXT, PROMPT = 2048, 512
MOST_COMPILE_MB, MOST_TRAFFIC = 8000, 1.1
QCS9100_TARGETS_US = {"512": 9000, "4096": 18500}  # By context.


class Model(NamedTuple):
    title: str
    quant: str = "w8"
    on_qcs9100: bool = False


MODELS = {
    "qwen3-0.6b": Model("Qwen3-0.6B", on_qcs9100=True),
    "qwen3.5-0.8b": Model("Qwen3.5-0.8B"),
    "gemma-3-1b": Model("Gemma-3-1B"),
    "lfm2.5-1.2b": Model("LFM2.5-1.2B"),
    "llama-3.2-1b": Model("Llama-3.2-1B"),
    "phi-4-mini": Model("Phi-4-mini"),
    "llama-3-8b": Model("Llama-3-8B", "w4"),
}


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def summarise(phase: dict[str, Any]) -> dict[str, int]:
    needed = phase["roofline"]["weight_bytes"] + phase["roofline"]["cache_bytes"]
    figures = {key: phase[key] for key in ("us", "ddr_bytes", "spill_bytes", "uncosted_ops")}
    return figures | {"needed_bytes": needed, "calls": len(phase["graphs"])}


class Bench(NamedTuple):
    sixfold: str
    model: Model
    checkpoint: Path

    def options(self) -> list[str]:
        return [*(QUICK_W4 if self.model.quant == "w4" else []), "--ctx", str(CONTEXT), "--json"]

    def compile(self) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            start = processor_seconds()
            command: Command = [self.sixfold, "compile", self.checkpoint, "--target", "sm8850", "-o", folder]
            bundle, peak_mb = run_json([*command, *self.options()])
        return {key: bundle[key] for key in ("disk_bytes", "memory_bytes")} | {
            "graphs": len(bundle["graphs"]),
            "seconds": round(processor_seconds() - start),
            "peak_mb": round(peak_mb),
        }

    def estimate(self) -> Any:
        command: Command = [self.sixfold, "estimate", self.checkpoint, "--target", "sa8797", "--prompt", str(PROMPT)]
        report = run_json([*command, *self.options()])[0]
        return {phase: summarise(report[phase]) for phase in ("decode", "prefill")}

    def qcs9100(self) -> Any:
        recipe = [*QUICK_W4, *fp16_linears(self.sixfold, self.checkpoint)]
        command: Command = [self.sixfold, "estimate", self.checkpoint, *recipe, "--target", "qcs9100", "--prompt", "1"]
        return {ctx: summarise(run_json([*command, "--ctx", ctx, "--json"])[0]["decode"]) for ctx in QCS9100_TARGETS_US}


PARTS = {"compile": Bench.compile, "estimate": Bench.estimate, "qcs9100": Bench.qcs9100}


def traffic(step: dict[str, int]) -> float:
    return step["ddr_bytes"] / step["needed_bytes"]


def misses(part: str, figures: Any) -> Iterator[str]:
    if part == "compile":
        if figures["peak_mb"] > MOST_COMPILE_MB:
            yield "the memory of compiling"
        return
    for name, step in figures.items():
        if name != "prefill" and traffic(step) > MOST_TRAFFIC:
            yield "a decode step's traffic"
        if part == "qcs9100" and step["us"] > QCS9100_TARGETS_US[name]:
            yield f"a token at context {name} on qcs9100"


def table(heads: list[str], rows: list[list[str]]) -> str:
    lines = [heads, ["---"] + ["--:"] * (len(heads) - 1), *rows]
    return "".join(f"| {' | '.join(cells + [''] * (len(heads) - len(cells)))} |\n" for cells in lines)


def compile_cells(made: dict[str, int]) -> list[str]:
    sizes = [f"{made[key] / 1e6:,.0f}" for key in ("disk_bytes", "memory_bytes")]
    return [*sizes, f"{made['graphs']}", f"{made['seconds'] / 60:.1f}", f"{made['peak_mb']:,}"]


def step_cells(step: dict[str, int]) -> list[str]:
    return [f"{step['us']:,}", f"{traffic(step):.3f}", f"{step['calls']}", f"{step['uncosted_ops']:,}"]


def estimate_cells(phases: dict[str, Any]) -> list[str]:
    return [*step_cells(phases["decode"]), f"{phases['prefill']['us']:,}", f"{phases['prefill']['uncosted_ops']:,}"]


def tables(figures: dict[str, Any]) -> str:
    def rows(part: str, cells: Any) -> list[list[str]]:
        found = {f"{model.title}, `{model.quant}`": figures.get(name, {}).get(part) for name, model in MODELS.items()}
        return [[title, *(cells(made) if made else ["not run"])] for title, made in found.items()]

    step = ["Decode, µs", "Traffic", "Calls", "Uncosted ops"]
    sizes = ["On disk, MB", "Loaded, MB", "Graphs", "Compiling, minutes", "Its peak, MB"]
    boards = [
        [f"{model.title}, `w4`, context {context}", *step_cells(made), f"{QCS9100_TARGETS_US[context]:,}"]
        for name, model in MODELS.items()
        for context, made in sorted(figures.get(name, {}).get("qcs9100", {}).items(), key=lambda item: int(item[0]))
    ]
    return "\n".join(
        [
            table(["Compiled for SM8850", *sizes], rows("compile", compile_cells)),
            table(
                ["Estimated, SA8797", *step, f"First token of {PROMPT}, µs", "Uncosted ops"],
                rows("estimate", estimate_cells),
            ),
            table(["Estimated, QCS9100", *step, "Target, µs"], boards),
        ]
    )


def record(name: str, part: str, made: Any) -> None:
    figures = json.loads(FIGURES.read_text())
    figures.setdefault(name, {})[part] = made
    FIGURES.write_text(json.dumps(figures, indent=1, sort_keys=True) + "\n")
    introduction = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    PAGE.write_text(f"{introduction}{MARKER}\n\n{tables(figures)}", encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sixfold", default=str(ROOT / "sixfold"), metavar="PROGRAM", help="default: the launcher")
    options = parser.parse_args()
    os.environ["SIXFOLD_QNN_DIR"] = run_json([options.sixfold, "setup", "--json"])[0]["qnn_dir"]
    tokenizer = run_json([options.sixfold, "pull", SMOLLM, "--json"])[0]["folder"]
    missed = []
    for name in options.models:
        model = MODELS[name]
        parts = [part for part in PARTS if part in options.parts and (part != "qcs9100" or model.on_qcs9100)]
        if not parts:
            continue
        with tempfile.TemporaryDirectory() as folder:
            os.environ["SIXFOLD_HOME"] = f"{folder}/home"  # So that no calibration is reused or left behind.
            bench = Bench(options.sixfold, model, Path(folder, name))
            write_random(bench.checkpoint, name, "--tokenizer", tokenizer)
            for part in parts:
                say(f"{model.title}: {part}")
                made = PARTS[part](bench)
                record(name, part, made)
                missed += [f"{model.title}, {miss}" for miss in misses(part, made)]
    print(tables(json.loads(FIGURES.read_text())))
    if missed:
        say(f"Past the target: {'; '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    run_main(main)
