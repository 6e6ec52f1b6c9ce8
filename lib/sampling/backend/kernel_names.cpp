#include "sampling/backend/kernel_names.h"

namespace hotline {

std::optional<std::string> KernelNames::name_at(Address address) {
  if (!symbols_) symbols_ = KernelSymbols::load(access_);
  return std::optional<std::string>(symbols_->name_at(address));
}

}  // namespace hotline
