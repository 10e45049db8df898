#pragma once

#include <cstdint>

#include "shim/common.h"

// Line editing and progress bars, for the command line alone. They need the `terminal` feature.
extern "C" {
enum class ShimLine : int32_t {
  text = 0,         // `out` has the line, without its line end.
  interrupted = 1,  // Ctrl-C.
  end = 2,          // Ctrl-D, or the end of the input.
  failed = 3,       // `out` has the reason.
};

// Edits on the terminal even when standard output is redirected. Reads plain lines when standard input is no
// terminal. Lines that are not blank join the history, which lasts as long as the editor.
struct ShimEditor;
ShimEditor* shim_editor_new(ShimSink error);
ShimLine shim_editor_read(ShimEditor* editor, ShimText prompt, ShimSink out);
void shim_editor_free(ShimEditor* editor);

// A bar on standard error, or a spinner if `total` is 0. It draws nothing when that is no terminal.
struct ShimBar;
ShimBar* shim_bar_new(ShimText activity, uint64_t total, bool in_bytes);
void shim_bar_set(ShimBar* bar, uint64_t done);
void shim_bar_free(ShimBar* bar);  // Erases it.
}
