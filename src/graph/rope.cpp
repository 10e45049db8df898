#include "graph/rope.h"

#include <algorithm>
#include <cmath>

namespace sixfold {
namespace {

std::vector<float> read_floats(const JsonField& list) {
  std::vector<float> values;
  for (const JsonField& value : list.items()) values.push_back(static_cast<float>(value.number()));
  return values;
}

// A cosine near 1 would lose its digits.
float cosine_less_one(float angle) {
  const float half_sine = std::sin(angle / 2);
  return -2 * half_sine * half_sine;
}

}  // namespace

Rope Rope::of(const Node& table) {
  return from_json(JsonField(table.attributes, table.name, Code::internal, "please report this to us"));
}

Rope Rope::from_json(const JsonField& json) {
  Rope rope{.frequencies = read_floats(json["frequencies"]),
            .magnitude = static_cast<float>(json["magnitude"].number_or(1)),
            .gives_change = json["gives_change"].boolean_or(false)};
  if (rope.frequencies.empty()) json["frequencies"].fail("is empty");
  if (!json["long_after"].present()) return rope;
  rope.long_after = json["long_after"].integer(1);
  rope.long_frequencies = read_floats(json["long_frequencies"]);
  if (std::ssize(rope.long_frequencies) != rope.pairs())
    json["long_frequencies"].fail("has the wrong length");
  return rope;
}

Json Rope::to_json() const {
  Json json = Json::object({{"frequencies", frequencies}});
  if (magnitude != 1) json.set("magnitude", magnitude);
  if (gives_change) json.set("gives_change", true);
  if (long_after == never) return json;
  json.set("long_frequencies", long_frequencies);
  json.set("long_after", long_after);
  return json;
}

void Rope::fill_row(int64_t position, bool is_long, std::span<float> row) const {
  const std::vector<float>& chosen = is_long && long_after != never ? long_frequencies : frequencies;
  for (size_t i = 0; i < chosen.size(); ++i) {
    const float angle = static_cast<float>(position) * chosen[i];
    row[i] = magnitude * (gives_change ? cosine_less_one(angle) : std::cos(angle));
    row[chosen.size() + i] = magnitude * std::sin(angle);
  }
}

int64_t find_long_after(const Graph& graph) {
  int64_t length = Rope::never;
  for (const Node& node : graph.nodes())
    if (node.op == Op::rope_table) length = std::min(length, Rope::of(node).long_after);
  return length;
}

}  // namespace sixfold
