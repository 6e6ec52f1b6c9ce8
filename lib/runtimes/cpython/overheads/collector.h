#pragma once

#include <optional>
#include <string>

#include "code/code_image.h"

namespace hotline {

// The function that carries out each of CPython's garbage collections.
//
// It is not exported, so distributions strip its name, and the name varies with the version anyway.
// But in every version PyGC_Collect() leads to it within two calls, and it is the nearest function
// that calls PySys_WriteStderr(), to print the statistics that gc.set_debug() can ask for.
class PythonCollector {
 public:
  // Follows the calls in the image's machine code. Nothing if they do not lead to such a function.
  static std::optional<PythonCollector> find_in(CodeImage& image);

  // Whether a function of the same image is the collector, or a part that the compiler split off.
  bool includes(const Function& function) const;

 private:
  explicit PythonCollector(const Function& function);

  ImageAddress start_;
  std::string name_;  // Without a suffix such as ".cold". Empty in a stripped binary.
};

}  // namespace hotline
