"""LoRA folders as MODEL. The expected logits are those of PEFT's merge_and_unload (tools/adapter_expectations.py)."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import adapters
import random_checkpoint
import tensors
from encoder_cases import pattern
from logits import FP16_TOLERANCE, FP32_TOLERANCE
from target import on_x86

LAYOUTS = adapters.layouts()
QUERY = "base_model.model.model.layers.0.self_attn.q_proj"
TABLE = "base_model.model.model.embed_tokens"
CHAT = '[{"role": "user", "content": "hi"}]'


@pytest.fixture
def adapter(sixfold, tiny):
    def write(case="plain", base=None, **settings):
        layout = LAYOUTS[case]
        folder = adapters.write_adapter(sixfold.folder / "tuned", layout, base or tiny(layout["base"]))
        change_json(folder / "adapter_config.json", **settings)
        return folder

    return write


def change_json(path, **changes):
    random_checkpoint.write_json(path, json.loads(path.read_text(encoding="utf-8")) | changes)


def change_tensors(path, change):
    tensors.write(path, change(tensors.read(path)))


def last_logits(sixfold, case, model, *options):
    (sixfold.folder / "text").write_text(adapters.text_for(LAYOUTS[case]))
    sixfold("verify", model, "--text", "text", "--save-logits", "out.npy", *(options or ["--device", "reference"]))
    return np.load(sixfold.folder / "out.npy")[-adapters.LAST_ROWS :]


def peft_logits(case):
    return tensors.read(adapters.DATA / f"{case}.safetensors")["logits"]


def error_of(sixfold, case, model, *options):
    return tensors.row_errors(last_logits(sixfold, case, model, *options), peft_logits(case)).max()


def run(sixfold, model, *options):
    return sixfold("run", model, "hi", "-n", 12, "--ignore-eos", "--json", *options)


def tokens_of(result):
    return json.loads(result.stdout)["tokens"]


@pytest.mark.parametrize("case", LAYOUTS)
def test_the_merge_matches_peft(sixfold, adapter, case):
    assert error_of(sixfold, case, adapter(case)) <= FP32_TOLERANCE
    assert not list((sixfold.home / "scratch").iterdir())


@pytest.mark.parametrize("spelling", ["language_model.model.", "model."])
def test_a_multimodal_adapter_may_have_other_spellings(sixfold, adapter, spelling):
    """Those of Transformers before 4.52, and of the language model loaded alone."""
    folder = adapter("multimodal")
    assert "changes to vision_tower are left out" in run(sixfold, folder).stderr
    path = folder / "adapter_model.safetensors"
    change_tensors(path, renamed("model.model.language_model.", f"model.{spelling}"))
    if spelling == "model.":
        change_tensors(path, lambda weights: {name: weights[name] for name in weights if "vision" not in name})
    else:
        change_tensors(path, renamed("model.model.vision_tower.", "model.vision_tower."))
        change_tensors(path, renamed("model.lm_head.", "model.language_model.lm_head."))
    assert error_of(sixfold, "multimodal", folder) <= FP32_TOLERANCE
    change_tensors(path, renamed("layers.1.", "layers.7."))
    assert "layers.7" in sixfold.fails("run", folder, "hi")


def test_the_base_alone_does_not_match(sixfold, tiny):
    assert error_of(sixfold, "plain", tiny()) > 0.1


@pytest.mark.parametrize("device", ["cpu", on_x86("emulator")])
def test_other_devices_match_peft(sixfold, adapter, device):
    assert (
        error_of(sixfold, "resized-tied", adapter("resized-tied"), "--device", device, "--quant", "f16")
        <= FP16_TOLERANCE
    )


@pytest.mark.parametrize("kept", [["lm_head.weight"], ["lm_head.weight", "model.embed_tokens.weight"]])
@pytest.mark.parametrize("case", ["tokens-tied", "saved-table"])
def test_a_tied_base_may_store_its_head(sixfold, adapter, tiny_copy, case, kept):
    def store(weights):
        table = weights.pop("model.embed_tokens.weight")
        return weights | dict.fromkeys(kept, table)

    base = tiny_copy()
    change_tensors(base / "model.safetensors", store)
    assert error_of(sixfold, case, adapter(case, base)) <= FP32_TOLERANCE


def test_trained_tokens_may_be_all_that_is_saved_of_new_rows(sixfold, adapter, tiny_copy):
    base = tiny_copy()
    name = "model.embed_tokens.weight"
    change_tensors(base / "model.safetensors", lambda weights: weights | {name: weights[name][:260]})
    change_json(base / "config.json", vocab_size=260)
    logits = last_logits(sixfold, "tokens-tied", adapter("tokens-tied", base))
    assert tensors.row_errors(logits, peft_logits("tokens-tied")[:, :262]).max() <= FP32_TOLERANCE
    folder = adapter("tokens-tied", base, trainable_token_indices=[260, 262])
    assert "no embedding for token 261" in sixfold.fails("run", folder, "hi")


@pytest.mark.parametrize("case", ["dora", "tokens-untied"])
def test_a_table_of_several_blocks_merges_as_one(sixfold, adapter, tiny_copy, case):
    """Further rows of the head change no other logit, and zeros in the table change no column's length."""
    gap = 30_000  # A block is 2^20 numbers.

    def spread(weights):
        for name, array in weights.items():
            for axis in [axis for axis, size in enumerate(array.shape) if size == 272]:
                place, filler = (2, 1) if "lm_head" in name else (270, 0)
                weights[name] = np.insert(array, [place] * gap, filler, axis)
        return weights

    base = tiny_copy("llama-options")
    change_json(base / "config.json", vocab_size=272 + gap)
    folder = adapter(case, base, trainable_token_indices={"embed_tokens": [260], "lm_head": [7 + gap, 261 + gap]})
    for path in [*base.glob("*.safetensors"), folder / "adapter_model.safetensors"]:
        change_tensors(path, spread)
    logits = np.delete(last_logits(sixfold, case, folder), slice(2, 2 + gap), axis=1)
    assert tensors.row_errors(logits, peft_logits(case)).max() <= FP32_TOLERANCE


def test_base_overrides_the_one_named_in_every_command(sixfold, adapter, tiny):
    folder, base = adapter(base="/content/gone"), ["--base", tiny()]
    message = sixfold.fails("run", folder, "hi")
    assert "/content/gone" in message and "--base" in message
    assert error_of(sixfold, "plain", folder, *base, "--device", "reference") <= FP32_TOLERANCE
    assert sixfold("tokenize", folder, *base, "--file", "-", input="A").stdout == "1 69\n"
    sixfold("bench", folder, *base, "-p", 4, "-n", 2, "-r", 1, "--sensor", "none")
    sixfold("compile", folder, *base, "--device", "reference", "-o", "bundle")
    assert error_of(sixfold, "plain", "bundle", "--checkpoint", folder, *base) <= FP32_TOLERANCE
    assert "--base does not change a bundle" in run(sixfold, "bundle", *base).stderr
    assert "adapter_config.json" in sixfold.fails("run", tiny(), "hi", *base, code=2)


def test_a_draft_keeps_its_own_base(sixfold, adapter, tiny):
    folder = adapter()
    plain = tokens_of(run(sixfold, folder, "--temp", 0))
    assert tokens_of(run(sixfold, folder, "--temp", 0, "--base", tiny(), "--draft", tiny())) == plain
    assert tokens_of(run(sixfold, folder, "--temp", 0, "--ctx", 256, "--draft", folder)) == plain


def test_a_relative_base_may_lie_beside_the_adapter(sixfold, adapter, tiny):
    shutil.copytree(tiny(), sixfold.folder / "original")
    sixfold("run", adapter(base="./original"), "hi", "-n", 1, cwd=sixfold.folder.parent)


def test_the_cache_follows_both_adapter_and_base(sixfold, adapter, tiny, tiny_copy):
    def halve(path, name):
        change_tensors(path, lambda weights: weights | {name: weights[name] / 2})

    base = tiny_copy()
    folder = adapter(base=base)
    answers = [tokens_of(run(sixfold, base)), tokens_of(run(sixfold, folder))]
    for change in [
        lambda: halve(folder / "adapter_model.safetensors", f"{QUERY}.lora_B.weight"),
        lambda: change_json(folder / "adapter_config.json", lora_alpha=30),
        lambda: halve(base / "model.safetensors", "model.layers.0.self_attn.o_proj.weight"),
    ]:
        assert "Merging" not in run(sixfold, folder).stderr
        change()
        answer = tokens_of(run(sixfold, folder))
        assert answer not in answers
        answers.append(answer)
    assert tokens_of(run(sixfold, folder, "--base", tiny())) != answers[-1]
    assert "Merging" not in run(sixfold, folder).stderr

    entries = [entry for entry in sixfold.json("list")["bundles"] if entry["model"] == str(folder)]
    assert {entry["options"].rpartition("base ")[2] for entry in entries} == {str(base), str(tiny())}
    assert sixfold.json("rm", folder)["removed_bundles"] == 2
    assert [entry["model"] for entry in sixfold.json("list")["bundles"]] == [str(base)]


def test_a_calibration_is_reused_until_the_adapter_changes(sixfold, adapter):
    (sixfold.folder / "text").write_text(" ".join(f"{n} folds make {2**n % 977}." for n in range(200)))
    folder = adapter()

    def calibrates():
        options = ["--target", "cpu", "--quant", "w4", "--rounding", "nearest", "--calibration", "text"]
        return "Rounding" in sixfold("compile", folder, *options, "-o", "bundle").stderr

    assert calibrates() and not calibrates()
    change_json(folder / "adapter_config.json", lora_alpha=1)
    assert calibrates()


def rendered(sixfold, model):
    return sixfold.json("tokenize", model, "--messages", "-", input=CHAT)["text"]


@pytest.mark.parametrize("name", ["chat_template.jinja", "chat_template.json", "tokenizer_config.json"])
def test_its_own_template_wins_wherever_each_keeps_one(sixfold, adapter, tiny_copy, name):
    base, template = tiny_copy(), "own {{ messages[0].content }}"
    (base / "chat_template.jinja").write_text("the base's")
    folder = adapter(base=base)
    assert rendered(sixfold, folder) == "the base's"
    (folder / name).write_text(template if name.endswith(".jinja") else json.dumps({"chat_template": template}))
    assert rendered(sixfold, folder) == "own hi"
    sixfold("compile", folder, "--target", "cpu", "-o", "bundle")
    assert rendered(sixfold, "bundle") == "own hi"


def test_its_tokenizer_settings_go_with_the_template_of_the_base(sixfold, adapter, tiny_copy):
    base = tiny_copy()
    random_checkpoint.write_json(base / "special_tokens_map.json", {"bos_token": "<|bos|>"})
    folder = adapter(base=base)
    random_checkpoint.write_json(folder / "tokenizer_config.json", {"bos_token": "<|pad|>"})
    assert rendered(sixfold, folder) == "<|pad|><|im_start|>user\nhi<|im_end|>\n<|im_start|>assistant\n"


def test_its_generation_settings_win_and_a_trainers_config_does_not(sixfold, adapter, tiny_copy):
    base = tiny_copy()
    random_checkpoint.write_json(base / "generation_config.json", {"max_new_tokens": 5})
    folder = adapter(base=base)
    random_checkpoint.write_json(folder / "config.json", {"quantization_config": {"quant_method": "bitsandbytes"}})
    assert len(sixfold.json("run", folder, "hi", "--ignore-eos")["tokens"]) == 5
    random_checkpoint.write_json(folder / "generation_config.json", {"max_new_tokens": 3})
    assert len(sixfold.json("run", folder, "hi", "--ignore-eos")["tokens"]) == 3


def test_the_bundle_has_its_name_and_both_licences_and_needs_neither_folder(sixfold, adapter, tiny_copy):
    base = tiny_copy()
    folder = adapter(base=base)
    (base / "LICENSE.txt").write_text("Of the base.")
    (base / "NOTICE").write_text("A notice.")
    (folder / "LICENSE.txt").write_text("Of the adapter.")
    answer = tokens_of(run(sixfold, folder))
    assert sixfold.json("compile", folder, "--target", "cpu", "-o", "bundle")["model"]["name"] == "tuned"
    texts = [(sixfold.folder / "bundle" / name).read_text() for name in ("LICENSE.txt", "LICENSE-base.txt", "NOTICE")]
    assert texts == ["Of the adapter.", "Of the base.", "A notice."]
    shutil.rmtree(base)
    shutil.rmtree(folder)
    assert tokens_of(run(sixfold, "bundle")) == answer


def test_a_trainers_output_folder_gets_a_hint(sixfold, adapter):
    shutil.copytree(adapter(), sixfold.folder / "output/checkpoint-500")
    assert "checkpoint-500" in sixfold.fails("run", "output", "hi")


def test_whole_weights_win_over_an_adapter_beside_them(sixfold, adapter, tiny):
    folder = shutil.copytree(tiny(), adapter(), dirs_exist_ok=True)
    result = run(sixfold, folder)
    assert "is not used" in result.stderr and tokens_of(result) == tokens_of(run(sixfold, tiny()))
    assert error_of(sixfold, "plain", folder, "--base", folder, "--device", "reference") <= FP32_TOLERANCE


@pytest.mark.parametrize(
    ("case", "settings", "words"),
    [
        ("plain", {"trainer_note": "x", "use_future": False}, "unknown setting 'trainer_note'"),
        ("plain", {"target_modules": ["q_proj", "v_proj", "up_proj"]}, "nothing for 'model.layers.0.mlp.up_proj'"),
        ("plain", {"modules_to_save": ["lm_head"]}, "lacks 'lm_head.weight', which its modules_to_save"),
        ("plain", {"trainable_token_indices": [5]}, "which its trainable_token_indices"),
        ("tied-head", {}, "merged into both"),
    ],
)
def test_doubts_are_warnings(sixfold, adapter, case, settings, words):
    assert "Warning" not in run(sixfold, adapter()).stderr
    assert words in run(sixfold, adapter(case, **settings)).stderr


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"peft_type": "IA3"}, ["IA3", "merge_and_unload"]),
        ({"peft_type": "PROMPT_TUNING"}, ["PROMPT_TUNING", "plain LoRA"]),
        ({"peft_type": None}, ["peft_type is missing"]),
        ({"task_type": "SEQ_CLS"}, ["SEQ_CLS", "merge_and_unload"]),
        ({"task_type": "TOKEN_CLS"}, ["TOKEN_CLS", "CAUSAL_LM"]),
        ({"init_lora_weights": "pissa_niter_4"}, ["pissa_niter_4", "path_initial_model_for_weight_conversion"]),
        ({"init_lora_weights": "OLoRA"}, ["OLoRA", "path_initial_model_for_weight_conversion"]),
        ({"init_lora_weights": "loftq"}, ["loftq", "merge_and_unload"]),
        ({"alora_invocation_tokens": [5]}, ["alora_invocation_tokens", "cannot be merged"]),
        ({"layer_replication": [[0, 2], [1, 2]]}, ["layer_replication"]),
        ({"target_parameters": ["up_proj.weight"]}, ["target_parameters"]),
        ({"use_future": True}, ["use_future"]),
        ({"use_dora": True}, ["no magnitudes"]),
        ({"r": 8}, ["rank of 8", "[4, 96]"]),
        ({"r": 0}, ["r should be"]),
        ({"lora_alpha": "16"}, ["lora_alpha should be a number"]),
        ({"rank_pattern": {"(": 4}}, ["regular expression"]),
        ({"base_model_name_or_path": None}, ["names no model", "--base"]),
        ({"base_model_name_or_path": "acme/absent"}, ["acme/absent", "HF_HUB_OFFLINE", "--base"]),
        ({"base_model_name_or_path": "acme/Tiny-unsloth-bnb-4bit"}, ["quantised", "--base", "probably acme/Tiny\n"]),
        ({"base_model_name_or_path": "tuned"}, ["an adapter too"]),
    ],
    ids=str,
)
def test_settings_that_rule_out_merging_are_explained(sixfold, adapter, settings, words):
    message = sixfold.fails("run", adapter(**settings), "hi")
    assert all(word in message for word in words), message


def renamed(old, new):
    return lambda weights: {name.replace(old, new): array for name, array in weights.items()}


def with_tensor(name, array):
    return lambda weights: {key: value for key, value in (weights | {name: array}).items() if value is not None}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (renamed("layers.1", "layers.2"), ["layers.2", "does not fit", "--base"]),
        (renamed("model.layers.0", "vision_tower.layers.0"), ["vision_tower", "does not fit"]),
        (renamed("lora_A", "lora_E"), ["lora_E", "does not fit"]),
        (renamed("self_attn.q_proj", "input_layernorm"), ["not a matrix"]),
        (lambda _: {}, ["no tensor"]),
        (with_tensor(f"{QUERY}.lora_B.weight", None), ["lacks one of its two"]),
        (with_tensor(f"{QUERY}.lora_B.weight", np.full((96, 4), np.nan, "f4")), ["not finite"]),
        (with_tensor(f"{QUERY}.lora_B.weight", np.ones((96, 4), "i1")), ["BF16, F16 or F32"]),
        (with_tensor(f"{QUERY}.lora_B.bias", np.ones(96, "f4")), ["lora_bias"]),
        (with_tensor(f"{QUERY}.lora_magnitude_vector", np.ones(96, "f4")), ["use_dora is false"]),
        (with_tensor(f"{TABLE}.weight", np.ones((272, 64), "f4")), ["[272, 64]", "[272, 96]"]),
        (
            with_tensor(f"{TABLE}.modules_to_save.weight", np.ones((280, 96), "f4")),
            ["272 and 280", "save_embedding_layers"],
        ),
    ],
)
def test_tensors_that_do_not_fit_are_explained(sixfold, adapter, change, words):
    folder = adapter()
    change_tensors(folder / "adapter_model.safetensors", change)
    message = sixfold.fails("run", folder, "hi")
    assert all(word in message for word in words), message
    assert not list((sixfold.home / "scratch").iterdir())


def test_added_tokens_with_no_embeddings_get_a_warning(sixfold, adapter):
    folder = adapter()
    for count, warns in ((12, False), (13, True)):  # The base has 12 rows to spare.
        adapters.write_tokenizer(folder, count)
        assert ("save_embedding_layers" in run(sixfold, folder).stderr) == warns


def test_a_wrong_or_quantised_base_is_explained(sixfold, adapter, tiny, tiny_copy):
    message = sixfold.fails("run", adapter(), "hi", "--base", tiny("llama-options"))
    assert "[4, 96]" in message and "[4, 44]" in message and "--base" in message
    change_json((base := tiny_copy()) / "config.json", quantization_config={"quant_method": "bitsandbytes"})
    message = sixfold.fails("run", adapter(base=base), "hi")
    assert "bitsandbytes" in message and "--base" in message


def test_missing_files_are_explained(sixfold, adapter):
    folder = adapter()
    (folder / "adapter_model.safetensors").rename(folder / "adapter_model.bin")
    assert "pickle" in sixfold.fails("run", folder, "hi")
    (folder / "adapter_model.bin").unlink()
    assert "has no adapter_model.safetensors" in sixfold.fails("run", folder, "hi")
    (adapter() / "adapter_config.json").unlink()
    assert "no adapter_config.json" in sixfold.fails("run", folder, "hi")


def tune_with_numpy(folder, base, modules):
    """An adapter, and a checkpoint with its products added. `modules` has the adapter's name for each of the base's."""
    merged, rank, chance = shutil.copytree(base, folder / "merged"), 2, np.random.default_rng(1)
    weights, own = tensors.read(merged / "model.safetensors"), {}
    for name, spelling in modules.items():
        outputs, inputs = weights[f"{name}.weight"].shape
        a, b = (chance.normal(0, 0.5, shape).astype(np.float32) for shape in [(rank, inputs), (outputs, rank)])
        own |= {f"base_model.model.{spelling}.lora_A.weight": a, f"base_model.model.{spelling}.lora_B.weight": b}
        weights[f"{name}.weight"] = weights[f"{name}.weight"].astype(np.float32) + b @ a
    tensors.write(merged / "model.safetensors", weights)
    (adapter := folder / "adapter").mkdir()
    tensors.write(adapter / "adapter_model.safetensors", own)
    settings = {"peft_type": "LORA", "r": rank, "lora_alpha": rank, "base_model_name_or_path": str(base)}
    random_checkpoint.write_json(adapter / "adapter_config.json", settings)
    return adapter, merged


@pytest.fixture
def answer(sixfold):
    """A model's tokens about a picture."""
    Image.fromarray(pattern(40, 30)).save(sixfold.folder / "a.png")
    return lambda folder: tokens_of(run(sixfold, folder, "--image", "a.png", "--temp", 0, "--device", "reference"))


@pytest.mark.parametrize("model", ["gemma3-pictures", "lfm2-vl", "idefics3"])
def test_a_tower_is_merged_too(sixfold, tiny, answer, model):
    names = [name.removesuffix(".weight") for name in tensors.read(tiny(model) / "model.safetensors")]
    # As Transformers 5 names them.
    modules = {
        name: "model." + name.removeprefix("model.").replace("vision_tower.vision_model.", "vision_tower.")
        for name in names
        if "vision" in name and name.endswith("v_proj")
    }
    adapter, merged = tune_with_numpy(sixfold.folder, tiny(model), modules)
    assert answer(adapter) == answer(merged) != answer(tiny(model))


def test_the_head_beside_a_nested_language_model_is_merged(sixfold, tiny, answer):
    adapter, merged = tune_with_numpy(sixfold.folder, tiny("idefics3"), {"lm_head": "lm_head"})
    assert answer(adapter) == answer(merged) != answer(tiny("idefics3"))


def test_an_adapters_settings_for_pictures_win(sixfold, tiny, answer):
    value = "model.text_model.layers.0.self_attn.v_proj"
    adapter, merged = tune_with_numpy(sixfold.folder, tiny("idefics3"), {value: value})
    with_the_bases = answer(adapter)
    change_json(merged / "preprocessor_config.json", do_image_splitting=False)
    shutil.copy(merged / "preprocessor_config.json", adapter)
    shutil.copy(merged / "processor_config.json", adapter)
    assert answer(adapter) == answer(merged) != with_the_bases


def test_an_embedders_adapter_on_a_base_with_a_head(sixfold, tiny):
    def vector(folder):
        return np.array(sixfold.json("embed", folder, "Some text", "--device", "reference")["embeddings"])

    query = "layers.0.self_attn.v_proj"
    adapter, merged = tune_with_numpy(sixfold.folder, tiny("qwen3"), {f"model.{query}": query})
    for folder in (adapter, merged):
        shutil.copy(tiny("qwen3-embedding") / "modules.json", folder)
        shutil.copytree(tiny("qwen3-embedding") / "1_Pooling", folder / "1_Pooling")
    assert np.allclose(vector(adapter), vector(merged), atol=1e-5)
