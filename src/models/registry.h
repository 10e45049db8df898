#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "graph/derived_weights.h"
#include "graph/graph.h"
#include "models/family.h"

namespace sixfold {

struct DecoderModel {
  std::string family;      // Its model_type.
  Graph graph;             // Embeddings [tokens, hidden] to logits [wanted, vocabulary].
  DerivedWeights weights;  // All that the graph names.
  std::string embeddings;  // The name of the table's weight.
  std::string positions;   // That of a table whose rows are added to those, or empty.
  int64_t vocabulary = 0;
  int64_t hidden = 0;
  int64_t context_limit = 0;
  std::vector<std::string> unused_weights;
};

std::span<const Family> known_families();

// These throw, listing the known families, unless config.json describes a model of one of them.
const Family& find_family(const JsonField& config);
Task task_of(const JsonField& config);  // Its kind's.

// The checkpoint's weights that a graph of the family leaves unread, but for those that it may.
std::vector<std::string> find_unused(const Family& family, Builder& builder, const WeightSource& weights);

// Builds the graph that config.json describes, checking each weight's presence and shape. The weights must
// outlive the result.
DecoderModel describe_decoder(const JsonField& config, const WeightSource& weights);
DecoderModel describe_decoder(const Family& family, const JsonField& config, const WeightSource& weights);

}  // namespace sixfold
