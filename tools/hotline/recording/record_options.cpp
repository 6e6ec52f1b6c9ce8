#include "tools/hotline/recording/record_options.h"

#include "base/text.h"
#include "sampling/sampler_names.h"
#include "tools/hotline/common/owner_options.h"

namespace hotline {
namespace {

Result<void> parse_pids(std::string_view list, std::vector<pid_t>& pids) {
  for (const std::string_view word : split(list, ',')) {
    const auto pid = parse_pid(word);
    if (!pid) return pid.error();
    pids.push_back(*pid);
  }
  return {};
}

Result<uint32_t> parse_frequency(std::string_view text) {
  const uint32_t hertz = parse_integer<uint32_t>(text).value_or(0);
  if (hertz == 0) return failure("'{}' is not a whole number of 1 or more", text);
  return hertz;
}

}  // namespace

void RecordOptions::declare_pids(CommandLine& line) {
  line.option(
      "pid,p", "PID[,PID...]", [this](const std::string& list) { return parse_pids(list, pids); },
      "attach to running processes and their children");
}

void RecordOptions::declare(CommandLine& line) {
  SamplerOptions& sampler = recorder.sampler;
  declare_pids(line);
  line.option("frequency,F", "HZ", parsed_into(sampler.frequency, parse_frequency),
              fmt::format("samples per second of each thread (default {})", sampler.frequency));
  line.option(
      "event,e", "NAME[,NAME...]", sampler.event,
      "cycles (default; cpu-clock without a PMU), cpu-clock, instructions, cache-misses, ...");
  line.option("sampler", "auto|perf|bpf", parsed_into(sampler.kind, sampler_called),
              "auto (default) takes bpf where it is permitted");
  line.flag("wall", sampler.wall, "count sleeping and waiting too");
  line.flag("internals", recorder.internals, "keep interpreter, wrapper and dispatcher frames");
  line.flag_against("no-meanwhile", recorder.meanwhile,
                    "leave other threads' work at the root while the main thread waits");
  declare_owner_options(line, recorder.owners);
}

}  // namespace hotline
