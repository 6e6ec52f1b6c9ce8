// The files that users give to the reading commands. What is read must also survive being written.

#include <cmath>
#include <utility>

#include "profile/formats/folded/folded_writer.h"
#include "profile/formats/gzip.h"
#include "profile/formats/pprof/pprof_reader.h"
#include "profile/formats/pprof/pprof_writer.h"
#include "profile/formats/reader.h"
#include "profile/operations/merge.h"
#include "profile/operations/time_span.h"
#include "profile/operations/value_choice.h"
#include "report/findings/explanation.h"
#include "report/time/phases.h"
#include "tests/fuzz/target.h"

namespace hotline::fuzz {
namespace {

constexpr std::string_view folded_sample =
    "python;<module> (fit.py:27);sum (site-packages/numba/a.py:5)_[j] 412\n"
    "python;[truncated];[libm.so.6+0x1f40];read_[k] 3\r\n"
    "# comment\n"
    "python;worker 12;dot (libblas.so)\t1.5\n";

// Beyond this, sums of counts are rounded by more than a sample.
constexpr double most_exact_samples = 1e12;

void require_same_as_folded(const Profile& profile) {
  const auto again = parse_profile(to_folded(profile).value());
  const double samples = profile.total().samples;
  if (samples > most_exact_samples) return;
  require(again && again->advice.empty() && !again->before);
  require(std::abs(again->profile.total().samples - samples) < 1);
}

bool run_folded(Bytes input) {
  const auto loaded = parse_profile(text_of(input), {.keep_order = input.size() % 2 == 0});
  if (!loaded) return false;
  require_same_as_folded(loaded->profile);
  if (loaded->before) require(to_folded(*loaded->before, loaded->profile).has_value());
  return !loaded->profile.entries().empty();
}

Seeds folded_seeds() {
  std::string utf16 = "\xff\xfe";
  for (const char c : std::string_view("a;b 1\n")) utf16 += {c, '\0'};
  return {std::string(folded_sample), "a;b 1 2\na;c 0 3\n", "a 1\rb 2\r", utf16, gzip("a;b 1\n")};
}

Profile timed_recording() {
  using namespace std::chrono_literals;
  Profile recording;
  recording.metadata = {.event = "cycles", .unit = "count", .quality = {1, 2, 3, 4, 5}};
  recording.metadata.start += 1'798'176'600s;
  recording.sources["fit.py"][7] = "total += x";
  recording.add_column({"cpu", "nanoseconds"});
  const FrameId caller = recording.intern(Frame{.name = "fit", .file = "fit.py", .line = 7});
  const FrameId callee = recording.intern(Frame{.name = "sum", .inlined = true});
  const StackId stack = recording.extend(recording.extend(StackId::Empty, caller), callee);
  const LabelsId thread = recording.intern(Labels{"main", 8, 7, "node", "job", "0"});
  const LoopTable::Loop loop{{.instructions = 5, .scalar_arithmetic = 1}, 2};
  recording.loops.add(LoopTable::place_of(recording.frame(caller)), 3, {&loop, 1});
  recording.add(stack, thread, {{2, 6e6}, {2e6}}, 0s);
  recording.add(stack, thread, {{1, 3e6}, {1e6}}, 2s);
  recording.add(recording.caller_of(stack), thread, {{0, 0}, {1e6}}, 1s);
  ProcessUsage usage{.cpus = {0, 1}, .allotted_cpus = 2};
  usage.memory.add(recording.metadata.start, 1 << 20);
  usage.memory.add(recording.metadata.start + 2s, 0);
  recording.add_usage(process_of(recording.labels(thread)), usage);
  const auto start = recording.metadata.start;
  recording.memory[5].add({start + 1s, {start, start + 2s}, {{0, 4096}, {1, 8192}}});
  return recording;
}

// Without gzip, whose checksum would stop every mutation.
bool run_pprof(Bytes input) {
  const auto profile = parse_pprof(text_of(input));
  if (!profile) return false;
  require_same_as_folded(*profile);
  require(parse_profile(to_pprof(*profile)).has_value());

  // These do arithmetic on the file's times.
  if (has_times(*profile)) {
    const WallSpan extent = extent_of(*profile);
    const Profile half = cut_to(*profile, {extent.start + extent.length() / 2, extent.end});
    require(half.entries().size() <= profile->entries().size() && !phases_of(*profile).empty());
  }
  require(explain(*profile).cores_allowed >= 0);
  if (const auto memory = with_memory_as_weight(*profile)) require(to_folded(*memory).has_value());

  Profile total = timed_recording();
  if (merge(total, *profile)) require(!total.timeline().empty());
  return !profile->entries().empty();
}

std::string plain_pprof(const Profile& profile) {
  const std::string compressed = to_pprof(profile);
  std::string_view rest = compressed;
  const ChunkSource inflated =
      gunzip([&rest]() -> Result<std::string_view> { return std::exchange(rest, {}); });
  return std::string(inflated().value());
}

Seeds pprof_seeds() {
  return {plain_pprof(timed_recording()),
          plain_pprof(parse_profile(folded_sample).value().profile)};
}

}  // namespace

std::vector<Target> profile_targets() {
  return {{"folded", run_folded, folded_seeds}, {"pprof", run_pprof, pprof_seeds}};
}

}  // namespace hotline::fuzz
