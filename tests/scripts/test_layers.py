import pytest

from tooling import layers

HEADERS = [
    "src/base/error.h",
    "src/quant/matrix.h",
    "src/text/tokenizer.h",
    "src/checkpoint/hub.h",
    "src/models/registry.h",
    "src/backends/cpu/cpu.h",
    "src/runtime/decoder.h",
    "include/sixfold/sixfold.h",
    "rust/include/shim/terminal.h",
    "rust/include/shim/hash.h",
]


def violations(root, source, line):
    for name in [*HEADERS, source]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"#include <vector>\n{line}\n" if name == source else "")
    return list(layers.violations(root))


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("src/base/a.cpp", '#include "quant/matrix.h"'),
        ("src/base/a.cpp", "#  include <quant/matrix.h>"),
        ("src/base/a.cpp", '#include "../quant/matrix.h"'),
        ("src/quant/a.h", '#include "text/tokenizer.h"'),
        ("src/backends/qnn/lower/a.cpp", '#include "backends/cpu/cpu.h"'),
        ("src/backends/cpu/a.cpp", '#include "models/registry.h"'),
        ("src/runtime/a.cpp", '#include "models/registry.h"'),
        ("src/runtime/a.cpp", '#include "checkpoint/hub.h"'),
        ("src/compiler/a.cpp", '#include "sixfold/sixfold.h"'),
        ("include/sixfold/a.hpp", '#include "base/error.h"'),
        ("apps/cli/a.cpp", '#include "runtime/decoder.h"'),
        ("apps/cli/a.cpp", '#include "shim/hash.h"'),
        ("examples/a.c", '#include "base/error.h"'),
    ],
)
def test_an_include_across_the_layers_is_reported_with_its_line(tmp_path, source, line):
    [message] = violations(tmp_path, source, line)
    assert message.startswith(f"{source}:2: ")


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("src/base/a.cpp", '#include "base/error.h"'),
        ("src/runtime/a.cpp", '#include "backends/cpu/cpu.h"'),
        ("src/compiler/a.cpp", '#include "models/registry.h"'),
        ("src/api/a.cpp", '#include "sixfold/sixfold.h"'),
        ("apps/cli/a.cpp", '#include "shim/terminal.h"'),
        ("examples/a.c", "#include <sixfold/sixfold.h>"),
    ],
)
def test_an_include_of_a_lower_layer_is_allowed(tmp_path, source, line):
    assert violations(tmp_path, source, line) == []


def test_a_folder_in_no_layer_is_reported(tmp_path):
    [message] = violations(tmp_path, "src/misc/a.cpp", "")
    assert "no layer" in message
