import json
import subprocess

import numpy as np
import pytest

from target import BUILD, QEMU


@pytest.fixture(scope="session")
def probe(new_runner):
    """Runs picture_probe.cpp, and returns its JSON, with the tiles as arrays under "tiles"."""
    env = new_runner().env

    def run(*arguments):
        words = [*QEMU, BUILD / "bin/picture_probe", *map(str, arguments)]
        output = subprocess.check_output(words, env=env)
        head, _, data = output[output.index(b'{"') :].partition(b"\n")  # Qualcomm's emulator prints first.
        result, start = json.loads(head) | {"tiles": []}, 0
        for width, height in result["sizes"]:
            result["tiles"].append(np.frombuffer(data, np.uint8, 3 * width * height, start).reshape(height, width, 3))
            start += 3 * width * height
        return result

    return run
