"""The shared library and the examples, from outside."""

import re
import subprocess


def test_the_library_exports_the_header_and_nothing_else(build_folder, request):
    header = (request.config.rootpath / "include/sixfold/sixfold.h").read_text()
    declared = set(re.findall(r"^SIXFOLD_API [^(]*?(\w+)\(", header, re.MULTILINE))
    table = subprocess.check_output(["nm", "-D", "--defined-only", build_folder / "lib/libsixfold.so"], text=True)
    assert {line.split()[-1] for line in table.splitlines()} == declared


def test_the_c_example_continues_a_text(sixfold, tiny, build_folder):
    program = build_folder / "bin/example_generate"
    expected = sixfold("run", tiny(), "--raw", "Once upon", "-n", 32, "--temp", 0).stdout
    assert sixfold(tiny(), "Once upon", program=program).stdout == expected
    assert "no folder" in sixfold.fails("./absent", "hi", program=program)


def test_the_cpp_example_holds_a_chat(sixfold, tiny, build_folder):
    program = build_folder / "bin/example_chat"
    first = sixfold("run", tiny(), 'Say "a\\b"\n', "-n", 32, "--temp", 0).stdout
    result = sixfold(tiny(), 'Say "a\\b"\n', "Again", program=program)
    assert result.stdout.startswith(first) and len(result.stdout) > len(first)
    reused = [int(count) for count in re.findall(r"(\d+) of \d+ prompt tokens", result.stderr)]
    assert reused[0] == 0 < reused[1]
    assert "no folder" in sixfold.fails("./absent", "hi", program=program)
