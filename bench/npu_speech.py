#!/usr/bin/env python3
"""Costs Whisper on the NPU, and fails if an estimate for QCS9100 is not below Qualcomm's published time on a device.

The models have their published sizes and random weights. Figures are estimates of Qualcomm's cost model, not
measurements, so the two are not like for like. SIXFOLD_QNN_TUNING changes the graphs.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from tooling.common import ROOT, run_main, say
from tooling.measure import TOOLS, cost_cells, run_json, step

# Of the encoder and of a token, in fp16 on QCS9075.
PUBLISHED_US = {"whisper-tiny": (22000, 2500), "whisper-base": (44000, 4700), "whisper-small": (137000, 13400)}
PHASES = {"audio": "30 s of audio", "decode": "a token"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--models", nargs="+", choices=[*PUBLISHED_US, "whisper-large-v3-turbo"], default=list(PUBLISHED_US)
    )
    parser.add_argument("--targets", nargs="+", default=["sa8797", "qcs9100"], metavar="SOC")
    parser.add_argument("--sixfold", default=str(ROOT / "sixfold"), metavar="PROGRAM", help="default: the launcher")
    options = parser.parse_args()
    print("| Estimated | SoC | Call | µs | MB moved | MB spilled | Uncosted ops |\n|---|---|--:|--:|--:|--:|--:|")
    missed = []
    for name in options.models:
        with tempfile.TemporaryDirectory() as folder:
            step([sys.executable, TOOLS / "speech_checkpoints.py", folder, name], "write a random checkpoint")
            for target in options.targets:
                report = run_json([options.sixfold, "estimate", folder, "--target", target, "--prompt", "1", "--json"])[
                    0
                ]
                for index, (phase, title) in enumerate(PHASES.items()):
                    print(f"| {name} | {target} | {title} | {cost_cells(report[phase])} |", flush=True)
                    if (
                        target == "qcs9100"
                        and name in PUBLISHED_US
                        and report[phase]["us"] >= PUBLISHED_US[name][index]
                    ):
                        missed.append(f"{name} is not below the published time for {title}")
    for finding in missed:
        say(finding)
    return 1 if missed else 0


if __name__ == "__main__":
    run_main(main)
