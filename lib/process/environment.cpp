#include "process/environment.h"

#include <array>
#include <vector>

#include "base/text.h"
#include "process/image_store.h"
#include "process/proc_directory.h"

namespace hotline {
namespace {

constexpr size_t most_variables = 4096;
constexpr size_t longest_variable = 4096;

// A program that uses `environ` has a copy of the variable, and the C library's then stays null.
bool may_define_environ(const Process& process, const Mapping& mapping) {
  const std::string_view name = file_name_of(mapping.path);
  return mapping.path == process.executable || name.starts_with("libc.") ||
         name.starts_with("libc-") || name.starts_with("ld-musl");
}

std::vector<std::string> read_variables(const TargetMemory& memory, Address table) {
  std::vector<std::string> entries;
  std::array<std::byte, longest_variable> buffer{};
  for (size_t i = 0; i < most_variables; ++i) {
    const Address entry = memory.read<Address>(table + i * sizeof(Address)).value_or(Address());
    if (!entry) break;
    const std::string_view text = text_of(Bytes(buffer).first(memory.read_some(entry, buffer)));
    if (const size_t end = text.find('\0'); end != std::string_view::npos) {
      entries.emplace_back(text.substr(0, end));
    }
  }
  return entries;
}

}  // namespace

bool is_variable(std::string_view entry) { return contains(entry, "="); }

void set_variables(Process& process, std::span<const std::string> entries) {
  for (size_t i = entries.size(); i-- > 0;) {
    std::string_view value = entries[i];
    if (!is_variable(value)) continue;
    const std::string name(take_until(value, '='));
    process.environment[name] = value;
  }
}

void recover_environment(Process& process, const ProcDirectory& proc, ImageStore& images) {
  if (!process.memory || !proc.shows_overwritten_environment()) return;
  for (const Mapping& mapping : proc.code_mappings()) {
    if (!may_define_environ(process, mapping)) continue;
    const CodeRegion region = images.code_of(process, proc, mapping).region;
    const auto symbol = region.image ? region.image->find_symbol("__environ") : std::nullopt;
    if (!symbol) continue;
    const auto table = process.memory.read<Address>(region.from_image(symbol->range.start));
    const auto entries = read_variables(process.memory, table.value_or(Address()));
    if (entries.empty()) continue;
    process.environment.clear();
    set_variables(process, entries);
    return;
  }
}

}  // namespace hotline
