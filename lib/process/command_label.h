#pragma once

#include <span>
#include <string>

namespace hotline {

// Says what a process runs where its name says only "python": the program, and the module or the
// first file among its arguments, as in "python fit.py" or "python -m pytest". Other arguments are
// left out, because they can hold passwords and a profile is passed around.
std::string command_label_of(std::span<const std::string> arguments);

}  // namespace hotline
