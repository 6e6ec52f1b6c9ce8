#include "tools/hotline/record_options.h"

#include "base/text.h"
#include "sampling/sampler_names.h"

namespace hotline {
namespace {

Result<void> parse_pids(std::string_view list, std::vector<pid_t>& pids) {
  for (const std::string_view word : split(list, ',')) {
    const auto pid = parse_integer<pid_t>(trim(word));
    if (!pid || *pid <= 0) {
      return failure("'{}' is not a process id", word)
          .with_fix("`pgrep -a NAME` finds one by name.");
    }
    pids.push_back(*pid);
  }
  return {};
}

Result<void> parse_frequency(std::string_view text, uint32_t& frequency) {
  const auto hertz = parse_integer<uint32_t>(text);
  if (!hertz || *hertz == 0) return failure("'{}' is not a whole number of 1 or more", text);
  frequency = *hertz;
  return {};
}

Result<void> parse_sampler(std::string_view name, SamplerKind& kind) {
  const auto named = sampler_called(name);
  if (!named) return named.error();
  kind = *named;
  return {};
}

}  // namespace

void RecordOptions::declare(CommandLine& line) {
  SamplerOptions& sampler = recorder.sampler;
  line.option(
      "pid,p", "PID[,PID...]", [this](const std::string& list) { return parse_pids(list, pids); },
      "attach to running processes and their children");
  line.option(
      "frequency,F", "HZ",
      [&sampler](const std::string& text) { return parse_frequency(text, sampler.frequency); },
      fmt::format("samples per second of each thread (default {})", sampler.frequency));
  line.option(
      "event,e", "NAME", sampler.event,
      "cycles (default; cpu-clock without a PMU), cpu-clock, instructions, cache-misses, ...");
  line.option(
      "sampler", "auto|perf|bpf",
      [&sampler](const std::string& name) { return parse_sampler(name, sampler.kind); },
      "auto (default) takes bpf where it is permitted");
  line.flag("wall", sampler.wall, "count sleeping and waiting too");
  line.flag("internals", recorder.internals, "keep interpreter, wrapper and dispatcher frames");
}

}  // namespace hotline
