#pragma once

// The host's side of an encoder that runs as graphs of fixed shape: padding, its mask, and the shares of
// pooling.

#include "backend/encoder_stage.h"
#include "backend/static_stage.h"

namespace sixfold {

// Throws Code::bad_bundle if the graphs' ports are not those that the interface implies.
std::unique_ptr<EncoderStage> make_static_encoder(
    StaticInterface interface, std::vector<StaticVariant> variants, int64_t context,
    std::shared_ptr<GraphHost> host = std::make_shared<GraphHost>());

}  // namespace sixfold
