"""Encoders and pictures on a device: by its rules, with a known answer, and through a restart."""

import numpy as np
import pytest
from PIL import Image

import tensors
from encoder_cases import ANSWER_TOKENS, PICTURE_CHATS, QUESTION, TEXTS, pattern
from logits import FP16_TOLERANCE

F16 = ("--quant", "f16")


def test_texts_share_calls_and_survive_a_restart(fake_device, npu_bundle):
    bundle, device = npu_bundle("bert", *F16), fake_device()
    found = device.json("embed", bundle, *TEXTS)
    wanted = tensors.read(tensors.EXPECTED / "encoders.safetensors")["bert"]
    assert (
        found["device"] == "npu" and tensors.row_errors(np.array(found["embeddings"]), wanted).max() <= FP16_TOLERANCE
    )
    assert device.json("embed", bundle, TEXTS[0])["embeddings"] == found["embeddings"][:1]
    assert device.configure(inject=[("graphExecute", 1007, 2)]).json("embed", bundle, *TEXTS) == found
    assert device.report.of("restart") and len(device.report.executes) < len(TEXTS)


def test_a_wrong_known_vector_stops_the_load(fake_device, npu_bundle):
    assert "wrong answer on NPU 0" in fake_device(corrupt=[0]).fails("embed", npu_bundle("bert", *F16), "Hello")


@pytest.mark.parametrize("npus", [1, 2])
def test_an_answer_about_a_picture_survives_a_restart(fake_device, npu_bundle, npus):
    bundle, device = npu_bundle("gemma3-pictures", *F16, "--ctx", 96, "--npus", 2), fake_device(npus=2)
    Image.fromarray(pattern(*PICTURE_CHATS["wide"][0])).save(device.folder / "wide.png")
    command = (
        "run",
        bundle,
        QUESTION,
        "--image",
        "wide.png",
        "--temp",
        0,
        "--ignore-eos",
        "-n",
        ANSWER_TOKENS,
        "--npus",
        npus,
    )
    wanted = tensors.read(tensors.EXPECTED / "vision.safetensors")["gemma3-pictures.wide.answer"].tolist()
    assert device.json(*command)["tokens"] == wanted
    assert device.configure(inject=[("graphExecute", 1007, 10)]).json(*command)["tokens"] == wanted
    assert device.report.of("restart")
