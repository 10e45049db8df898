"""Tiny vision-language models against Transformers, on every device, and chats with pictures."""

import base64
import json

import numpy as np
import pytest
from PIL import Image

import tensors
from encoder_cases import ANSWER_TOKENS, PICTURE_CHATS, QUESTION, chat_with, pattern
from logits import FP16_TOLERANCE, FP32_TOLERANCE
from target import on_x86
from vision_checkpoints import VISION_MODELS

EXPECTED = tensors.read(tensors.EXPECTED / "vision.safetensors")
GREEDY = ("--temp", 0, "--ignore-eos", "-n", ANSWER_TOKENS)


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """The files of each chat."""
    folder = tmp_path_factory.mktemp("pictures")
    files = {chat: [folder / f"{chat}-{i}.png" for i in range(len(sizes))] for chat, sizes in PICTURE_CHATS.items()}
    for chat, sizes in PICTURE_CHATS.items():
        for file, size in zip(files[chat], sizes, strict=True):
            Image.fromarray(pattern(*size)).save(file)
    return files


def showing(files):
    return [word for file in files for word in ("--image", file)]


@pytest.mark.parametrize("device", ["reference", "cpu", on_x86("emulator")])
@pytest.mark.parametrize("model", VISION_MODELS)
def test_prompts_logits_and_answers_match_transformers(sixfold, tiny, probe, pictures, model, device):
    numbers = () if device == "reference" else ("--quant", "f16")
    sixfold("compile", tiny(model), "--device", device, *numbers, "--ctx", 400, "-o", "bundle")
    # LFM2-VL's processor resizes with torchvision, whose bytes differ from Pillow's by 1 here and there.
    tolerance = FP32_TOLERANCE if device == "reference" and model != "lfm2-vl" else FP16_TOLERANCE
    for chat, files in pictures.items():
        found = probe("logits", sixfold.folder / "bundle", json.dumps(chat_with(len(files))), *files)
        assert found["prompt"] == EXPECTED[f"{model}.{chat}.prompt"].tolist()
        assert tensors.row_errors(np.array([found["logits"]]), EXPECTED[f"{model}.{chat}.logits"][None]) <= tolerance
    answer = sixfold.json("run", "bundle", QUESTION, *showing(pictures["wide"]), *GREEDY)
    assert answer["tokens"] == EXPECTED[f"{model}.wide.answer"].tolist()


@pytest.mark.parametrize("model", VISION_MODELS)
def test_another_picture_would_fail_that(sixfold, tiny, probe, pictures, model):
    sixfold("compile", tiny(model), "--device", "reference", "-o", "bundle")
    Image.open(pictures["wide"][0]).transpose(Image.FLIP_TOP_BOTTOM).save(sixfold.folder / "flipped.png")
    found = probe("logits", sixfold.folder / "bundle", json.dumps(chat_with(1)), sixfold.folder / "flipped.png")
    assert tensors.row_errors(np.array([found["logits"]]), EXPECTED[f"{model}.wide.logits"][None]) > 2 * FP16_TOLERANCE


def test_a_chat_names_its_pictures_in_any_of_the_usual_ways(sixfold, tiny, pictures):
    first, second = pictures["small-and-tall"]
    url = "data:image/png;base64," + base64.b64encode(second.read_bytes()).decode()
    command = ("run", tiny("idefics3"), "--device", "reference", "--messages", "-", *GREEDY)
    text = {"type": "text", "text": QUESTION}
    for content, files in [
        ([{"type": "image", "path": str(first)}, {"type": "image_url", "image_url": {"url": url}}, text], []),
        ([{"type": "image"}, {"type": "image", "url": str(second)}, text], [first]),
        (QUESTION, [first, second]),
    ]:
        answer = sixfold.json(*command, *showing(files), input=json.dumps([{"role": "user", "content": content}]))
        assert answer["tokens"] == EXPECTED["idefics3.small-and-tall.answer"].tolist()
    remote = [{"role": "user", "content": [{"type": "image", "url": "https://example.invalid/a.png"}]}]
    assert "downloads no pictures" in sixfold.fails(*command, input=json.dumps(remote))
    assert "places for 2 pictures, and 1" in sixfold.fails(*command, "--image", first, input=json.dumps(chat_with(2)))


@pytest.mark.parametrize("model", VISION_MODELS)
def test_a_later_turn_encodes_only_its_own_picture(sixfold, tiny, pictures, build_folder, model):
    first, second = pictures["small-and-tall"]
    turns = [first, "What is this?", "And its colour?", second, "And this?"]
    result = sixfold(tiny(model), *turns, program=build_folder / "bin/picture_turns")
    kept, fresh = ([json.loads(line) for line in result.stdout.splitlines()][start::2] for start in (0, 1))
    assert [turn["tokens"] for turn in kept] == [turn["tokens"] for turn in fresh]
    alone = [turn["encoded_tiles"] for turn in fresh]
    assert [turn["encoded_tiles"] for turn in kept] == [alone[0], 0, alone[2] - alone[0]]
    assert alone[2] > alone[0] > 0
    assert kept[1]["reused_tokens"] >= kept[0]["prompt_tokens"]


def test_fewer_tiles_make_a_shorter_prompt(sixfold, tiny, pictures):
    def tiles(*options):
        return sixfold.json("run", tiny("idefics3"), "Hi", *showing(pictures["wide"]), "-n", 1, *options)[
            "encoded_tiles"
        ]

    assert (tiles(), tiles("--max-tiles", 5), tiles("--max-tiles", 1)) == (7, 5, 1)
    assert "fewer --max-tiles" in sixfold.fails("run", tiny("idefics3"), "Hi", *showing(pictures["wide"]), "--ctx", 64)


def test_a_picture_is_never_dropped_or_mistaken_in_silence(sixfold, tiny, pictures):
    image = showing(pictures["wide"])
    for model, options in (("llama", ()), ("idefics3", ("--text-only",))):
        assert "reads only text" in sixfold.fails("run", tiny(model), "Hi", *image, *options)
    assert "take it out of the text" in sixfold.fails("run", tiny("idefics3"), "An <image> tag?", *image)
    assert "take it out of the text" in sixfold.fails("run", tiny("gemma3-pictures"), "<image_soft_token>", *image)
    assert "once for each picture" in sixfold.fails("run", tiny("idefics3"), "No place", "--raw", *image)


def test_text_reaches_a_template_that_reads_only_parts(sixfold, tiny):
    chat = json.dumps([{"role": "user", "content": "Hello"}])
    assert "user\nHello<|im_end|>" in sixfold.json("tokenize", tiny("idefics3"), "--messages", "-", input=chat)["text"]


def test_the_tools_cover_the_tower(sixfold, tiny, pictures):
    compiled = sixfold.json("compile", tiny("lfm2-vl"), "--target", "cpu", "--verify", "-o", "bundle")
    text_only = sixfold.json("compile", tiny("lfm2-vl"), "--target", "cpu", "--text-only", "-o", "text")
    assert (compiled["task"], text_only["task"]) == ("vision-language", "text-generation")
    assert compiled["memory"][0]["total_bytes"] > text_only["memory"][0]["total_bytes"]
    report = sixfold.json("verify", "bundle", "--checkpoint", tiny("lfm2-vl"), *showing(pictures["wide"]))
    assert 0.999 < report["vision"]["min_cosine"] < 1
    assert sixfold.json("bench", "bundle", "-p", 8, "-n", 2, "-r", 1, "--sensor", "none")["tile_ms"] > 0


@pytest.mark.x86
def test_the_npu_graphs_of_a_tower_and_of_a_block_are_checked_and_costed(sixfold, tiny):
    model = (tiny("gemma3-pictures"), "--ctx", 64)
    result = sixfold("compile", *model, "--target", "sm8850", "--verify", "-o", "bundle", "--json")
    graphs = [graph["name"] for graph in json.loads(result.stdout)["graphs"]]
    assert graphs[2:] == ["decoder_block16_past64", "vision_1x64"]
    assert "Checked 3 graphs" in result.stderr and "Checked 1 graphs" in result.stderr
    assert sixfold.json("estimate", *model, "--target", "qcs9100", "--prompt", 8)["vision"]["graphs"] == ["vision_1x64"]
