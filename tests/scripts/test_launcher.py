"""The launcher, on a toy project in place of Sixfold, and the cache of fetched tools."""

import os
import shutil
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tooling import fetch, pins
from tooling.common import SetupError

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(toy CXX)
option(SIXFOLD_BUILD_TESTS "" ON)
if(SIXFOLD_BUILD_TESTS)
  message(FATAL_ERROR "The launcher must not ask for tests")
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(sixfold_cli ${sources})
set_target_properties(sixfold_cli PROPERTIES OUTPUT_NAME sixfold RUNTIME_OUTPUT_DIRECTORY bin)
"""
PROGRAM = '#include <cstdio>\nint main(int, char** w) { std::printf("old %s %c", w[1], std::getchar()); return 7; }'


@pytest.fixture
def checkout(tmp_path, request):
    root = tmp_path / "a checkout"
    shutil.copytree(request.config.rootpath / "scripts", root / "scripts")
    for name in ("sixfold", "CMakePresets.json"):
        shutil.copy(request.config.rootpath / name, root)
    (root / "CMakeLists.txt").write_text(PROJECT)
    (root / "main.cpp").write_text(PROGRAM)
    return root


def launch(checkout):
    return subprocess.run([checkout / "sixfold", "a b"], cwd="/", input="x", capture_output=True, text=True)


def test_it_builds_once_and_then_passes_everything_through_in_silence(checkout):
    with ThreadPoolExecutor() as pool:
        first = list(pool.map(launch, [checkout] * 3))
    assert [(result.returncode, result.stdout) for result in first] == [(7, "old a b x")] * 3
    assert sum("Configuring" in result.stderr for result in first) == 1
    assert launch(checkout).stderr == ""


def test_it_follows_a_move_and_an_edit_and_never_runs_a_stale_program(checkout):
    launch(checkout)
    checkout = checkout.rename(checkout.with_name("moved"))
    (checkout / "main.cpp").write_text(PROGRAM.replace("old", "new"))
    assert launch(checkout).stdout == "new a b x"
    (checkout / "main.cpp").write_text("not a program")
    result = launch(checkout)
    assert (result.returncode, result.stdout) == (1, "")
    assert "main.cpp" in result.stderr and "the build failed" in result.stderr


def test_a_fetch_that_fails_leaves_nothing_to_be_taken_for_finished(tmp_path, monkeypatch):
    def fail_halfway(folder):
        (folder / "half").touch()
        raise OSError

    monkeypatch.setenv("SIXFOLD_BUILD_CACHE", str(tmp_path))
    with pytest.raises(OSError):
        fetch.cached("tool", 1, fail_halfway)
    folder = fetch.cached("tool", 1, lambda folder: (folder / "whole").touch())
    assert os.listdir(folder) == ["whole"]
    assert fetch.cached("tool", 1, fail_halfway) == folder


def test_a_wheel_with_another_hash_is_refused(tmp_path, monkeypatch, capsys):
    with zipfile.ZipFile(tmp_path / "tool-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tool-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tool\nVersion: 1\n")
    spare_pip = fetch.spare_pip()
    monkeypatch.setattr(fetch, "spare_pip", lambda: spare_pip)
    monkeypatch.setenv("SIXFOLD_BUILD_CACHE", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(SetupError):
        fetch.wheels("tool", pins.Wheel("tool==1", ("0" * 64,)))
    assert "HASHES" in capsys.readouterr().err
