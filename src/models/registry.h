#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json_field.h"
#include "base/weight_source.h"
#include "graph/graph.h"

namespace sixfold {

struct DecoderModel {
  std::string family;
  Graph graph;             // Embeddings [tokens, hidden] to logits [wanted, vocabulary].
  std::string embeddings;  // The name of the table's weight.
  int64_t vocabulary = 0;
  int64_t hidden = 0;
  int64_t context_limit = 0;
  std::vector<std::string> unused_weights;
};

// Throws, listing the known families, unless config.json describes a decoder of one of them.
void require_known_family(const JsonField& config);

// Builds the graph that config.json describes, checking each weight's presence and shape.
DecoderModel describe_decoder(const JsonField& config, const WeightSource& weights);

}  // namespace sixfold
