"""`deploy`, through stand-ins for adb and ssh. The phone is the fake device."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import qualcomm_packages
from fake_device.machine import Chip

STAND_IN = Path(__file__).parents[1] / "tools/stand_in_remote.py"
HOSTILE = 'it\'s $(touch hacked) `touch hacked`; "a" \\ * é'


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


class Remote:
    def __init__(self, runner, folder):
        self.runner, self.folder, self.home = runner, folder, folder / "home"
        self.home.mkdir(parents=True)
        (folder / "devices").write_text("R5CX\tdevice\n")
        for name in ("adb", "ssh"):
            script(folder / "host" / name, f'exec {sys.executable} -IS {STAND_IN} {name} "$@"')
        runner.env |= {"STAND_IN": str(folder), "PATH": f"{folder / 'host'}:{runner.env['PATH']}"}
        runner.env.pop("ANDROID_SERIAL", None)
        self.options = []

    def deploy(self, *arguments, **options):
        (self.folder / "sent").write_text("")
        return self.runner.json("deploy", *self.options, *arguments, **options)

    def fails(self, *arguments, **options):
        return self.runner.fails("deploy", *self.options, *arguments, **options)

    @property
    def sent(self):
        return len((self.folder / "sent").read_text().split())

    def call_chip(self, name):
        script(self.folder / "bin/getprop", f"case $1 in ro.soc.model) echo {name};; *) echo 35;; esac")


@pytest.fixture
def chip():
    return "sm8650"


@pytest.fixture
def phone(fake_device, chip, build_folder, tmp_path):
    """Its tools only pass on to those of this build."""
    made = Remote(fake_device(chip=chip), tmp_path / "phone")
    made.call_chip("SM8650")
    script(made.folder / "bin/uname", "echo Linux aarch64")
    for name in ("bin/sixfold", "bin/sixfold-compiler", "bin/qhx_generate", "lib/libsixfold.so"):
        script(tmp_path / "tools" / name, f'exec {build_folder / name} "$@"')
    made.runner("setup", "--from", qualcomm_packages.aar(tmp_path))
    made.there = made.home / HOSTILE
    made.options = ["--tools", tmp_path / "tools", "--to", made.there]
    return made


@pytest.fixture
def bundles(npu_bundle, tmp_path):
    for arch, chip in {"v75": "sm8650", "v81": "sm8850"}.items():
        shutil.copytree(npu_bundle(chip=chip), tmp_path / "bundles" / arch)
    return tmp_path / "bundles"


def test_it_takes_the_chips_arch_and_copies_only_what_differs(phone, bundles):
    report = phone.deploy(bundles)
    assert (report["platform"], report["target"], report["doctor"]["faults"]) == ("android-arm64", "sm8650", 0)
    assert "it loads on npu" in report["doctor"]["checks"][-1]["detail"]
    assert {path.name for path in phone.there.glob("qnn/lib/*HtpV*")} == {
        f"libQnnHtpV75{half}.so" for half in ("Stub", "Skel")
    }
    assert subprocess.call(["diff", "-r", report["bundle"], bundles / "v75"]) == 0
    assert shlex.split(report["command"]) == [str(phone.there / "bin/sixfold"), "run", report["bundle"]]
    assert phone.sent == report["copied_files"] > 10

    assert phone.deploy(bundles)["unchanged_files"] == report["copied_files"] and phone.sent == 0
    manifest = Path(report["bundle"], "sixfold.json")
    manifest.write_text(manifest.read_text().replace("llama", "lamma"))
    assert phone.deploy(bundles)["doctor"]["faults"] == 0 and phone.sent == 1
    assert not list(phone.folder.parent.rglob("hacked")) and not list(phone.runner.folder.rglob("hacked"))


def test_a_checkpoint_is_compiled_for_the_chip_that_the_device_reports(phone, tiny):
    phone.call_chip("SM9999")
    checkpoint = shutil.copytree(tiny(), phone.runner.folder / HOSTILE.replace("\\", ""))
    report = phone.deploy(checkpoint, "--ctx", 32)
    assert (report["target"], report["doctor"]["faults"]) == ("sm8650", 0)
    assert Path(report["bundle"]).name == checkpoint.name and not list(phone.folder.rglob("hacked"))

    (phone.there / "qnn/lib/mine.so").write_text("not deployed")
    phone.call_chip("SM8650")
    assert phone.deploy()["removed_files"] == 2 * (len(qualcomm_packages.ARCHS) - 1)
    assert (phone.there / "qnn/lib/mine.so").exists() and not list(phone.there.rglob("*V81*"))


def test_doctors_faults_are_shown_and_fail_it(phone):
    (phone.runner.driver_dir / "libcdsprpc.so").unlink()
    assert "FAULT" in phone.runner("deploy", *phone.options, code=1).stdout
    assert phone.deploy("--target", "cpu")["doctor"]["faults"] == 0


@pytest.mark.parametrize("chip", [Chip("new", 0, 79), Chip("new", 123, 79)])  # The second id is a v81's.
def test_a_chip_that_the_compiler_does_not_know_gets_a_bundle_of_its_arch(phone, tiny, chip):
    phone.call_chip("SM9999")
    report = phone.deploy(tiny(), "--ctx", 32)
    assert json.loads(Path(report["bundle"], "sixfold.json").read_text())["arch"] == 79


def test_a_bundle_that_is_newer_than_the_devices_libraries_is_not_copied(phone, bundles, tmp_path):
    phone.runner("setup", "--from", qualcomm_packages.aar(tmp_path, "2.47.0"))
    assert "setup --qairt 2.47" in phone.fails(bundles) and not (phone.there / "bundles").exists()


def test_what_does_not_suit_the_device_is_refused(phone, bundles, build_folder):
    assert "v81" in phone.fails(bundles / "v81") and not (phone.there / "bundles").exists()
    assert "has v75" in phone.fails("--target", "sm8850", code=2)
    assert "are for linux-x64" in phone.fails("--tools", build_folder, code=2)
    assert "scripts/build android" in phone.fails("--tools", "absent")
    assert "no folder" in phone.fails("./absent")
    shutil.rmtree(phone.runner.home / "qnn")
    assert "setup --platform android-arm64" in phone.fails()
    script(phone.folder / "bin/uname", "echo Linux armv8l")
    assert "armv8l" in phone.fails()


@pytest.mark.parametrize(
    ("devices", "words", "code"),
    [
        ("", "sees no device", 1),
        ("R5CX\tdevice\nemulator-5554\tdevice\n", "--serial: R5CX, emulator-5554", 2),
        ("R5CX\tunauthorized\n", "allow USB debugging", 1),
        ("R5CX\tno permissions (missing udev rules?)\n", "plugdev", 1),
    ],
)
def test_no_device_two_and_one_that_is_locked(phone, devices, words, code):
    (phone.folder / "devices").write_text(devices)
    assert words in phone.fails(code=code) and not phone.there.exists()


def test_one_of_two_can_be_chosen(phone):
    (phone.folder / "devices").write_text("a\tunauthorized\nb\tdevice\n")
    assert phone.deploy("--serial", "b", "--target", "cpu")["device"] == "b"
    phone.runner.env["ANDROID_SERIAL"] = "c"
    assert "no device" in phone.fails()
    phone.runner.env["PATH"] = str(phone.home)
    assert "no adb in PATH" in phone.fails()


def test_a_full_disk_is_found_before_or_while_copying_and_spoils_nothing(phone):
    script(phone.folder / "bin/df", "echo Filesystem; echo '/dev/block/dm 5 1000 1000 0 100% /data/my disk'")
    assert "is full: copying needs" in phone.fails()
    (phone.folder / "bin/df").unlink()
    for trouble, words in {"full": "is full", "silent": "arrived damaged"}.items():
        phone.runner.env["STAND_IN_PUSH"] = trouble
        assert words in phone.fails()
        assert [path.name for path in phone.there.rglob("*") if path.is_file()] == ["tools"]


def test_over_ssh_the_real_tools_and_libraries_work_where_they_land(sixfold, tiny, qnn_dir, tmp_path):
    board = Remote(sixfold, tmp_path / "board")
    sixfold("setup", "--from", wheel_like(qnn_dir, tmp_path / "wheel"), "--qairt", "2.51.0")
    sixfold.env["STAND_IN_UNSET"] = "SIXFOLD_HOME SIXFOLD_QNN_DIR XDG_CACHE_HOME"
    report = board.deploy(tiny(), "--ssh", "me@board", "--to", f"~/{HOSTILE.replace(';', '')}", "--ctx", 64)
    checks = {check["check"]: check for check in report["doctor"]["checks"]}
    assert report["target"] == "cpu" and checks["emulator"]["status"] == "ok"
    assert checks["libraries"]["detail"].endswith("/qnn/lib") and not list(tmp_path.rglob("hacked"))
    program, *words = shlex.split(report["command"])
    asked = ("Hi", "-n", 8, "--temp", 0)
    assert sixfold(*words, *asked, program=program).stdout == sixfold("run", tiny(), *asked).stdout
    assert "Could not resolve" in board.fails("--ssh", "me@nowhere")
    assert "not a destination" in board.fails("--ssh=-oProxyCommand=false", code=2)
    shutil.rmtree(board.home)


def wheel_like(qnn_dir, root):
    libraries = next(Path(qnn_dir).rglob("libQnnHtp.so")).parent
    for name, folder in {"": libraries, ".libs": libraries.parent / "onnxruntime_qnn.libs"}.items():
        (root / f"onnxruntime_qnn{name}").mkdir(parents=True)
        for file in folder.glob("lib*"):
            (root / f"onnxruntime_qnn{name}" / file.name).symlink_to(file)
    return root
