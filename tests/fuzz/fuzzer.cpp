// The entry points for libFuzzer, which passes over flags that start with two dashes.
//
//   fuzzer --write-seeds=FOLDER              makes FOLDER/NAME for each target
//   fuzzer --target=NAME FOLDER|INPUT...     searches from a folder, or replays inputs
//   fuzzer --target=NAME --cpu-seconds=N ... ends the search after that much CPU time

#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "base/atomic_file.h"
#include "base/text.h"
#include "tests/fuzz/target.h"

namespace hotline::fuzz {
namespace {

const Target* chosen_target = nullptr;

void write_seeds(std::string_view parent) {
  for (const Target& target : all_targets()) {
    const std::string folder = fmt::format("{}/{}", parent, target.name);
    ::mkdir(folder.c_str(), 0777);
    for (int number = 0; const std::string& seed : target.seeds()) {
      require(write_output(fmt::format("{}/seed-{}", folder, ++number), seed).has_value());
    }
  }
}

// libFuzzer's own limit is on wall time, of which a busy machine gives it only a part. It takes
// SIGUSR1 as a request to finish.
void finish_after(time_t cpu_seconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGUSR1;
  timer_t timer{};
  require(::timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0);
  const itimerspec once{.it_value = {.tv_sec = cpu_seconds}};
  require(::timer_settime(timer, 0, &once, nullptr) == 0);
}

void obey(std::string_view flag) {
  if (consume_prefix(flag, "--write-seeds=")) {
    write_seeds(flag);
    std::exit(EXIT_SUCCESS);
  }
  const bool names_target = consume_prefix(flag, "--target=");
  const auto target = std::ranges::find(all_targets(), flag, &Target::name);
  if (!names_target || target == all_targets().end()) {
    fmt::print(stderr, "The first argument must be --target= and one of:\n");
    for (const Target& each : all_targets()) fmt::print(stderr, "  {}\n", each.name);
    std::exit(EXIT_FAILURE);
  }
  chosen_target = &*target;
}

}  // namespace
}  // namespace hotline::fuzz

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  hotline::fuzz::obey(*count > 1 ? (*arguments)[1] : "");
  for (std::string_view flag : std::span(*arguments, *count)) {
    if (!hotline::consume_prefix(flag, "--cpu-seconds=")) continue;
    hotline::fuzz::finish_after(hotline::parse_integer<time_t>(flag).value());
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotline::fuzz::chosen_target->run(std::as_bytes(std::span(data, size)));
  return 0;
}
