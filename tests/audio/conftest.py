import json
import os
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from target import BUILD, QEMU

DEADLINE_S = 120  # Only so that a hang ends.


class Probe:
    """Runs audio_probe.cpp. A result has the fields of its JSON, and its floats as `samples`."""

    def start(self, *arguments, env=None, **options):
        # A sanitizer's report must not pass for an ordinary failure.
        env = os.environ | {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"} | (env or {})
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([*QEMU, BUILD / "bin/audio_probe", *map(str, arguments)], env=env, **pipes | options)

    def finish(self, process, input=None, codes=(0,)):
        with process:
            try:
                out, err = process.communicate(input, DEADLINE_S)
            finally:
                process.kill()
        assert process.returncode in codes, err.decode(errors="replace")
        fields = {"seconds": None, "warning": None} | json.loads(err)
        return SimpleNamespace(samples=np.frombuffer(out, np.float32), **fields)

    def __call__(self, *arguments, input=None, codes=(0,), **options):
        return self.finish(self.start(*arguments, **options), input, codes)

    def fails(self, *arguments, **options):
        result = self(*arguments, codes=(1,), **options)
        assert result.remedy and "internal error" not in result.cause
        return result


@pytest.fixture(scope="session")
def probe():
    return Probe()


@pytest.fixture(scope="session")
def voice(speech):
    """Three seconds."""
    return speech["librivox-2"].samples
