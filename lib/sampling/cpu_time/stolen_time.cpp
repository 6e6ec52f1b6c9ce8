#include "sampling/cpu_time/stolen_time.h"

#include <algorithm>
#include <vector>

#include "base/file.h"
#include "base/text.h"

namespace hotline {

StolenTime StolenTime::parse(std::string_view stat) {
  enum Column { User, Nice, System, Idle, IoWait, Interrupts, SoftInterrupts, Steal };
  if (!consume_prefix(stat, "cpu  ")) return {};
  const std::vector<std::string_view> columns = split(take_until(stat, '\n'), ' ');
  if (columns.size() <= Steal) return {};
  const auto at = [&](Column column) {
    return parse_integer<uint64_t>(columns[column]).value_or(0);
  };
  return {at(User) + at(Nice) + at(System) + at(Interrupts) + at(SoftInterrupts), at(Steal)};
}

StolenTime StolenTime::read() { return parse(read_file("/proc/stat").value_or("")); }

double StolenTime::share_since(const StolenTime& before) const {
  if (stolen <= before.stolen) return 0;
  const auto taken = static_cast<double>(stolen - before.stolen);
  return taken / (taken + static_cast<double>(busy - std::min(busy, before.busy)));
}

}  // namespace hotline
