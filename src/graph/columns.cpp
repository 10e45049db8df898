#include "graph/columns.h"

#include <algorithm>

#include "graph/builder.h"
#include "graph/passes.h"

namespace sixfold {
namespace {

bool is_elementwise(Op op) { return op == Op::gelu || op == Op::sigmoid || op == Op::multiply; }

class ColumnCut {
 public:
  ColumnCut(const Graph& source, int64_t width)
      : source_(source),
        width_(width),
        is_read_whole_(source.size()),
        readers_(source.size()),
        wholes_(source.size()) {
    for (const Output& output : source.outputs()) is_read_whole_[output.node] = true;
    for (NodeId id = source.size() - 1; id >= 0; --id)
      for (const NodeId input : source[id].inputs) {
        ++readers_[input];
        if (!reads_in_parts(id, input)) is_read_whole_[input] = true;
      }
  }

  Graph run() {
    for (NodeId id = 0; id < source_.size(); ++id)
      if (!is_made_in_parts(id)) wholes_[id] = make_whole(source_[id]);
    for (const Output& output : source_.outputs()) builder_.output(output.name, wholes_[output.node]);
    return remove_dead_nodes(builder_.graph());
  }

 private:
  static bool takes_columns(const Node& node) {
    return node.op == Op::slice && node.shape.size() == 2 && node.integer("axis") == 1;
  }

  // Other inputs are whole already, so cutting them pays only where the matrix itself is too large.
  bool takes_inputs_in_parts(const Node& node) const {
    if (node.op != Op::linear) return false;
    const Node& x = source_[node.inputs[0]];
    return x.shape[1].size > (is_elementwise(x.op) ? width_ : 8 * width_);
  }

  bool reads_in_parts(NodeId reader, NodeId input) const {
    const Node& node = source_[reader];
    if (node.op == Op::linear) return takes_inputs_in_parts(node) && input == node.inputs[0];
    return takes_columns(node) || (is_made_in_parts(reader) && source_[input].shape == node.shape);
  }

  bool is_made_in_parts(NodeId id) const {
    const Node& node = source_[id];
    return !is_read_whole_[id] && node.shape.size() == 2 &&
           (is_elementwise(node.op) || (node.op == Op::linear && !takes_inputs_in_parts(node))) &&
           std::ranges::all_of(
               node.inputs, [&](NodeId input) { return node.op == Op::linear || can_follow(node, input); });
  }

  // Whether an input of an elementwise op has the same columns, or one number for all of them.
  bool can_follow(const Node& node, NodeId input) const {
    return source_[input].shape == node.shape || source_[input].shape == Shape{1};
  }

  Value make_whole(Node node) {
    if (takes_columns(node)) return columns(node.inputs[0], node.integer("start"), node.integer("size"));
    if (takes_inputs_in_parts(node)) return sum_of_shares(node, std::nullopt);
    if (node.op == Op::add && source_[node.inputs[0]].shape == source_[node.inputs[1]].shape &&
        takes_inputs_in_parts(source_[node.inputs[1]]) && readers_[node.inputs[1]] == 1)
      return sum_of_shares(source_[node.inputs[1]], wholes_[node.inputs[0]]);
    for (NodeId& input : node.inputs) input = wholes_[input].id;
    return builder_.add_renaming(std::move(node));
  }

  Value sum_of_shares(const Node& linear, std::optional<Value> sum) {
    const int64_t inputs = source_[linear.inputs[0]].shape[1].size;
    for (int64_t first = 0; first < inputs; first += width_) {
      const WeightBlock block{0, linear.shape[1].size, first, std::min(width_, inputs - first)};
      const Value share = block_of(linear, columns(linear.inputs[0], first, block.inputs), block);
      sum = sum ? *sum + share : share;
    }
    return sum.value();
  }

  // Only the block of the first inputs has the bias.
  Value block_of(const Node& linear, Value x, const WeightBlock& block) {
    const std::string name =
        cat(linear.name, ".block", block.first_output, "_", block.outputs, "_", block.first_input);
    return builder_.once(name, [&] {
      std::vector<Value> inputs = {x, wholes_[linear.inputs[1]]};
      if (linear.inputs.size() > 2 && block.first_input == 0) inputs.push_back(wholes_[linear.inputs[2]]);
      return builder_.add(Op::linear, inputs,
                          Json::object({{"first_output", block.first_output},
                                        {"outputs", block.outputs},
                                        {"first_input", block.first_input}}),
                          name);
    });
  }

  Value columns(NodeId id, int64_t first, int64_t count) {
    Node node = source_[id];
    if (!is_made_in_parts(id)) return slice(wholes_[id], 1, first, count);
    if (node.op == Op::linear) {
      const Value x = wholes_[node.inputs[0]];
      return block_of(node, x, {first, count, 0, x.size(1)});
    }
    const std::string name = cat(node.name, ".columns", first, "_", count);
    return builder_.once(name, [&] {
      for (NodeId& input : node.inputs)
        input = (source_[input].shape == node.shape ? columns(input, first, count) : wholes_[input]).id;
      node.name = name;
      return builder_.add(node);
    });
  }

  const Graph& source_;
  int64_t width_;
  std::vector<bool> is_read_whole_;
  std::vector<int> readers_;
  Builder builder_;
  std::vector<Value> wholes_;  // But for what is made in parts.
};

}  // namespace

WeightBlock WeightBlock::of(const Graph& graph, const Node& linear) {
  return {linear.integer_or_zero("first_output"), linear.shape[1].size, linear.integer_or_zero("first_input"),
          graph[linear.inputs[0]].shape[1].size};
}

Matrix WeightBlock::cut_from(const MatrixView& whole) const {
  return Matrix::some_columns(whole.some_rows(first_output, outputs), first_input, inputs);
}

Graph cut_into_columns(const Graph& expanded, int64_t width) { return ColumnCut(expanded, width).run(); }

}  // namespace sixfold
