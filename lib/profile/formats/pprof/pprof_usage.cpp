#include "profile/formats/pprof/pprof_usage.h"

#include <algorithm>
#include <vector>

#include <protozero/pbf_builder.hpp>

#include "base/text.h"
#include "profile/formats/pprof/pprof_message.h"
#include "profile/formats/pprof/pprof_schema.h"

namespace hotline::pprof {
namespace {

constexpr uint64_t kibibyte = 1024;
// Within these bounds neither times nor sums of memory can overflow.
constexpr int64_t latest_millisecond = int64_t{1} << 40;
constexpr uint64_t most_kibibytes = uint64_t{1} << 38;
constexpr uint64_t most_cpus = 8192;

}  // namespace

std::string encode_usage(const Labels& process, const ProcessUsage& usage,
                         WallClock::time_point start) {
  using enum ProcessField;
  std::vector<uint64_t> readings;
  int64_t last = 0;
  for (const auto& [time, bytes] : usage.memory.readings()) {
    const int64_t next =
        std::max(last, std::chrono::round<std::chrono::milliseconds>(time - start).count());
    readings.push_back(next - std::exchange(last, next));
    readings.push_back(bytes / kibibyte);
  }
  std::string bytes;
  protozero::pbf_builder<ProcessField> message(bytes);
  message.add_uint32(Pid, process.pid);
  message.add_string(Host, printable(process.host));
  message.add_string(Job, printable(process.job));
  message.add_string(Rank, printable(process.rank));
  message.add_string(Command, printable(process.command));
  message.add_packed_int32(Cpus, usage.cpus.begin(), usage.cpus.end());
  message.add_uint32(AllottedCpus, usage.allotted_cpus);
  message.add_packed_uint64(Resident, readings.begin(), readings.end());
  return bytes;
}

std::pair<Labels, ProcessUsage> decode_usage(std::string_view message,
                                             WallClock::time_point start) {
  using enum ProcessField;
  ProcessUsage usage{.allotted_cpus = static_cast<uint32_t>(
                         std::min(number_in(message, AllottedCpus), most_cpus))};
  std::chrono::milliseconds time{};
  bool is_time = true;
  const auto add_cpu = [&](uint64_t cpu) {
    if (cpu < most_cpus && (usage.cpus.empty() || static_cast<int>(cpu) > usage.cpus.back())) {
      usage.cpus.push_back(static_cast<int>(cpu));
    }
  };
  const auto add_to_reading = [&](uint64_t number) {
    if (std::exchange(is_time, !is_time)) {
      time +=
          std::chrono::milliseconds(std::min<uint64_t>(number, latest_millisecond - time.count()));
    } else {
      usage.memory.add(start + time, std::min(number, most_kibibytes) * kibibyte);
    }
  };
  for (Message<ProcessField> fields(message); fields.next();) {
    if (fields.field() == Cpus) fields.for_each_number(add_cpu);
    if (fields.field() == Resident) fields.for_each_number(add_to_reading);
  }
  return {{.pid = static_cast<uint32_t>(number_in(message, Pid)),
           .host = std::string(bytes_in(message, Host)),
           .job = std::string(bytes_in(message, Job)),
           .rank = std::string(bytes_in(message, Rank)),
           .command = std::string(bytes_in(message, Command))},
          usage};
}

}  // namespace hotline::pprof
