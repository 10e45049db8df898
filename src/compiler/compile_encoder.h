#pragma once

#include "compiler/bundle_part.h"

namespace sixfold {

// A text encoder's weights are f16 by default: in w8 a short text's vector can fall below a cosine of 0.999.
CompileOptions with_encoder_defaults(CompileOptions options);

// Throws for numbers that an encoder cannot have.
std::unique_ptr<EncoderSource> open_text_encoder(const Path& folder, const CompileOptions& options);
// Null if the checkpoint has none, or the options leave it out. Beside w4 it is in w8.
std::unique_ptr<EncoderSource> open_vision_tower(const Path& folder, const CompileOptions& options,
                                                 Json::Array& warnings);

// In w8, some of a real encoder's rows go far wrong. Arithmetic sets the pace, so f16 costs only memory.
inline WeightFormat audio_format_beside(WeightFormat decoder) {
  return is_integer(decoder) ? WeightFormat::f16 : decoder;
}
// Throws for numbers that a model of speech cannot have.
std::unique_ptr<EncoderSource> open_audio_encoder(const Path& folder, const CompileOptions& options);
// The one of those two that feeds a checkpoint's decoder, or null.
std::unique_ptr<EncoderSource> open_tower(const Path& folder, const CompileOptions& options,
                                          Json::Array& warnings);

// The rows of a picture that see each other in the decoder, or 0.
int64_t block_rows_of(const EncoderSource& tower);

// Writes the stage and its tables.
BundlePart compile_encoder(const EncoderSource& source, const CompileOptions& options, const Path& folder,
                           Json::Array& warnings, const Observer& observer);

// Loads that stage on the host, and throws if it differs from the reference.
void check_host_encoder(const EncoderSource& source, const Bundle& bundle, const LoadOptions& load,
                        const Observer& observer);

}  // namespace sixfold
