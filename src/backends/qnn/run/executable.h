#pragma once

#include <memory>

#include "backend/static_stage.h"
#include "backends/qnn/api/binary_info.h"
#include "backends/qnn/api/handles.h"

namespace sixfold::qnn {

// A finalised or reloaded graph. It keeps its context alive.
std::shared_ptr<StaticGraph> make_executable(std::shared_ptr<const Context> context, abi::Handle graph,
                                             GraphInfo info);

}  // namespace sixfold::qnn
