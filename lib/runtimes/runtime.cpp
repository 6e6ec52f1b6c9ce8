#include "runtimes/runtime.h"

namespace hotline {

std::vector<std::unique_ptr<Runtime>> make_runtimes() {
  std::vector<std::unique_ptr<Runtime>> runtimes;
  return runtimes;
}

}  // namespace hotline
