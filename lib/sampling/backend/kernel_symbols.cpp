#include "sampling/backend/kernel_symbols.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace hotline {
namespace {

// The list gives no sizes. Further from a symbol than this lies code that it does not list.
constexpr uint64_t max_kernel_function_bytes = 128 << 10;

}  // namespace

std::string_view kernel_function_of(std::string_view symbol) {
  const auto ends_name = [](char letter) { return letter == '.' || letter <= ' '; };
  return {symbol.begin(), std::ranges::find_if(symbol, ends_name)};
}

KernelSymbols KernelSymbols::load(Access& access) {
  KernelSymbols symbols;
  const auto file = access.open_kernel_symbols();
  if (!file) return symbols;
  // Piece by piece, as the text is several times the size of what is kept.
  std::array<char, size_t{1} << 16> chunk;
  std::string text;
  ssize_t count = 0;
  while ((count = ::read(file->get(), chunk.data(), chunk.size())) > 0) {
    text.append(chunk.data(), count);
    const size_t complete = text.rfind('\n') + 1;
    std::string_view lines = std::string_view(text).substr(0, complete);
    while (!lines.empty()) symbols.add_line(take_until(lines, '\n'));
    text.erase(0, complete);
  }
  symbols.sort();
  return symbols;
}

KernelSymbols KernelSymbols::parse(std::string_view text) {
  KernelSymbols symbols;
  while (!text.empty()) symbols.add_line(take_until(text, '\n'));
  symbols.sort();
  return symbols;
}

// "ffffffff81000000 T name", and in a module "\t[module]" after that.
void KernelSymbols::add_line(std::string_view line) {
  const Address start(parse_integer<uint64_t>(take_until(line, ' '), 16).value_or(0));
  const std::string_view type = take_until(line, ' ');
  const bool is_code = type.size() == 1 && contains("tTwW", type);
  const std::string_view name = kernel_function_of(line);
  // Each function has a "__pfx_" symbol for the padding before it.
  if (!start || !is_code || name.empty() || name.starts_with("__pfx_")) return;
  symbols_.push_back(
      {start, static_cast<uint32_t>(names_.size()), static_cast<uint32_t>(name.size())});
  names_ += name;
}

void KernelSymbols::sort() {
  if (!std::ranges::is_sorted(symbols_, {}, &Symbol::start)) {
    std::ranges::stable_sort(symbols_, {}, &Symbol::start);
  }
  symbols_.shrink_to_fit();
  names_.shrink_to_fit();
}

std::optional<std::string_view> KernelSymbols::name_at(Address address) const {
  const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::start);
  if (after == symbols_.begin()) return std::nullopt;
  const Symbol& symbol = *std::prev(after);
  if (address - symbol.start > max_kernel_function_bytes) return std::nullopt;
  return std::string_view(names_).substr(symbol.name_offset, symbol.name_size);
}

}  // namespace hotline
