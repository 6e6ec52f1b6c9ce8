// capture_run FILE cpu|wall PROGRAM [ARGUMENT...]
//
// Records a workload, and writes the run to FILE for the replay tests. `tools/dev capture` runs it
// with an empty environment and an empty /tmp, as a capture holds all of both.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ranges>
#include <stdexcept>
#include <thread>

#include "access/process_status.h"
#include "base/file.h"
#include "process/proc_text.h"
#include "recorder/recorder.h"
#include "tests/replay/capture.h"
#include "tests/replay/tool/library_excerpt.h"
#include "tests/replay/tool/machine_observer.h"

namespace hotline {
namespace {

constexpr uint32_t capture_frequency = 500;

template <class T>
T or_throw(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().cause + ". " + result.error().fix);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

// Passes a sampler's events on, and adds them and the machine's state at each batch to a capture.
class CapturingSampler final : public Sampler {
 public:
  CapturingSampler(std::unique_ptr<Sampler> sampler, Capture& capture)
      : sampler_(std::move(sampler)), capture_(capture), observer_(capture.pid) {
    keep({});
  }

  std::vector<Event> take(Duration timeout, Duration /*batch_time*/) override {
    std::vector<Event> batch = keep(sampler_->take(timeout, {}));
    for (const pid_t pid : capture_.moments.back().processes | std::views::keys) {
      for (const pid_t tid : threads_of(pid)) sampler_->request_snapshot(pid, tid);
    }
    // Or the snapshots would wake us at once, and we would ask for the next.
    std::this_thread::sleep_for(timeout);
    return batch;
  }
  std::vector<Event> finish() override { return keep(sampler_->finish()); }
  void request_snapshot(pid_t /*pid*/, pid_t /*tid*/) override {}  // take() has asked for all.

  Result<pid_t> follow(pid_t pid, FollowFrom from) override { return sampler_->follow(pid, from); }
  void unfollow(pid_t pid) override { sampler_->unfollow(pid); }
  void watch_interpreter(pid_t pid, const InterpreterWatch& watch) override {
    sampler_->watch_interpreter(pid, watch);
  }
  void forget_interpreter(pid_t pid) override { sampler_->forget_interpreter(pid); }
  std::optional<std::string> kernel_function_at(Address /*address*/) override { return {}; }
  SamplerSetup setup() const override { return sampler_->setup(); }
  SamplerTotals totals() const override { return sampler_->totals(); }

 private:
  std::vector<Event> keep(std::vector<Event> batch) {
    capture_.moments.push_back(observer_.observe(batch));
    capture_.events.insert(capture_.events.end(), batch.begin(), batch.end());
    return batch;
  }

  std::unique_ptr<Sampler> sampler_;
  Capture& capture_;
  MachineObserver observer_;
};

// All that may be an address of code: each sample's program counter, and each word of its stack.
std::set<Address> sampled_addresses(const Capture& capture) {
  std::set<Address> addresses;
  for (const Event& event : capture.events) {
    const auto* sample = std::get_if<Sample>(&event.what);
    if (sample == nullptr) continue;
    addresses.insert(sample->registers.pc());
    for (ByteReader stack(sample->stack); stack.ok();) addresses.insert(stack.read<Address>());
  }
  return addresses;
}

void add_libraries(Capture& capture) {
  const std::set<Address> addresses = sampled_addresses(capture);
  std::map<std::string, std::set<FileOffset>> sampled;
  for (const Event& event : capture.events) {
    const auto* mapped = std::get_if<CodeMapped>(&event.what);
    if (mapped == nullptr) continue;
    std::set<FileOffset>& offsets = sampled[mapped->path];
    for (const Address address : addresses) {
      if (!mapped->range.contains(address)) continue;
      offsets.insert(mapped->offset + (address - mapped->range.start));
    }
  }
  for (const auto& [path, offsets] : sampled) {
    if (path == vdso_path) capture.vdso = excerpt_of_library(Host::local().vdso(), offsets);
    if (!path.starts_with("/usr/")) continue;
    capture.moments.front().files[path] =
        excerpt_of_library(bytes_of(or_throw(read_file(path))), offsets);
  }
}

// Python frames that were read after their sample are checked against the interpreter's machine
// code, which a capture leaves out. Our scripts stay long at each line, so frames that stood still
// are stored as the BPF sampler would have read them, at the instant of the sample.
void mark_still_frames_exact(Capture& capture) {
  for (Event& event : capture.events) {
    auto* sample = std::get_if<Sample>(&event.what);
    if (sample == nullptr || !sample->interpreter.stood_still) continue;
    sample->interpreter = {.frames = sample->interpreter.frames, .cut = sample->interpreter.cut};
  }
}

// The child runs `command` once `go` is closed.
pid_t start_held(char** command, UniqueFd& go) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  const UniqueFd held(ends[0]);
  go.reset(ends[1]);
  if (const pid_t child = ::fork(); child != 0) return child;
  go.reset();
  if (read_all(held.get())) ::execv(command[0], command);
  std::perror(command[0]);
  ::_exit(EXIT_FAILURE);
}

Capture capture_run(char** command, bool wall) {
  const Host& host = Host::local();
  UniqueFd go;
  Capture capture{.pid = start_held(command, go),
                  .frequency = capture_frequency,
                  .boot = host.now() - (host.wall_now() - host.boot_time())};
  const RecorderOptions options{.sampler = {.event = "cpu-clock",
                                            .frequency = capture.frequency,
                                            .kind = SamplerKind::Perf,
                                            .wall = wall}};
  DirectAccess access;
  // A recorder takes part because it tells the sampler where to find an interpreter's frames.
  const auto recorder = Recorder::start(
      access, host,
      std::make_unique<CapturingSampler>(or_throw(start_sampler(access, options.sampler)), capture),
      options);
  or_throw(recorder->await_exec(capture.pid));
  go.reset();
  while (!recorder->processes().empty()) recorder->run_for(options.sampler.latency);
  recorder->finish();

  int status = 0;
  ::waitpid(capture.pid, &status, 0);
  if (status != 0) throw std::runtime_error("the workload failed");
  if (recorder->progress().lost != 0) throw std::runtime_error("records were lost; try again");
  add_libraries(capture);
  mark_still_frames_exact(capture);
  return capture;
}

}  // namespace
}  // namespace hotline

int main(int count, char** words) try {
  if (count < 4) throw std::runtime_error("give FILE cpu|wall PROGRAM [ARGUMENT...]");
  const bool wall = std::string_view(words[2]) == "wall";
  hotline::write_capture(hotline::capture_run(words + 3, wall), words[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "capture_run: %s\n", error.what());
  return EXIT_FAILURE;
}
