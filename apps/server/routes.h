#pragma once

#include "fields.h"
#include "metrics.h"
#include "model_store.h"
#include "queue.h"

namespace server {

// One request to a model on this machine. A route checks all of its fields before it takes the model.
struct Call {
  const Request& request;
  Fields& fields;
  Reply& reply;
  const Offer& offer;
  const Options& options;
  ModelStore& store;
  Queue& queue;
  Metrics& metrics;
  const Log& log;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  Queue::Turn turn;
  std::shared_ptr<const ModelStore::Loaded> loaded;
  std::vector<std::string> warnings;

  // Refuses any field that has not been read, waits for its turn, and loads the model if need be.
  const ModelStore::Loaded& take_model();
  sixfold::Callbacks callbacks();  // They pass notices on, and cancel once the client has left.
  void warn(std::string_view notice);
  std::string warning() const;  // All of them, as one line.
  Json served_by() const;       // The "sixfold" object of a response.
  void count_prompt_tokens(int64_t tokens) const;
};

void chat_completions(Call& call);
void completions(Call& call);
void embeddings(Call& call);
void rerank(Call& call);
void transcriptions(Call& call);
void translations(Call& call);
void speech(Call& call);

std::string new_id(const std::string& start);
std::string base64(std::string_view bytes);

}  // namespace server
