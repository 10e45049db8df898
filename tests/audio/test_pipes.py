"""Recordings that arrive through a pipe, live or of unknown length."""

import os
import select
import struct
import time

import numpy as np
import pytest

from recordings import RATE, Format, save

PATIENCE_S = 60  # Only so that a hang ends.


def of_unknown_length(path, size=0xFFFFFFFF):
    """A WAV's header with made-up sizes, and its samples."""
    head, _, rest = path.read_bytes().partition(b"data")
    sizes = [struct.pack("<I", min(value, 0xFFFFFFFF)) for value in (size + 36, size)]
    return b"RIFF" + sizes[0] + head[8:] + b"data" + sizes[1], rest[4:]


def take(process, count):
    """Waits for so many samples."""
    data = b""
    while len(data) < 4 * count:
        assert select.select([process.stdout], [], [], PATIENCE_S)[0], f"only {len(data) // 4} samples came"
        piece = os.read(process.stdout.fileno(), 4 * count - len(data))
        assert piece, process.stderr.read()
        data += piece
    return np.frombuffer(data, np.float32)


@pytest.mark.parametrize("size", [0, 0x7FFFFFFF, 0x7FFFF000, 0x7FFFEFFF, 0x80000000, 0xFFFFFFFF], ids=hex)
def test_a_made_up_size_means_all_that_comes(probe, tmp_path, voice, size):
    contents = b"".join(of_unknown_length(save(tmp_path / "in", voice, "wav-24"), size))
    (tmp_path / "in").write_bytes(contents)
    piped, saved = probe("decode", "-", input=contents), probe("decode", tmp_path / "in")
    assert (piped.seconds, saved.seconds) == (None, len(voice) / RATE)
    for found in (piped, saved):
        assert np.array_equal(found.samples, voice) and found.warning is None


@pytest.mark.slow_under_qemu
def test_reading_goes_on_past_a_made_up_size_in_constant_memory(probe, tmp_path):
    header, _ = of_unknown_length(save(tmp_path / "in", np.zeros(1), "wav-double"), 0x7FFFF000)
    process, megabyte, peaks_kb = probe.start("count", "-"), bytes(1 << 20), []
    process.stdin.write(header)
    for megabytes in (50, 2000):
        process.stdin.writelines([megabyte] * megabytes)
        with open(f"/proc/{process.pid}/status") as status:
            peaks_kb += [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
    found = probe.finish(process)
    assert (found.count, found.warning) == (2050 * len(megabyte) // 8, None)
    assert peaks_kb[1] - peaks_kb[0] < 1000


@pytest.mark.parametrize("blocking", [True, False])
def test_each_sample_of_a_live_wav_is_handed_on_as_it_comes(probe, tmp_path, voice, blocking):
    header, data = of_unknown_length(save(tmp_path / "in", voice, channels=2))
    reader, writer = os.pipe()
    os.set_blocking(reader, blocking)
    process = probe.start("decode", "-", stdin=reader)
    os.close(reader)
    with open(writer, "wb", buffering=0) as pipe:
        pipe.write(header + data[:1])
        for frame in range(20):  # Each write ends in the middle of a frame.
            pipe.write(data[4 * frame + 1 : 4 * frame + 5])
            assert take(process, 1) == voice[frame]
    assert probe.finish(process).count == 20


@pytest.mark.parametrize(
    ("format", "options", "held_s"),
    [
        ("mp3", {"write_xing": 0}, 0.2),
        ("flac", {}, 0.6),  # A frame's end is known only by the next one's start.
        (Format("oga", "ogg", "flac"), {"page_duration": 100_000}, 0.6),
        (Format("mp4", "mp4", "aac"), {"movflags": "empty_moov", "frag_duration": 200_000}, 0.6),
    ],
    ids=str,
)
def test_a_live_stream_is_decoded_before_it_ends(probe, tmp_path, voice, format, options, held_s):
    contents = save(tmp_path / "in", voice, format, **options).read_bytes()
    process = probe.start("decode", "-")
    with process.stdin:
        process.stdin.write(contents[:-200])
        process.stdin.flush()
        early = take(process, len(voice) - round(held_s * RATE))
    process.stdin = None
    probe.finish(process)
    assert np.array_equal(early, probe("decode", tmp_path / "in").samples[: len(early)])


@pytest.mark.parametrize("format", ["wav-16", "flac", "mp3", "vorbis", "aac"])
def test_a_fifo_that_is_written_in_crumbs(probe, tmp_path, voice, format):
    contents = save(tmp_path / "in", voice[:4000], format).read_bytes()
    os.mkfifo(tmp_path / "fifo")
    process = probe.start("decode", tmp_path / "fifo")
    with open(tmp_path / "fifo", "wb", buffering=0) as fifo:
        for start in range(0, len(contents), 37):
            fifo.write(contents[start : start + 37])
            time.sleep(1e-4)
    assert np.array_equal(probe.finish(process).samples, probe("decode", tmp_path / "in").samples)


def test_standard_input_may_be_a_file_that_was_partly_read(probe, tmp_path, voice):
    (tmp_path / "both").write_bytes(b"preamble" + save(tmp_path / "in", voice, "alac").read_bytes())
    with open(tmp_path / "both", "rb", buffering=0) as file:
        file.seek(8)
        assert np.array_equal(probe("decode", "-", stdin=file).samples, voice)


def test_a_piped_m4a_needs_a_temporary_file_and_leaves_none(probe, tmp_path, voice):
    contents, env = save(tmp_path / "in", voice, "alac").read_bytes(), {"TMPDIR": str(tmp_path / "scratch")}
    assert "TMPDIR" in probe.fails("decode", "-", input=contents, env=env).remedy
    (tmp_path / "scratch").mkdir()
    assert np.array_equal(probe("decode", "-", input=contents, env=env).samples, voice)
    assert not any((tmp_path / "scratch").iterdir())


def test_a_terminal_is_not_waited_for(probe):
    ends = os.openpty()
    assert "is a terminal" in probe.fails("decode", "-", stdin=ends[1]).cause
    for end in ends:
        os.close(end)
