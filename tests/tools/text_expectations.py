"""Writes tests/data/text: what Transformers gives for tokenizers, chat templates, sampling and generation.

    text_expectations.py        (needs torch and transformers; last run with Transformers 5.17)

Tokenizers are loaded with PreTrainedTokenizerFast, which takes tokenizer.json as it is written.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from random_checkpoint import write_checkpoint

OUTPUT = Path(__file__).resolve().parents[1] / "data/text"
CORPUS = ["the cat sat on the mat, and the other cat ate 12 rats.\n\n1. naïve café 日本語 日本 🙂🙂"] * 4
TEXTS = [
    "",
    "the cat",
    " the  cat \n\n1. ate 1234 rats\r\n\t",
    "naïve café 日本語 Ελληνικά 🙂👩‍👩‍👧 \ufffd",
    "<s>the</s> cat <tool> sat <mask> on<extra>the <pad> mat",
    "a\0b",
]
NAMES = {"bos_token": "<s>", "eos_token": "</s>"}
MESSAGES = [
    {"role": "system", "content": " Be brief. "},
    {"role": "user", "content": "Is 1 < 2 & 'é' a \"letter\"? {{ not_a_tag }}"},
    {"role": "assistant", "content": "<think>hm</think>\n\nYes."},
    {"role": "user", "content": "日本 🙂"},
]
SCHEMA = {"z": 1, "a": [1.0, 2.5e-7, 1e16, -3, True, None], "empty": [{}, []], "é": "<\n\x7f\x01🙂>"}
TOOLS = [{"type": "function", "function": {"name": "find", "parameters": SCHEMA}}]
TEMPLATES = {
    "white space": "  {% for m in messages %}\n    {% if m.role %}\n {{ m.content }}\n  {%+ endif %}\n"
    "{% endfor %}\n.\n",
    "line ends": "{% for m in messages %}\r\n{{ m.role }}\r\n{% endfor %}\r\n",
    "variables": "{{ bos_token }}{{ eos_token }}{{ pad_token }}{{ add_generation_prompt }}{{ documents }}"
    "{{ enable_thinking }}{{ tools is none }}{{ tools is iterable }}{{ nothing is defined }}",
    "methods": "{% for m in messages %}{{ m.content.split('</think>')[-1].lstrip('\\n').strip().upper() }}"
    "{{ m.get('name', 'x') }}{{ m.role.startswith(('s', 'a')) }}{{ m.keys() | list }}{% endfor %}",
    "loop controls": "{% set ns = namespace(n=0) %}{% for m in messages[::-1] %}{% if loop.first %}{% continue %}"
    "{% elif m.role == 'system' %}{% break %}{% endif %}{% set ns.n = ns.n + 1 %}{% endfor %}{{ ns.n }}",
    "tojson": "{{ tools | tojson }}{{ tools | tojson(indent=2) }}{{ tools | tojson(ensure_ascii=True) }}"
    "{{ tools | tojson(separators=(',', ':'), sort_keys=true) }}{{ tools | tojson(indent='\\t') }}"
    "{{ messages[1] | tojson(indent=0) }}{{ {1: 2} | tojson }}",
    "printing": "{{ messages[:2] }}{{ [1, 2.0, none, true] }}{{ 7 // 2 }}{{ 7 / 2 }}{{ messages[3] | string }}",
    "sequences": "{{ 'a' is sequence }}{{ messages[0] is sequence }}{{ 1 is sequence }}{{ 'a' is iterable }}",
    "generation": "{% for m in messages %}\n  {%- generation -%}\n {{ m.role }}\n  {% endgeneration %}\n{% endfor %}",
}
SAMPLINGS: list[dict[str, float]] = [
    {},
    {"temperature": 0.4},
    {"top_k": 1},
    {"top_k": 3},  # The third and fourth logits tie.
    {"top_k": 20, "temperature": 1.7},
    {"top_k": 1000},
    {"top_p": 0.0},
    {"top_p": 0.75},
    {"top_p": 0.97, "temperature": 2.0},
    {"min_p": 0.05},
    {"min_p": 1.0},
    {"repetition_penalty": 1.8},
    {"repetition_penalty": 1.3, "temperature": 1.5, "top_k": 30, "top_p": 0.8, "min_p": 0.15},
]


def byte_level() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    )
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=300, initial_alphabet=alphabet, special_tokens=["<s>", "</s>"])
    tokenizer.train_from_iterator(CORPUS, trainer)
    tokenizer.enable_truncation(4)
    tokenizer.enable_padding(length=30)
    return tokenizer


def sentencepiece() -> Tokenizer:
    """Llama 2's kind, with a token for each byte."""
    tokenizer = Tokenizer(models.BPE(byte_fallback=True))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    specials = ["<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    tokenizer.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=305, special_tokens=specials))
    stored = json.loads(tokenizer.to_str())
    tokenizer = Tokenizer.from_str(json.dumps(stored | {"added_tokens": stored["added_tokens"][:2]}))
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    tokenizer.decoder = decoders.Sequence(steps)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return tokenizer


def metaspace() -> Tokenizer:
    pieces = ["<s>", "</s>", "<unk>", "▁the", "▁cat", "at", "▁", *sorted(set(CORPUS[0]) - {" "})]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    return tokenizer


def load(files: dict[str, Any]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        for name, contents in files.items():
            Path(folder, name).write_text(json.dumps(contents))
        return transformers.PreTrainedTokenizerFast.from_pretrained(folder)


def tokenizer_case(name: str, base: Tokenizer, config: dict[str, Any], **other_files: Any) -> dict[str, Any]:
    files = {"tokenizer.json": json.loads(base.to_str()), "tokenizer_config.json": config}
    files |= {f"{stem}.json": contents for stem, contents in other_files.items()}
    tokenizer = load(files)
    texts = []
    for text in TEXTS:
        bare = tokenizer(text, add_special_tokens=False).input_ids
        shown, hidden = (tokenizer.decode(bare, skip_special_tokens=skip) for skip in (False, True))
        texts.append(
            {"text": text, "framed": tokenizer(text).input_ids, "bare": bare, "shown": shown, "hidden": hidden}
        )
    case = {"name": name, "files": files, "eos": tokenizer.eos_token_id, "texts": texts}
    if name == "byte level":
        noise = torch.randint(len(tokenizer), (400,), generator=torch.Generator().manual_seed(1)).tolist()
        case["noise"] = {"tokens": noise, "text": tokenizer.decode(noise, skip_special_tokens=True)}
    return case


def tokenizer_cases() -> list[dict[str, Any]]:
    added = {"1001": {"content": "<mask>", "special": True, "lstrip": True}, "1000": {"content": "<tool>"}}
    additions = {"added_tokens_decoder": added, "pad_token": "<pad>", "additional_special_tokens": ["<extra>"]}
    old_names = {"eos_token": {"content": "<pad>", "rstrip": True, "normalized": False}}
    return [
        tokenizer_case("byte level", byte_level(), NAMES | additions | {"add_bos_token": True}),
        tokenizer_case("sentencepiece", sentencepiece(), NAMES),
        tokenizer_case("metaspace", metaspace(), NAMES, special_tokens_map=old_names),
        tokenizer_case("split special tokens", metaspace(), NAMES | {"split_special_tokens": True}),
    ]


def template_cases() -> list[dict[str, Any]]:
    tokenizer = load({"tokenizer.json": json.loads(metaspace().to_str()), "tokenizer_config.json": NAMES})
    cases = []
    for name, source in TEMPLATES.items():
        for tools, arguments, prompt in [(TOOLS, {"enable_thinking": False}, True), (None, {}, False)]:
            text = tokenizer.apply_chat_template(
                MESSAGES, tools, chat_template=source, add_generation_prompt=prompt, tokenize=False, **arguments
            )
            chat = {"messages": MESSAGES, "tools": tools, "chat_template_kwargs": arguments}
            config = NAMES | {"chat_template": source}
            cases.append(
                {"name": name, "config": config, "chat": chat | {"add_generation_prompt": prompt}, "text": text}
            )
    return cases


def sampling_cases(model: Any) -> list[dict[str, Any]]:
    logits = (torch.randperm(150, generator=torch.Generator().manual_seed(2)) - 100) / 8
    order = logits.argsort(descending=True)
    logits[order[3]] = logits[order[2]]
    prompt = order[[0, 0, 5, 120]]
    cases = []
    for settings in SAMPLINGS:
        config = transformers.GenerationConfig(do_sample=True, **settings)
        model._prepare_special_tokens(config, device="cpu")
        steps = model._get_logits_processor(config, len(prompt), device="cpu")
        chances = steps(prompt[None], logits[None].clone())[0].softmax(-1).tolist()
        rounded = [float(f"{chance:.6g}") for chance in chances]
        cases.append({"settings": settings, "logits": logits.tolist(), "prompt": prompt.tolist(), "chances": rounded})
    return cases


def generation_cases(name: str, model: Any, folder: Path) -> list[dict[str, Any]]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    no_token = list(range(len(tokenizer), model.config.vocab_size))
    chat = [{"role": "user", "content": "Hello"}]
    prompts = {"raw": tokenizer("Hello"), "chat": tokenizer.apply_chat_template(chat, add_generation_prompt=True)}
    cases = []
    for (kind, prompt), penalty in zip(prompts.items(), (1.0, 1.5), strict=True):
        ids = torch.tensor([prompt["input_ids"]])
        output = model.generate(ids, max_new_tokens=24, repetition_penalty=penalty, suppress_tokens=no_token)
        tokens = output[0, ids.shape[1] :].tolist()
        text = tokenizer.decode(tokens, skip_special_tokens=True)
        case = {"model": name, "kind": kind, "repetition_penalty": penalty, "prompt_tokens": ids.shape[1]}
        cases.append(case | {"tokens": tokens, "text": text})
    return cases


def write(name: str, cases: list[dict[str, Any]]) -> None:
    lines = ",\n".join(json.dumps(case, ensure_ascii=False, separators=(",", ":")) for case in cases)
    (OUTPUT / f"{name}.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")


def main() -> None:
    write("tokenizers", tokenizer_cases())
    write("templates", template_cases())
    generations = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("llama", "lfm2"):
            folder = write_checkpoint(Path(scratch, name), name)
            model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
            generations += generation_cases(name, model, folder)
    write("generations", generations)
    write("sampling", sampling_cases(model))


if __name__ == "__main__":
    main()
