#include "daemon/config/config.h"

#include <algorithm>
#include <array>
#include <limits>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "control/client.h"
#include "daemon/config/recording.h"
#include "daemon/privilege/account.h"
#include "daemon/privilege/checked_access.h"

namespace hotline {
namespace {

using Text = const std::string&;

template <class Target, class Value>
Result<void> assign(Target& target, Result<Value> value) {
  if (!value) return value.error();
  target = Target(std::move(*value));
  return {};
}

template <class Value>
Result<void> append(std::vector<Value>& target, Result<Value> value) {
  if (!value) return value.error();
  target.push_back(std::move(*value));
  return {};
}

template <class T>
Result<T> whole_number(Text text, T least, T most = std::numeric_limits<T>::max()) {
  const auto number = parse_integer<T>(text);
  if (number && *number >= least && *number <= most) return *number;
  return failure("'{}' is not a whole number from {} to {}", text, least, most);
}

Result<double> positive_number(Text text, double most) {
  const auto number = parse_decimal(text);
  if (number && *number > 0 && *number <= most) return *number;
  return failure("'{}' is not a number above 0 and up to {}", text, most);
}

Result<bool> truth(std::string text) {
  absl::AsciiStrToLower(&text);
  if (text == "true" || text == "yes" || text == "on" || text == "1") return true;
  if (text == "false" || text == "no" || text == "off" || text == "0") return false;
  return failure("'{}' is neither true nor false", text);
}

Result<void> assign_flag(control::Recording& recording, control::Recording::Flag flag,
                         Result<bool> is_set) {
  if (!is_set) return is_set.error();
  recording.flags.bits = *is_set ? recording.flags.bits | flag : recording.flags.bits & ~flag;
  return {};
}

Result<std::string> not_empty(Text text) {
  if (text.empty()) return failure("the value is missing");
  return text;
}

Result<std::string> socket_name(Text text) {
  if (const auto address = control::socket_address(text); !address) return address.error();
  return text;
}

constexpr uint32_t seconds_in_a_day = 86400;
// Far beyond any use, and far from overflowing a count of seconds or bytes.
constexpr double most_days = 36500;
constexpr double most_megabytes = 1e9;

constexpr auto keys = std::to_array<ConfigKey>({
    {"output-dir", "DIR", "where the profiles go (/var/lib/hotline)",
     [](Config& c, Text v) { return assign(c.output_dir, not_empty(v)); }},
    {"socket", "PATH", "the socket for `hotline ctl` (/run/hotline/control)",
     [](Config& c, Text v) { return assign(c.socket, socket_name(v)); }},
    {"frequency", "HZ", "samples per second of each running thread (19)",
     [](Config& c, Text v) {
       return assign(c.recording.frequency, whole_number(v, uint32_t{1}, highest_frequency));
     }},
    {"event", "NAME", "what to count (cycles, or cpu-clock without a PMU)",
     [](Config& c, Text v) {
       c.recording.event = v;
       return check_recording(c.recording);
     }},
    {"sampler", "auto|perf|bpf", "how to sample (auto)",
     [](Config& c, Text v) {
       c.recording.sampler = v;
       return check_recording(c.recording);
     }},
    {"memory", "true|false", "also keep which lines hold each job's resident memory (false)",
     [](Config& c, Text v) {
       return assign_flag(c.recording, control::Recording::Memory, truth(v));
     }},
    {"window", "SECONDS", "the time that each file covers (60)",
     [](Config& c, Text v) {
       return assign(c.window, whole_number(v, uint32_t{1}, seconds_in_a_day));
     }},
    {"keep-days", "DAYS", "delete older files (7)",
     [](Config& c, Text v) { return assign(c.retention.days, positive_number(v, most_days)); }},
    {"keep-mb", "MB", "over this total, delete the oldest files of whoever has most (1024)",
     [](Config& c, Text v) {
       return assign(c.retention.megabytes, positive_number(v, most_megabytes));
     }},
    {"pid", "PID", "profile this process; repeatable",
     [](Config& c, Text v) { return append(c.selectors.pids, whole_number(v, pid_t{1})); }},
    {"cgroup", "PATH", "profile the processes in and below this cgroup; repeatable",
     [](Config& c, Text v) { return append(c.selectors.cgroups, not_empty(v)); }},
    {"command", "NAME", "profile the programs of this name or shell pattern; repeatable",
     [](Config& c, Text v) { return append(c.selectors.commands, not_empty(v)); }},
    {"user", "USER", "profile the processes of this user name or id; repeatable",
     [](Config& c, Text v) { return append(c.selectors.users, find_user(v)); }},
    {"min-uid", "UID", "profile every busy process of the users from this id up",
     [](Config& c, Text v) { return assign(c.selectors.min_uid, whole_number(v, uid_t{0})); }},
    {"user-attach", "true|false", "let users have their own processes profiled (true)",
     [](Config& c, Text v) { return assign(c.user_attach, truth(v)); }},
    {"metrics-file", "FILE", "write Prometheus metrics here, for node_exporter",
     [](Config& c, Text v) { return assign(c.metrics_file, Result<std::string>(v)); }},
    {"cpu-budget", "PERCENT", "lower the rate when using more of all CPUs together (2)",
     [](Config& c, Text v) { return assign(c.cpu_budget, positive_number(v, 100)); }},
});

}  // namespace

std::span<const ConfigKey> config_keys() { return keys; }

}  // namespace hotline
