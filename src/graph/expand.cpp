#include "graph/expand.h"

#include "graph/forms.h"
#include "graph/passes.h"
#include "graph/shape_rules.h"

namespace sixfold {
namespace {

// A value of the whole graph, in each of the arrangements that its readers have asked for so far.
struct Expanded {
  std::optional<Value> plain;    // Its own shape, or for rows of heads [rows, heads * d].
  std::optional<Value> stacked;  // [heads, rows, d]
  std::vector<Value> heads;      // [rows, d] each
};

class Expansion {
 public:
  Expansion(const Graph& graph, const Weights& weights, const StaticShape& shape)
      : graph_(graph), weights_(weights), shape_(shape), values_(graph.size()) {}

  Graph run() {
    for (NodeId id = 0; id < graph_.size(); ++id) expand_node(id);
    for (const Output& output : graph_.outputs()) builder_.output(output.name, whole(output.node));
    return remove_dead_nodes(builder_.graph());
  }

 private:
  void expand_node(NodeId id) {
    const Node& node = graph_[id];
    const bool has_named_axis = !node.shape[0].is_fixed();
    std::optional<Value>& result = values_[id].plain;
    if (node.op == Op::rope_table) return;  // The host fills it.
    if (node.op == Op::rope) {
      for_each_head(id, [&](Value x) { return rope_form(x, graph_[node.inputs[1]].name); });
    } else if (node.op == Op::rms_norm && has_named_axis && node.shape.size() == 3) {
      for_each_head(id, [&](Value x) { return rms_norm_form(x, whole(node.inputs[1]), node.attributes); });
    } else if (node.op == Op::attention) {
      values_[id].heads = attend(node);
    } else if (node.op == Op::causal_conv) {
      result = causal_conv_form(state_of(graph_, node), shape_, whole(node.inputs[0]),
                                weights_.floats(graph_[node.inputs[1]].name));
      if (node.inputs.size() > 2) result = *result + whole(node.inputs[2]);
    } else if (node.op == Op::silu) {
      result = silu_form(whole(node.inputs[0]));
    } else if (node.op == Op::wanted_rows) {
      result = flat(node.inputs[0]);
      if (!shape_.all_wanted) result = gather(*result, builder_.indices(std::string(port::last_row), 1));
    } else if (node.op == Op::reshape && has_named_axis) {
      result = flat(node.inputs[0]);  // Its readers arrange it as they need.
    } else {
      Node copy = node;
      for (NodeId& input : copy.inputs) input = whole(input).id;
      if (copy.attributes.find("shape") != nullptr)
        copy.attributes.set("shape", shape_to_json(fixed_shape(id)));
      result = builder_.add(std::move(copy));
    }
  }

  std::vector<Value> attend(const Node& node) {
    const NodeId q = node.inputs[0], k = node.inputs[1], v = node.inputs[2];
    builder_.output(cat(node.name, port::new_keys), stacked(k));
    builder_.output(cat(node.name, port::new_values), stacked(v));
    const std::vector<Value>&queries = heads(q), &keys = heads(k), &values = heads(v);
    return attention_form(state_of(graph_, node), shape_, queries, keys, values,
                          static_cast<float>(node.number("scale")));
  }

  // With one row, an op takes all the heads at once. With many, that would spill.
  void for_each_head(NodeId id, const std::function<Value(Value)>& apply) {
    const NodeId x = graph_[id].inputs[0];
    if (shape_.rows == 1) {
      values_[id].stacked = apply(stacked(x));
    } else {
      for (const Value head : heads(x)) values_[id].heads.push_back(apply(head));
    }
  }

  Shape fixed_shape(NodeId id) const {
    Shape shape = graph_[id].shape;
    if (!shape[0].is_fixed()) shape[0] = shape[0] == tokens_axis ? shape_.rows : shape_.wanted();
    return shape;
  }

  Value whole(NodeId id) { return reshape(plain(id), fixed_shape(id)); }

  Value flat(NodeId id) {
    const Shape shape = fixed_shape(id);
    return reshape(plain(id), {shape[0], row_size(shape)});
  }

  Value plain(NodeId id) {
    Expanded& value = values_[id];
    ensure(value.plain || value.stacked || !value.heads.empty(), "only rope may read a rope_table");
    if (!value.plain) value.plain = concat(heads(id), -1);
    return *value.plain;
  }

  Value stacked(NodeId id) {
    Expanded& value = values_[id];
    if (value.stacked) return *value.stacked;
    const Shape shape = fixed_shape(id);
    if (shape_.rows == 1) {
      value.stacked = reshape(plain(id), {shape[1], 1, shape[2]});
    } else {
      std::vector<Value> parts;
      for (const Value head : heads(id)) parts.push_back(reshape(head, {1, shape[0], shape[2]}));
      value.stacked = concat(parts, 0);
    }
    return *value.stacked;
  }

  const std::vector<Value>& heads(NodeId id) {
    Expanded& value = values_[id];
    const int64_t count = graph_[id].shape[1].size, width = graph_[id].shape[2].size;
    for (int64_t head = std::ssize(value.heads); head < count; ++head)
      value.heads.push_back(value.stacked ? head_of(*value.stacked, head)
                                          : slice(flat(id), -1, head * width, width));
    return value.heads;
  }

  const Graph& graph_;
  const Weights& weights_;
  StaticShape shape_;
  Builder builder_;
  std::vector<Expanded> values_;
};

}  // namespace

Graph expand(const Graph& graph, const Weights& weights, const StaticShape& shape) {
  return Expansion(graph, weights, shape).run();
}

}  // namespace sixfold
