#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <set>
#include <string>

#include "recorder/recorder.h"
#include "tests/replay/capture.h"
#include "tests/replay/support/staged_host.h"

namespace hotline {

// Those in tests/replay/captures, by name. tools/dev.d/replay.sh says what each is a run of.
const std::map<std::string, Capture>& all_captures();
inline const Capture& capture_named(const std::string& name) { return all_captures().at(name); }

// A real recorder at work on a captured run. Its clock jumps from one moment to the next.
class Replay {
 public:
  // Samples of sleep are handed over only with `options.sampler.wall`. With
  // `options.sampler.event`, the captured samples pass for those of other events.
  explicit Replay(Capture capture, RecorderOptions options = {});
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  // Follows the workload from its start, as `hotline record -- COMMAND` does.
  void launch();
  // Goes to the first moment after `time` without recording. Call recorder().attach() then.
  void skip_to(Timestamp time);

  // Runs the recorder up to the first moment after `time`, which may lie beyond the capture's end.
  void run_until(Timestamp time);
  // Runs it to the end, and returns what has been collected since the last take_profile().
  Profile finish();

  Recorder& recorder() { return *recorder_; }
  StagedHost& host() { return host_; }
  // The processes whose counters the recorder has opened and not closed.
  const std::set<pid_t>& followed() const;
  // The latest top that the recorder has given Sampler::watch_deep_stack(), by thread.
  const std::map<pid_t, Address>& watched_stacks() const;
  // The same for Sampler::set_stack_top().
  const std::map<pid_t, Address>& stack_tops() const;
  // Whether any of the recorder's advice has this text in it.
  bool advises(std::string_view text) const;

 private:
  class CapturedSampler;

  Capture capture_;
  StagedHost host_{capture_};
  CapturedSampler* sampler_;  // The recorder owns it.
  std::unique_ptr<Recorder> recorder_;
};

// The profile of a whole run, from its launch.
Profile replay(Capture capture, RecorderOptions options = {});

}  // namespace hotline
