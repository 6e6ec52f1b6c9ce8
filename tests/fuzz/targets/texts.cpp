// Text that the kernel writes about a target, and text that people write.

#include "access/process_status.h"
#include "access/task_stat.h"
#include "base/text.h"
#include "daemon/config/config_file.h"
#include "process/proc_text.h"
#include "profile/loading/wall_time.h"
#include "sampling/backend/kernel_symbols.h"
#include "sampling/sleep/sleep_reader.h"
#include "tests/fuzz/target.h"

namespace hotline::fuzz {
namespace {

bool run_proc_text(Bytes input) {
  const std::string_view text = text_of(input);
  const std::vector<Mapping> mappings = parse_code_mappings(text);
  for (const Mapping& mapping : mappings) require(!contains(mapping.path, "\n"));
  for (const std::string& each : parse_string_list(text)) require(!contains(each, {"\0", 1}));
  const auto symbols = KernelSymbols::parse(text);
  const auto name = symbols.name_at(Address(0xffffffff81000010));
  require(!name || (!name->empty() && contains(text, *name)));

  const bool is_stat = parse_task_stat(text).has_value();
  const bool is_status = parse_process_status(text).user.are_known();
  const bool is_system_call = !parse_blocked_registers(text).empty();
  const bool has_sizes =
      parse_memory_counts(text, 4096).resident > 0 || !parse_resident_bytes(text).empty();
  return has_sizes || !mappings.empty() || name || is_stat || is_status || is_system_call;
}

Seeds proc_text_seeds() {
  return {"7f00-7f10 r-xp 00002000 fe:00 1234    /usr/lib/libc.so.6 (deleted)\n",
          "ffffffff81000000 T read.cold\t[ext4]\nffffffff81000100 t __pfx_write\n",
          "7 (a) b) S 1 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 99 0 0 0 0 0 4096 0\n",
          "State:\tS\nTgid:\t7\nNStgid:\t7\t1\nUid:\t1\t2\t3\t4\nCapEff:\tff\nSeccomp:\t2\n",
          "7f00-7f10 rw-s 00000000 00:01 7 /dev/zero\nRss:   12 kB\n",
          "9 5 2 1 0 3 0\n",
          "230 0x1 0x0 0x7ffc0000 0x7f001000\n"};
}

bool run_config(Bytes input) {
  const auto config = parse_config(text_of(input), "file");
  if (!config) {
    require(config.error().cause.starts_with("file:"));
    return false;
  }
  require(config->window.count() > 0 && config->recording.frequency > 0);
  require(config->retention.days > 0 && config->retention.megabytes > 0);
  require(config->cpu_budget > 0 && config->cpu_budget <= 100);
  return contains(text_of(input), "=");
}

Seeds config_seeds() {
  return {"\xEF\xBB\xBF[hotlined]\r\nfrequency = 19 # Hz\r\nKeep_Days='0.5'\r\nkeep-mb = 1e3\r\n",
          "window=60\ncpu-budget = 2\nuser = 7\nmin-uid = 1000\npid = 7\nuser-attach = No\n",
          "command = \"python*\" ; all\ncgroup = /a\nsocket = /b\noutput-dir = c\nsampler = bpf\n",
          "event = cycles\rmetrics-file =\r"};
}

bool run_time(Bytes input) {
  const WallTime now(std::chrono::seconds(1'800'000'000));
  const auto time = parse_time(text_of(input), now);
  if (time) utc_text(*time);
  return time_in_name(text_of(input)).has_value() || time.has_value();
}

Seeds time_seeds() {
  return {"90s", "7d", "yesterday", "22:00", "2026-12-25 05:30Z", "20261225T053000Z.pb.gz"};
}

}  // namespace

std::vector<Target> text_targets() {
  return {{"proc_text", run_proc_text, proc_text_seeds},
          {"config", run_config, config_seeds},
          {"time", run_time, time_seeds}};
}

}  // namespace hotline::fuzz
