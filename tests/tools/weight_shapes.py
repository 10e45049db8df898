"""The weights that each family's checkpoints hold, and how random ones are spread."""

from typing import NamedTuple


class Shapes(dict):
    """Maps each weight's name to its shape, mean and standard deviation, and perhaps to some set values by index."""

    def linear(self, name, rows, columns, bias=False, gain=1.0):
        self[f"{name}.weight"] = ((rows, columns), 0.0, gain / columns**0.5)
        if bias:
            self[f"{name}.bias"] = ((rows,), 0.0, 0.3)

    def norm(self, name, size, mean=1.0):
        self[f"{name}.weight"] = ((size,), mean, 0.3)

    def layer_norm(self, name, size, parts=("weight", "bias")):
        self[f"{name}.{parts[0]}"], self[f"{name}.{parts[1]}"] = ((size,), 1.0, 0.3), ((size,), 0.0, 0.3)

    def attention(self, name, config, output="o_proj", bias=False, output_bias=None):
        hidden, heads = config["hidden_size"], config["num_attention_heads"]
        size = config.get("head_dim", hidden // heads)
        kv_size = size * config.get("num_key_value_heads", heads)
        self.linear(f"{name}.q_proj", heads * size, hidden, bias, gain=2.0)
        self.linear(f"{name}.k_proj", kv_size, hidden, bias)
        self.linear(f"{name}.v_proj", kv_size, hidden, bias)
        self.linear(f"{name}.{output}", hidden, heads * size, bias if output_bias is None else output_bias)

    def mlp(self, names, hidden, width, bias=False):
        gate, up, down = names
        self.linear(gate, width, hidden, bias)
        self.linear(up, width, hidden, bias)
        self.linear(down, hidden, width, bias)


def norms_and_mlp(shapes, layer, config, mean=1.0):
    hidden = config["hidden_size"]
    shapes.norm(f"{layer}.input_layernorm", hidden, mean)
    shapes.norm(f"{layer}.post_attention_layernorm", hidden, mean)
    names = [f"{layer}.mlp.{name}_proj" for name in ("gate", "up", "down")]
    shapes.mlp(names, hidden, config["intermediate_size"], config.get("mlp_bias"))


def head_norms(shapes, layer, config, mean):
    shapes.norm(f"{layer}.self_attn.q_norm", config["head_dim"], mean + 1)
    shapes.norm(f"{layer}.self_attn.k_norm", config["head_dim"], mean)


def llama_layer(shapes, layer, config, _index):
    norms_and_mlp(shapes, layer, config)
    shapes.attention(f"{layer}.self_attn", config, bias=config.get("attention_bias"))


def qwen2_layer(shapes, layer, config, index):
    norms_and_mlp(shapes, layer, config)
    shapes.attention(f"{layer}.self_attn", config, bias=True, output_bias=False)
    size = config["hidden_size"] // config["num_attention_heads"]
    for name, values in config.get("slowest_biases", {}).items() if index == 0 else ():
        shapes[f"{layer}.self_attn.{name}.bias"] += (dict(zip((size // 2 - 1, size - 1), values, strict=True)),)


def qwen3_layer(shapes, layer, config, index):
    llama_layer(shapes, layer, config, index)
    head_norms(shapes, layer, config, mean=1.0)


def olmo2_layer(shapes, layer, config, _index):
    hidden = config["hidden_size"]
    norms_and_mlp(shapes, layer, config)
    shapes[f"{layer}.post_feedforward_layernorm.weight"] = shapes.pop(f"{layer}.input_layernorm.weight")
    shapes.attention(f"{layer}.self_attn", config)
    shapes.norm(f"{layer}.self_attn.q_norm", hidden, mean=2.0)
    shapes.norm(f"{layer}.self_attn.k_norm", hidden // config["num_attention_heads"] * config["num_key_value_heads"])


def phi3_layer(shapes, layer, config, _index):
    hidden, width = config["hidden_size"], config["intermediate_size"]
    kv_size = hidden // config["num_attention_heads"] * config["num_key_value_heads"]
    shapes.norm(f"{layer}.input_layernorm", hidden)
    shapes.norm(f"{layer}.post_attention_layernorm", hidden)
    shapes.linear(f"{layer}.self_attn.qkv_proj", hidden + 2 * kv_size, hidden, gain=1.25)
    shapes.linear(f"{layer}.self_attn.o_proj", hidden, hidden)
    shapes.linear(f"{layer}.mlp.gate_up_proj", 2 * width, hidden)
    shapes.linear(f"{layer}.mlp.down_proj", hidden, width)


def gemma3_layer(shapes, layer, config, _index):
    hidden, gain = config["hidden_size"], config.get("post_norm_gain", 1.0)
    norms_and_mlp(shapes, layer, config, mean=0.0)
    shapes.norm(f"{layer}.pre_feedforward_layernorm", hidden, mean=0.0)
    for block in ("attention", "feedforward"):
        shapes[f"{layer}.post_{block}_layernorm.weight"] = ((hidden,), gain - 1, 0.3 * gain)
    shapes.attention(f"{layer}.self_attn", config)
    head_norms(shapes, layer, config, mean=0.0)


def qwen3_5_layer(shapes, layer, config, index):
    hidden, types = config["hidden_size"], config.get("layer_types")
    norms_and_mlp(shapes, layer, config, mean=0.0)
    if types[index] == "full_attention" if types else (index + 1) % config["full_attention_interval"] == 0:
        shapes.attention(f"{layer}.self_attn", config)
        shapes.linear(f"{layer}.self_attn.q_proj", 2 * config["num_attention_heads"] * config["head_dim"], hidden)
        head_norms(shapes, layer, config, mean=0.0)
        return
    name, heads = f"{layer}.linear_attn", config["linear_num_value_heads"]
    values = heads * config["linear_value_head_dim"]
    channels = 2 * config["linear_num_key_heads"] * config["linear_key_head_dim"] + values
    for part, rows in {"qkv": channels, "z": values, "a": heads, "b": heads}.items():
        shapes.linear(f"{name}.in_proj_{part}", rows, hidden)
    shapes.linear(f"{name}.out_proj", hidden, values)
    shapes.norm(f"{name}.norm", config["linear_value_head_dim"])
    shapes[f"{name}.conv1d.weight"] = ((channels, 1, config["linear_conv_kernel_dim"]), 0.0, 0.5)
    # The heads forget in about 3 to 300 tokens.
    shapes[f"{name}.A_log"] = ((heads,), -2.5, 1.0)
    shapes[f"{name}.dt_bias"] = ((heads,), -1.0, 0.5)


def lfm2_layer(shapes, layer, config, index):
    hidden, bias = config["hidden_size"], config.get("conv_bias")
    shapes.norm(f"{layer}.operator_norm", hidden)
    shapes.norm(f"{layer}.ffn_norm", hidden)
    types = config.get("layer_types")
    if types[index] == "full_attention" if types else index in config["full_attn_idxs"]:
        shapes.attention(f"{layer}.self_attn", config, "out_proj")
        shapes.norm(f"{layer}.self_attn.q_layernorm", hidden // config["num_attention_heads"], mean=2.0)
        shapes.norm(f"{layer}.self_attn.k_layernorm", hidden // config["num_attention_heads"])
    else:
        shapes.linear(f"{layer}.conv.in_proj", 3 * hidden, hidden, bias)
        shapes.linear(f"{layer}.conv.out_proj", hidden, hidden, bias)
        shapes[f"{layer}.conv.conv.weight"] = ((hidden, 1, config["conv_L_cache"]), 0.0, 0.4)
        if bias:
            shapes[f"{layer}.conv.conv.bias"] = ((hidden,), 0.0, 0.3)
    width = config.get("intermediate_size")
    if config["block_auto_adjust_ff_dim"]:
        multiple = config["block_multiple_of"]
        width = -(-(2 * config["block_ff_dim"] // 3) // multiple) * multiple
    shapes.mlp([f"{layer}.feed_forward.{name}" for name in ("w1", "w3", "w2")], hidden, width)


class Layout(NamedTuple):
    add_layer: object
    final_norm: str = "norm"
    norm_mean: float = 1.0
    prefix: str = "model"
    other_weights: tuple[str, ...] = ()  # A sample of those that text does not need.


LAYOUTS = {
    "llama": Layout(llama_layer),
    "smollm3": Layout(llama_layer),
    "lfm2": Layout(lfm2_layer, "embedding_norm"),
    "qwen2": Layout(qwen2_layer),
    "qwen3": Layout(qwen3_layer),
    "olmo2": Layout(olmo2_layer),
    "phi3": Layout(phi3_layer),
    "gemma3_text": Layout(gemma3_layer, norm_mean=0.0),
    "gemma3": Layout(gemma3_layer, "norm", 0.0, "language_model.model", ("multi_modal_projector.mm_soft_emb_norm",)),
    "qwen3_5_text": Layout(qwen3_5_layer, norm_mean=0.0),
    "qwen3_5": Layout(qwen3_5_layer, "norm", 0.0, "model.language_model", ("model.visual.merger.norm", "mtp.norm")),
}


def weight_shapes(whole_config):
    layout, config = LAYOUTS[whole_config["model_type"]], whole_config.get("text_config", whole_config)
    shapes = Shapes()
    # Gemma scales its embeddings up, and they would drown its layers.
    gain = 0.5 if layout.add_layer is gemma3_layer else 2.0
    shapes.linear(f"{layout.prefix}.embed_tokens", config["vocab_size"], config["hidden_size"], gain=gain)
    for index in range(config["num_hidden_layers"]):
        layout.add_layer(shapes, f"{layout.prefix}.layers.{index}", config, index)
    shapes.norm(f"{layout.prefix}.{layout.final_norm}", config["hidden_size"], layout.norm_mean)
    if not config.get("tie_word_embeddings", True):
        shapes.linear("lm_head", config["vocab_size"], config["hidden_size"], gain=2.0)
    for name in layout.other_weights:
        shapes.norm(name, 8)
    return shapes
