#include "tools/hotline/recording/orphans.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

constexpr Duration time_to_follow_parent = std::chrono::milliseconds(250);
constexpr size_t most_orphans_named = 5;

// Empty once the process has ended, which the recorder may not have heard yet.
std::string program_run_by(pid_t pid) {
  const std::string words = read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
  return std::string(file_name_of(split(words, '\0').front()));
}

}  // namespace

std::optional<Advice> advice_on_orphans(Recorder& recorder) {
  const Timestamp deadline = Clock::now() + time_to_follow_parent;
  while (!recorder.processes().empty() && Clock::now() < deadline) {
    recorder.run_for(time_to_follow_parent / 10);
  }

  std::vector<pid_t> pids = recorder.processes();
  std::erase_if(pids, [](pid_t pid) { return program_run_by(pid).empty(); });
  if (pids.empty()) return std::nullopt;
  std::ranges::sort(pids);
  std::vector<std::string> names;
  for (const pid_t pid : pids | std::views::take(most_orphans_named)) {
    names.push_back(fmt::format("{} ({})", program_run_by(pid), pid));
  }
  if (pids.size() > names.size())
    names.push_back(fmt::format("{} more", pids.size() - names.size()));
  return Advice{
      fmt::format("the recording ended with its target, whose children still run: {}",
                  fmt::join(names, ", ")),
      fmt::format("Follow them now with `hotline record -p {}`.\nTo record them from their start, "
                  "have the target wait for them, as a shell's `wait` does.",
                  fmt::join(pids, ","))};
}

}  // namespace hotline
