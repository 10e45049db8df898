#pragma once

#include <memory>

#include "runtime/decoder.h"
#include "text/chat_template.h"
#include "text/generation_options.h"
#include "text/tokenizer.h"
#include "text/vocabulary.h"

namespace sixfold {

// A language model with its tokenizer, chat template and defaults. It never changes, and any number of
// threads may share it, each through its own TextSession.
class TextModel {
 public:
  // `template_file`, unless empty, replaces the model's chat template.
  static std::shared_ptr<const TextModel> load(const Bundle& bundle, const RunOptions& options,
                                               const Observer& observer, const Path& template_file = {});
  // The text side comes from `folder`.
  TextModel(std::unique_ptr<Decoder> decoder, const Path& folder, const Path& template_file = {});

  Decoder& decoder() const { return *decoder_; }
  Device device() const { return decoder_->device(); }
  int64_t context() const { return decoder_->context(); }

  const Tokenizer& tokenizer() const { return tokenizer_; }
  const Vocabulary& vocabulary() const { return vocabulary_; }
  const ChatTemplate& chat_template() const { return chat_template_; }
  const GenerationDefaults& defaults() const { return defaults_; }  // With the tokenizer's end token too.

 private:
  std::unique_ptr<Decoder> decoder_;
  Tokenizer tokenizer_;
  Vocabulary vocabulary_;
  ChatTemplate chat_template_;
  GenerationDefaults defaults_;
};

}  // namespace sixfold
