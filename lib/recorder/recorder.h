#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "access/access.h"
#include "base/clock.h"
#include "base/result.h"
#include "process/host.h"
#include "profile/ownership/owner_overrides.h"
#include "profile/profile.h"
#include "sampling/sampler.h"

namespace hotline {

struct RecorderOptions {
  SamplerOptions sampler;
  bool internals = false;   // Keep interpreter, wrapper and dispatcher frames.
  bool keep_source = true;  // Put the text of sampled lines into the profile.
  bool meanwhile = true;    // Put the work of other threads under a line that waits.
  // Otherwise each sample keeps its own thread's stack, and none is held back.
  bool joins_stacks = true;
  bool explains_markers = true;  // The advice says why stacks have them.
  // How long samples may gather once the targets have started and loaded nothing for a while.
  Duration calm_batch_time = calm_latency;
  OwnerOverrides owners;
  // Called for each descendant when the recorder starts to follow it. It must not call the
  // recorder.
  std::function<void(pid_t child, pid_t parent)> on_child = [](pid_t, pid_t) {};
  // Called likewise, and after that, for each program that was not merely forked.
  std::function<void(const Labels&)> on_program = [](const Labels&) {};
  // With SamplerOptions::memory, the processes that get the same name here have one peak together.
  std::function<std::string(const Labels&)> memory_group_of = [](const Labels&) { return ""; };
};

struct RecorderProgress {
  uint64_t samples = 0;
  uint64_t lost = 0;
};

// Joins sampler, unwinder, JIT sources and runtimes, and hands out Profiles. One thread calls it.
class Recorder {
 public:
  static Result<std::unique_ptr<Recorder>> start(Access& access, const RecorderOptions& options);
  // The same with a sampler and a host of the caller's, as for the replay of a captured run.
  static std::unique_ptr<Recorder> start(Access& access, const Host& host,
                                         std::unique_ptr<Sampler> sampler,
                                         const RecorderOptions& options);
  virtual ~Recorder() = default;

  // Follows a running process with its present and future threads and descendants.
  virtual Result<void> attach(pid_t pid) = 0;
  // Follows a child of ours from its exec() on.
  virtual Result<void> await_exec(pid_t pid) = 0;
  // Stops following a process, and the descendants that attach(pid) led to.
  virtual void detach(pid_t pid) = 0;

  // Works through the events that are ready, after waiting at most `timeout` for some.
  virtual void run_for(Duration timeout) = 0;
  // How long run_for() can do without waking up just now. A shorter timeout costs CPU time.
  virtual Duration time_to_spare() const { return {}; }
  // Stops sampling and works through the last events.
  virtual void finish() = 0;

  // The processes that are followed and alive.
  virtual std::vector<pid_t> processes() const = 0;
  // The counts since the recorder started.
  virtual RecorderProgress progress() const = 0;
  // With SamplerOptions::memory, the most that a snapshot has shown so far.
  virtual uint64_t peak_bytes() const { return 0; }
  // Hands over what has been collected since the last call.
  virtual Profile take_profile() = 0;
  // A copy of that, which changes nothing of what take_profile() will give.
  virtual Profile profile_so_far() = 0;
  // As Sampler::take_unsampled().
  virtual UnsampledWeights take_unsampled() { return {}; }

  virtual SamplerSetup setup() const = 0;
  // What made the profile poorer and what the user can do about it, without duplicates.
  virtual std::vector<Advice> advice() const = 0;
};

}  // namespace hotline
