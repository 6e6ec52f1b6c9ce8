#pragma once

#include <memory>

#include "runtimes/runtime.h"

namespace hotline {

// Notices time in an interpreter whose frames Hotline cannot read, such as R's, and says so. Its
// user would otherwise search the interpreter's C functions for the lines of their script.
std::unique_ptr<Runtime> make_unread_interpreter_runtime();

}  // namespace hotline
