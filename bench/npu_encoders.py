#!/usr/bin/env python3
"""Costs text encoders and vision towers on the NPU, and fails if a tower of 1,024 patches spills.

The models have their published sizes and random weights, in w8. Figures are estimates of Qualcomm's cost model, not
measurements on a device. SIXFOLD_QNN_TUNING changes the graphs; --layers makes such a trial quick.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from tooling.common import ROOT, Command, run_main, say
from tooling.measure import TOOLS, cost_cells, run_json, step


class Model(NamedTuple):
    title: str
    tokens: int = 0  # Of the longest text. A tower has its own size.
    may_spill: bool = True


MODELS = {
    "minilm-l6": Model("MiniLM-L6", 256),
    "embeddinggemma-300m": Model("EmbeddingGemma", 512),
    "qwen3-embedding-0.6b": Model("Qwen3-Embedding-0.6B", 512),
    "smolvlm-256m": Model("SmolVLM-256M's tower", may_spill=False),
    "lfm2-vl-450m": Model("LFM2-VL-450M's tower", may_spill=False),
    "gemma-3-tower": Model("Gemma 3's tower"),
}


def write_checkpoint(folder: Path, name: str, layers: int | None) -> None:
    is_tower = MODELS[name].tokens == 0
    writer = TOOLS / ("vision_checkpoints.py" if is_tower else "encoder_checkpoints.py")
    step([sys.executable, writer, folder, name], "write a random checkpoint")
    if layers:
        config = json.loads((folder / "config.json").read_text())
        (config["vision_config"] if is_tower else config)["num_hidden_layers"] = layers
        (folder / "config.json").write_text(json.dumps(config))


def cost_buckets(sixfold: str, checkpoint: Path, model: Model, target: str) -> Any:
    command: Command = [sixfold, "estimate", checkpoint, "--target", target, "--quant", "w8", "--json"]
    if model.tokens:
        return run_json([*command, "--ctx", str(model.tokens), "--prompt", str(model.tokens)])[0]["buckets"]
    return run_json([*command, "--ctx", "64", "--prompt", "1"])[0]["buckets"]


def row(model: Model, target: str, bucket: dict[str, int]) -> str:
    return f"| {model.title} | {target} | {bucket['sequences']} of {bucket['length']:,} | {cost_cells(bucket)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--targets", nargs="+", default=["sa8797", "qcs9100"], metavar="SOC")
    parser.add_argument("--layers", type=int, metavar="N", help="cost only the first N layers")
    parser.add_argument("--sixfold", default=str(ROOT / "sixfold"), metavar="PROGRAM", help="default: the launcher")
    options = parser.parse_args()
    print("| Estimated | SoC | Call | µs | MB moved | MB spilled | Uncosted ops |\n|---|---|--:|--:|--:|--:|--:|")
    spilled = []
    for name in options.models:
        model = MODELS[name]
        with tempfile.TemporaryDirectory() as folder:
            write_checkpoint(Path(folder), name, options.layers)
            for target in options.targets:
                buckets = cost_buckets(options.sixfold, Path(folder), model, target)
                print("\n".join(row(model, target, bucket) for bucket in buckets), flush=True)
                if not model.may_spill and any(bucket["spill_bytes"] for bucket in buckets):
                    spilled.append(f"{model.title} spills on {target}")
    for finding in spilled:
        say(finding)
    return 1 if spilled else 0


if __name__ == "__main__":
    run_main(main)
