#include <algorithm>

#include "checkpoint/checkpoint.h"
#include "graph/builder.h"
#include "graph/expand.h"
#include "graph/serialise.h"
#include "graph/split.h"
#include "graph/state.h"
#include "models/registry.h"
#include "support/support.h"

namespace sixfold::test {
namespace {

Graph graph_of(const Checkpoint& checkpoint) {
  return describe_decoder(checkpoint.config(), checkpoint).graph;
}
const Node& node(const Graph& graph, const std::string& name) { return graph[graph.find(name).value()]; }

TEST(Printer, GivesALineForEachNode) {
  RandomWeights weights;
  weights.add_random("up.weight", {6, 4});
  Builder builder;
  const Value up = linear(Scope(builder, weights) / "up", builder.input("x", {tokens_axis, 4}), 6);
  builder.output("y", slice(up * up * up, -1, 2, 3));
  EXPECT_EQ(to_string(builder.graph()),
            "x: [tokens, 4] = input()\n"
            "up.weight: [6, 4] = weight()\n"
            "up: [tokens, 6] = linear(x, up.weight)\n"
            "up/multiply: [tokens, 6] = multiply(up, up)\n"
            "up/multiply2: [tokens, 6] = multiply(up/multiply, up)\n"
            "up/slice: [tokens, 3] = slice(up/multiply2, axis=1, start=2, size=3)\n"
            "output y = up/slice\n");
}

TEST(Verifier, NamesTheNodeAndQuotesItsShapes) {
  const MemoryWeights none;
  Builder builder;
  const Value a = builder.input("a", {tokens_axis, 6}), b = builder.input("b", {tokens_axis, 4});
  const auto refuses = [](std::initializer_list<std::string_view> parts, const std::function<void()>& build) {
    return fails_with(Code::internal, parts, build);
  };
  EXPECT_TRUE(refuses({"b/add", "[tokens, 6], [tokens, 4]"}, [&] { a + b; }));
  EXPECT_TRUE(refuses({"[tokens, 6], [wanted, 6]"}, [&] { a* wanted_rows(a); }));
  EXPECT_TRUE(refuses({"out of range"}, [&] { slice(a, -1, 4, 3); }));
  EXPECT_TRUE(refuses({"fixed axis"}, [&] { concat({a, a}, 0); }));
  EXPECT_TRUE(refuses({"cannot become"}, [&] { split_heads(a, 4); }));
  EXPECT_TRUE(refuses({"layer.attn", "whole number of query heads"}, [&] {
    attention(Scope(builder, none) / "layer.attn", split_heads(a, 3), split_heads(b, 2), split_heads(b, 2),
              1);
  }));
  EXPECT_TRUE(refuses({"name of its own"}, [&] { builder.add(Op::silu, {a}, Json::object(), "b"); }));
}

TEST(Storage, AGraphComesBackAndADamagedOneIsRefused) {
  const Graph graph = graph_of(Checkpoint(tiny_model("lfm2")));
  std::string text = graph_to_json(graph).dump();
  const auto read = [&] {
    return graph_from_json({Json::parse(text, "g"), "g.json", Code::bad_bundle, "compile again"});
  };
  EXPECT_EQ(to_string(read()), to_string(graph));
  text.replace(text.find("[192,64]"), 8, "[192,65]");
  EXPECT_TRUE(fails_with(Code::bad_bundle, {"g.json", "in_proj"}, read));
}

TEST(Passes, OnlyWantedRowsGoThroughWhatFeedsNoState) {
  const Graph graph = graph_of(Checkpoint(tiny_model("llama")));
  for (const char* name : {"model.layers.0.mlp.down_proj", "model.layers.1.self_attn.k_proj"})
    EXPECT_EQ(node(graph, name).shape[0].axis, tokens_axis);
  for (const char* name : {"model.layers.1.self_attn.o_proj", "model.layers.1.mlp.up_proj", "lm_head"})
    EXPECT_EQ(node(graph, name).shape[0].axis, wanted_axis);
}

TEST(Split, ShardsHoldEachMatrixAndStateOnceAndPassOneValueOn) {
  const Graph graph = graph_of(Checkpoint(tiny_model("lfm2")));
  for (const int64_t count : {1, 2, 3, 100}) {
    const std::vector<Graph> shards = split_graph(graph, count);
    EXPECT_EQ(std::ssize(shards), std::min<int64_t>(count, 7));  // After each half of the first three layers.
    int64_t elements = 0;
    size_t states = 0;
    std::string carried = "embeddings";
    for (const Graph& shard : shards) {
      elements += count_matrix_elements(shard);
      states += find_states(shard).size();
      ASSERT_EQ(shard.inputs().size(), 1U);
      EXPECT_EQ(shard[shard.inputs()[0]].name, std::exchange(carried, shard.outputs().at(0).name));
    }
    EXPECT_EQ(carried, "logits");
    EXPECT_EQ(elements, count_matrix_elements(graph));
    EXPECT_EQ(states, 4U);
  }
}

TEST(Expansion, LeavesOnlyPrimitivesOfFixedShape) {
  const Checkpoint checkpoint(tiny_model("lfm2"));
  const Graph expanded =
      expand(graph_of(checkpoint), Weights(checkpoint, WeightFormat::f16), {40, 64, false});
  for (const Node& each : expanded.nodes()) {
    EXPECT_TRUE(each.op <= Op::constant || each.op >= Op::linear) << each.name;
    EXPECT_TRUE(each.shape[0].is_fixed()) << each.name;
  }
  EXPECT_EQ(node(expanded, "model.layers.1.self_attn.keys").shape, (Shape{2, 16, 64}));
  EXPECT_EQ(node(expanded, "lm_head").shape, (Shape{1, 272}));
}

}  // namespace
}  // namespace sixfold::test
