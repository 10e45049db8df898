#pragma once

#include "runtime/sentence_model.h"
#include "runtime/text_model.h"

// It has one of the two models.
struct sixfold_model {
  std::shared_ptr<const sixfold::TextModel> text;
  std::unique_ptr<const sixfold::SentenceModel> sentences;
  sixfold::Json description;

  void require_task(std::string_view task) const;
};
