#include "base/observer.h"

#include "base/error.h"

namespace sixfold {

void Observer::progress(const Progress& progress) const {
  if (!on_progress || on_progress(progress)) return;
  throw Error(Code::cancelled, {.cause = cat("cancelled: ", progress.activity),
                                .remedy = "run the same command again to carry on"});
}

void Observer::notice(std::string_view message) const {
  if (on_notice) on_notice(message);
}

}  // namespace sixfold
