#include "sampling/kernel_names.h"

namespace hotline {

std::optional<std::string> KernelNames::name_at(Address address) {
  if (const auto symbol = bpf_ != nullptr ? bpf_->kernel_symbol_at(address) : std::nullopt) {
    if (symbol->starts_with("0x")) return std::nullopt;
    return std::string(kernel_function_of(*symbol));
  }
  if (!symbols_) symbols_ = KernelSymbols::load(access_);
  return std::optional<std::string>(symbols_->name_at(address));
}

}  // namespace hotline
