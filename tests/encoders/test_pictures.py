"""Decoding, resizing and tiling, against Pillow and Transformers' processors."""

import hashlib
import io
import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import tensors
from encoder_cases import PICTURE_SIZES, pattern

SMOOTH = Image.fromarray(pattern(9, 6)).resize((90, 60), Image.BICUBIC)
ALPHA = Image.fromarray(pattern(90, 60)[..., 1])
# Two decoders of JPEG may differ in their transforms, and in how they widen the colours.
LOSSY = 2.0


def with_alpha(mode):
    picture = SMOOTH.convert(mode)
    picture.putalpha(ALPHA)
    return picture


def as_viewed(path):
    picture = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")
    return np.asarray(Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB"))


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return {"exif": exif}


FILES = {
    "plain.png": (SMOOTH, {}),
    "alpha.png": (with_alpha("RGB"), {}),
    "grey.png": (SMOOTH.convert("L"), {}),
    "grey-alpha.png": (with_alpha("L"), {}),
    "one-bit.png": (SMOOTH.convert("1"), {}),
    "palette.png": (SMOOTH.quantize(16), {"transparency": 3}),
    "turned.png": (SMOOTH, turned(8)),
    "turned-animation.webp": (
        SMOOTH,
        turned(6) | {"save_all": True, "append_images": [SMOOTH.rotate(9)], "lossless": True},
    ),
    "one-pixel.png": (SMOOTH.resize((1, 1)), {}),
    "plain.jpg": (SMOOTH, {}),
    "progressive.jpg": (SMOOTH, {"progressive": True}),
    "restarts.jpg": (SMOOTH, {"restart_marker_blocks": 2, "subsampling": 0}),
    "grey.jpg": (SMOOTH.convert("L"), {}),
    "cmyk.jpg": (Image.merge("CMYK", [*SMOOTH.split(), SMOOTH.convert("L").point(lambda v: v // 3)]), {}),
    "thin.jpg": (SMOOTH.resize((1, 3000)), {}),
    "one-pixel.jpg": (SMOOTH.resize((1, 1)), {}),
    "two-pictures.mpo": (SMOOTH, {"save_all": True, "append_images": [SMOOTH.rotate(90)]}),
    **{f"turned-{orientation}.jpg": (SMOOTH, turned(orientation)) for orientation in range(2, 9)},
    "lossy.webp": (SMOOTH, turned(6)),
    "alpha.webp": (with_alpha("RGB"), {"lossless": True}),
    "animated.webp": (SMOOTH, {"lossless": True, "save_all": True, "append_images": [SMOOTH.rotate(90)]}),
    "animated.gif": (SMOOTH.quantize(32), {"transparency": 3, "save_all": True, "append_images": [SMOOTH.rotate(90)]}),
}


@pytest.mark.parametrize("name", FILES)
def test_a_picture_looks_as_it_does_in_pillow(probe, tmp_path, name):
    picture, options = FILES[name]
    picture.save(tmp_path / name, **options)
    (found,), wanted = probe("decode", tmp_path / name)["tiles"], as_viewed(tmp_path / name)
    assert found.shape == wanted.shape
    difference = np.abs(found.astype(int) - wanted)
    assert difference.mean() <= LOSSY if name.endswith(("jpg", "mpo", "lossy.webp")) else difference.max() <= 1


def png(width, height, depth, colour, data):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(data)) + chunk(b"IEND", b"")


@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bits_are_scaled_and_not_clipped(probe, tmp_path, channels):
    pixels = pattern(20, 10)[..., :channels]
    rows = b"".join(b"\0" + (row.astype(">u2") * 257).astype(">u2").tobytes() for row in pixels)
    (tmp_path / "deep.png").write_bytes(png(20, 10, 16, channels - 1, rows))
    assert np.array_equal(probe("decode", tmp_path / "deep.png")["tiles"][0], np.broadcast_to(pixels, (10, 20, 3)))


def saved(kind, **options):
    file = io.BytesIO()
    SMOOTH.save(file, kind, **options)
    return file.getvalue()


def with_thumbnail(jpeg):
    """As a camera saves it, with a whole small JPEG in a segment of its own."""
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(jpeg) + 2) + jpeg + jpeg[2:]


BAD_FILES = {
    "photo.heic": (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC format"),
    "renamed.jpg": (b"\0\0\0\x1cftypavif\0\0\0\0avifmif1", "AVIF format"),
    "scan.tif": (saved("TIFF"), "TIFF"),
    "empty.png": (b"", "is empty"),
    "page.png": (b"<html>404</html>", "not a picture"),
    "cut.jpg": (with_thumbnail(saved("JPEG"))[:-300], "cut short"),
    "cut-progressive.jpg": (saved("JPEG", progressive=True)[:-300], "cut short"),
    "cut.png": (saved("PNG")[:-300], "cannot be read as PNG"),
    "cut.webp": (saved("WebP", lossless=True)[:-300], "cannot be read as WebP"),
    "cut.gif": (saved("GIF")[:-300], "cannot be read as GIF"),
    "huge.png": (png(10_001, 10_000, 8, 2, b""), "limit is 100 megapixels"),
}


@pytest.fixture(scope="module")
def sixfold(new_runner):
    return new_runner()


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_picture_is_named_and_explained(sixfold, tiny, name):
    contents, cause = BAD_FILES[name]
    (sixfold.folder / name).write_bytes(contents)
    error = sixfold.fails("run", tiny("idefics3"), "What is it?", "--image", name)
    assert name in error and cause in error


@pytest.fixture(scope="module")
def tiles_of(sixfold, tiny, probe):
    """tiles_of(model, size, **changes) cuts a pattern by the model's settings, with those changes."""

    def cut(model, size, max_tiles=0, **changes):
        if not (sixfold.folder / model).exists():
            sixfold("compile", tiny(model), "--target", "cpu", "-o", model)
        settings = json.loads((sixfold.folder / model / "sixfold.json").read_text())["stages"]["vision"]["settings"]
        # Only a layout is asked of a large one.
        (Image.fromarray(pattern(*size)) if max(size) < 1000 else Image.new("1", size)).save(
            sixfold.folder / "in.png", compress_level=0
        )
        return probe("tiles", sixfold.folder / "in.png", json.dumps(settings | changes), max_tiles)

    return cut


def test_idefics3_tiles_are_transformers_very_bytes(tiles_of):
    for size, max_tiles, *wanted in json.loads((tensors.EXPECTED / "idefics3-tiles.json").read_text()):
        tiles = np.array(tiles_of("idefics3", size, max_tiles)["tiles"])
        assert [len(tiles), hashlib.sha256(tiles.tobytes()).hexdigest()] == wanted, (size, max_tiles)


@pytest.mark.parametrize("resample", [Image.BILINEAR, Image.BICUBIC])
@pytest.mark.parametrize("size", PICTURE_SIZES)
def test_a_square_tile_is_pillows_very_bytes(tiles_of, size, resample):
    wanted = Image.fromarray(pattern(*size)).resize((32, 32), resample)
    assert np.array_equal(tiles_of("gemma3-pictures", size, filter=int(resample))["tiles"], [wanted])


PUBLISHED_LFM2 = {"tile": 512, "patch": 16, "most_tiles": 10, "fewest_tokens": 64, "most_tokens": 256}


@pytest.mark.slow_under_qemu
def test_lfm2_chooses_transformers_grids_and_overviews(tiles_of):
    for width, height, columns, rows, *overview in json.loads((tensors.EXPECTED / "lfm2-vl-layouts.json").read_text()):
        found = tiles_of("lfm2-vl", (width, height), **PUBLISHED_LFM2)
        assert (found["grid"], found["sizes"][-1]) == ([columns, rows] if columns * rows > 1 else [0, 0], overview)


def test_a_picture_too_thin_for_the_tower_is_squeezed(tiles_of):
    assert tiles_of("lfm2-vl", (1, 2000), **PUBLISHED_LFM2)["sizes"] == [[32, 256 * 32]]
