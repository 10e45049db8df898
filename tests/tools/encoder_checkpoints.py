"""Writes embedding models and rerankers with random weights, as sentence-transformers saves them.

encoder_checkpoints.py FOLDER MODEL
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

from model_configs import CONFIGS, SMALL, family
from random_checkpoint import random_bf16, write_byte_tokenizer, write_json, write_safetensors
from weight_shapes import Shapes, weight_shapes

BERT = {
    "vocab_size": 272,
    "hidden_size": 48,
    "intermediate_size": 80,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 200,
    "pad_token_id": 0,
}
ROBERTA = BERT | {"pad_token_id": 2, "type_vocab_size": 1, "layer_norm_eps": 0.05}
ONE_LABEL = {"id2label": {"0": "LABEL_0"}}
IDENTITY = "torch.nn.modules.linear.Identity"
PROMPTS = {"query": "Q: ", "document": "title: none | "}


def pooling(*modes, **settings):
    every = ("cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken")
    return "Pooling", {f"pooling_mode_{mode}": not modes or mode in modes for mode in every} | settings


def dense(inputs, outputs, **settings):
    return "Dense", {"in_features": inputs, "out_features": outputs} | settings


NORMALIZE = ("Normalize", {})


class Encoder(NamedTuple):
    config: dict
    modules: tuple = ()
    length: int = 60
    settings: dict | None = None
    prefix: str = ""
    lower_case: bool = False


ENCODERS = {
    "bert": Encoder(family("bert", "BertModel") | BERT, (pooling("mean_tokens"), NORMALIZE), lower_case=True),
    # Every pooling and module, a prompt that is left out of them, and the first BERTs' names.
    "bert-modules": Encoder(
        family("bert", "BertForMaskedLM") | BERT | {"hidden_act": "gelu_new"},
        (pooling(include_prompt=False), dense(6 * 48, 40), ("LayerNorm", {"dimension": 40})),
        settings={"prompts": PROMPTS, "default_prompt_name": "document", "truncate_dim": 36},
        prefix="bert.",
    ),
    "xlm-roberta": Encoder(family("xlm-roberta", "XLMRobertaModel") | ROBERTA, (("Pooling", {"pooling_mode": "cls"}),)),
    # Long enough for the last bucket of distances.
    "mpnet": Encoder(family("mpnet", "MPNetForMaskedLM") | BERT | {"pad_token_id": 1}, (pooling("mean_tokens"),), 160),
    "embeddinggemma": Encoder(
        CONFIGS["gemma3"] | {"architectures": ["Gemma3TextModel"], "use_bidirectional_attention": True},
        (
            pooling("mean_tokens"),
            dense(64, 96, bias=False, activation_function=IDENTITY),
            dense(96, 64, bias=False, activation_function=IDENTITY),
            NORMALIZE,
        ),
        settings={"prompts": PROMPTS},
    ),
    "qwen3-embedding": Encoder(CONFIGS["qwen3"], (pooling("lasttoken"), NORMALIZE), settings={"prompts": PROMPTS}),
}
RERANKERS = {
    "bert-reranker": Encoder(
        family("bert", "BertForSequenceClassification")
        | BERT
        | ONE_LABEL
        | {"sbert_ce_default_activation_function": IDENTITY},
        prefix="bert.",
    ),
    "xlm-roberta-reranker": Encoder(
        family("xlm-roberta", "XLMRobertaForSequenceClassification") | ROBERTA | ONE_LABEL, prefix="roberta."
    ),
}
# For the cost model.
PUBLISHED = {
    "minilm-l6": Encoder(
        family("bert", "BertModel")
        | BERT
        | {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6, "num_attention_heads": 12}
        | {"max_position_embeddings": 512},
        (pooling("mean_tokens"), NORMALIZE),
        256,
    ),
    "qwen3-embedding-0.6b": Encoder(CONFIGS["qwen3-0.6b"], (pooling("lasttoken"), NORMALIZE), 32768),
    "embeddinggemma-300m": Encoder(
        family("gemma3_text", "Gemma3TextModel")
        | SMALL
        | {"hidden_size": 768, "intermediate_size": 1152, "num_hidden_layers": 24, "vocab_size": 262144}
        | {"num_attention_heads": 3, "num_key_value_heads": 1, "head_dim": 256, "sliding_window": 512}
        | {"max_position_embeddings": 2048, "use_bidirectional_attention": True},
        (
            pooling("mean_tokens"),
            dense(768, 3072, bias=False, activation_function=IDENTITY),
            dense(3072, 768, bias=False, activation_function=IDENTITY),
            NORMALIZE,
        ),
        2048,
    ),
}


def bert_shapes(config, prefix):
    shapes, hidden, is_mpnet = Shapes(), config["hidden_size"], config["model_type"] == "mpnet"
    norm_parts = ("gamma", "beta") if config["architectures"] == ["BertForMaskedLM"] else ("weight", "bias")
    tables = {"word": config["vocab_size"], "position": config["max_position_embeddings"]}
    for name, rows in (tables if is_mpnet else tables | {"token_type": config.get("type_vocab_size", 2)}).items():
        shapes.linear(f"{prefix}embeddings.{name}_embeddings", rows, hidden, gain=2.0)
    shapes.layer_norm(f"{prefix}embeddings.LayerNorm", hidden, norm_parts)
    names = (
        ("attn.q", "attn.k", "attn.v", "attn.o")
        if is_mpnet
        else ("self.query", "self.key", "self.value", "output.dense")
    )
    for index in range(config["num_hidden_layers"]):
        layer = f"{prefix}encoder.layer.{index}"
        for name in names:
            shapes.linear(f"{layer}.attention.{name}", hidden, hidden, bias=True, gain=2.0 if name == names[0] else 1.0)
        shapes.layer_norm(f"{layer}.attention.{'' if is_mpnet else 'output.'}LayerNorm", hidden, norm_parts)
        shapes.linear(f"{layer}.intermediate.dense", config["intermediate_size"], hidden, bias=True)
        shapes.linear(f"{layer}.output.dense", hidden, config["intermediate_size"], bias=True)
        shapes.layer_norm(f"{layer}.output.LayerNorm", hidden, norm_parts)
    if is_mpnet:
        shapes["encoder.relative_attention_bias.weight"] = ((32, config["num_attention_heads"]), 0.0, 2.0)
    head = (
        ("classifier.dense", "classifier.out_proj") if prefix == "roberta." else (f"{prefix}pooler.dense", "classifier")
    )
    shapes.linear(head[0], hidden, hidden, bias=True)
    if "id2label" in config:
        shapes.linear(head[1], 1, hidden, bias=True, gain=3.0)
    return shapes


def write_weights(folder, shapes):
    tensors = {name: ("BF16", spread[0], random_bf16(name, *spread)) for name, spread in shapes.items()}
    write_safetensors(folder / "model.safetensors", tensors)


def write_tokenizer(folder, model):
    """The tokenizer of bytes, with a token after each text too."""
    write_byte_tokenizer(folder)
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    frame = tokenizer["post_processor"]
    frame["special_tokens"]["<|im_end|>"] = {"id": "<|im_end|>", "ids": [3], "tokens": ["<|im_end|>"]}
    frame["single"].append({"SpecialToken": {"id": "<|im_end|>", "type_id": 0}})
    second = [{"Sequence": {"id": "B", "type_id": 1}}, {"SpecialToken": {"id": "<|im_end|>", "type_id": 1}}]
    frame["pair"] = frame["single"] + second
    write_json(folder / "tokenizer.json", tokenizer)
    inputs = ["input_ids", "attention_mask"] + ["token_type_ids"] * (model.config["model_type"] == "bert")
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "model_input_names": inputs}
    settings |= {"pad_token": "<|pad|>", "eos_token": "<|im_end|>"}
    write_json(
        folder / "tokenizer_config.json", settings | {"model_max_length": 190 if model.modules else model.length}
    )


def write_modules(folder, model):
    listed = [{"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.Transformer"}]
    for index, (kind, config) in enumerate(model.modules, 1):
        path, shapes = folder / f"{index}_{kind}", Shapes()
        listed.append(
            {"idx": index, "name": str(index), "path": path.name, "type": f"sentence_transformers.models.{kind}"}
        )
        if not config:
            continue
        path.mkdir()
        width = {"word_embedding_dimension": model.config["hidden_size"]} if kind == "Pooling" else {}
        write_json(path / "config.json", width | config)
        if kind == "Dense":
            shapes.linear("linear", config["out_features"], config["in_features"], config.get("bias", True), gain=0.4)
        if kind == "LayerNorm":
            shapes.layer_norm("norm", config["dimension"])
        if shapes:
            write_weights(path, shapes)
    write_json(folder / "modules.json", listed)
    write_json(
        folder / "sentence_bert_config.json", {"max_seq_length": model.length, "do_lower_case": model.lower_case}
    )
    if model.settings:
        write_json(folder / "config_sentence_transformers.json", model.settings)


def write_encoder(folder, name):
    model = (ENCODERS | RERANKERS | PUBLISHED)[name]
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / "config.json", model.config)
    write_tokenizer(folder, model)
    if model.config["model_type"] in ("gemma3_text", "qwen3"):
        shapes = {key.removeprefix("model."): spread for key, spread in weight_shapes(model.config).items()}
        shapes.pop("lm_head.weight", None)
    else:
        shapes = bert_shapes(model.config, model.prefix)
    write_weights(folder, shapes)
    if model.modules:
        write_modules(folder, model)
    return folder


if __name__ == "__main__":
    write_encoder(Path(sys.argv[1]), sys.argv[2])
