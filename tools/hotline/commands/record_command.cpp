#include <algorithm>
#include <functional>
#include <optional>
#include <thread>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/profile_input.h"
#include "tools/hotline/common/profile_output.h"
#include "tools/hotline/launch/launched_command.h"
#include "tools/hotline/launch/runtime_hooks.h"
#include "tools/hotline/launch/signal_inbox.h"
#include "tools/hotline/launch/signal_relay.h"
#include "tools/hotline/recording/orphans.h"
#include "tools/hotline/recording/periodic_saver.h"
#include "tools/hotline/recording/progress_line.h"
#include "tools/hotline/recording/record_summary.h"
#include "tools/hotline/recording/recording_outputs.h"
#include "tools/hotline/recording/recording_session.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

// How soon a signal or the target's end is noticed, unless the targets only repeat themselves.
constexpr Duration record_tick = 50ms;
constexpr Duration progress_interval = 250ms;
// After Ctrl-C or SIGTERM, a command gets this long to end before its profile is written.
constexpr Duration grace_period = 500ms;

Result<double> parse_duration(std::string_view text) {
  const double seconds = parse_decimal(text).value_or(0);
  if (seconds <= 0) return failure("'{}' is not a number of seconds above 0", text);
  return seconds;
}

// Longer than any run, and short enough to add to the present time.
Duration bounded(double seconds) { return duration_of_seconds(std::min(seconds, 1e9)); }

std::string command_line_of(pid_t pid) {
  const std::string words = read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
  return std::string(trim(fmt::format("{}", fmt::join(split(words, '\0'), " "))));
}

class RecordCommand final : public Command {
 public:
  std::string_view usage() const override {
    return "[OPTIONS] -- COMMAND...\n[OPTIONS] -p PID[,PID...]";
  }

  void declare(CommandLine& line) override {
    options_.declare(line);
    line.flag("memory", options_.recorder.sampler.memory,
              "also find which lines hold the resident memory at its peak");
    line.option("duration,d", "SECONDS", parsed_into(duration_, parse_duration),
                "stop after this long (default: when the target ends, or at Ctrl-C)");
    line.option("delay", "SECONDS", delay_, "start sampling this late");
    line.option("save-every", "SECONDS", save_interval_,
                "rewrite the outputs that are regular files this often while recording (default "
                "60; 0 for never)");
    line.option("output,o", "FILE", output_patterns_,
                "a " + output_extensions() +
                    " file, or - for folded on stdout; repeatable; %p is the "
                    "pid, %h the host, %j the job, %r the rank (default: hotline.folded, "
                    "hotline.pb.gz and hotline.svg)");
    line.flag_against("no-source", options_.recorder.keep_source,
                      "keep source text out of the recording");
    line.flag("no-runtime-hooks", no_hooks_, "leave COMMAND's environment untouched");
    declare_dropping(line, filter_);
    line.command(command_);
  }

  Result<int> run() override {
    if (command_.empty() == options_.pids.empty()) {
      return usage_failure(
                 "{}", command_.empty() ? "nothing to record" : "both -p and a command are given")
          .with_fix("Use `hotline record -- COMMAND...` or `hotline record -p PID`.");
    }
    return command_.empty() ? attach() : launch();
  }

 private:
  Result<int> attach() {
    const SignalInbox signals;
    auto outputs = RecordingOutputs::plan(output_patterns_, options_.pids.front());
    if (!outputs) return outputs.error();
    if (delay_ > 0) {
      // What is wrong should be said now, and not after the wait.
      if (const auto trial = attach_recorder(options_); !trial) return trial.error();
      const auto goes_on = [&] {
        return !signals.receive_stop_request() && Host::local().has_process(options_.pids.front());
      };
      if (!wait_out_delay(goes_on)) return ended_during_delay();
    }
    const auto recorder = attach_recorder(options_);
    if (!recorder) return recorder.error();

    title_ = command_line_of(options_.pids.front());
    print_status(fmt::format("hotline: recording {}{}\n", fmt::join(options_.pids, ", "),
                             duration_ ? fmt::format(" for {} s", *duration_) : "; Ctrl-C stops"));
    record_while(**recorder, *outputs, ProgressLine::Place::AtCursor, [&] {
      return !signals.receive_stop_request() && follows_any(**recorder, options_.pids);
    });
    return save(**recorder, !follows_any(**recorder, options_.pids), *outputs) ? 0 : 1;
  }

  Result<int> launch() {
    auto command =
        LaunchedCommand::hold(command_, no_hooks_ ? std::vector<HookVariable>{} : runtime_hooks());
    if (!command) return command.error();
    auto relay = SignalRelay::start(command->pid(), command_);
    if (!relay) return relay.error();
    auto outputs = RecordingOutputs::plan(output_patterns_, command->pid());
    if (!outputs) return outputs.error();
    options_.recorder.sampler.expected_targets = {command->pid()};
    auto recorder = start_recorder(options_.recorder);
    if (!recorder) return recorder.error();
    if (const auto armed = (*recorder)->await_exec(command->pid()); !armed) return armed.error();
    // That recorder has only shown that there will be one when it is needed.
    if (delay_ > 0) recorder->reset();
    if (const auto started = command->release(); !started) return started.error();
    title_ = fmt::format("{}", fmt::join(command_, " "));

    Timestamp give_up = Timestamp::max();
    const auto goes_on = [&] {
      if ((*relay)->is_stop_requested()) give_up = std::min(give_up, Clock::now() + grace_period);
      return !command->has_ended() && Clock::now() < give_up;
    };
    if (delay_ > 0) {
      options_.pids = {command->pid()};
      recorder = wait_out_delay(goes_on) ? attach_recorder(options_) : ended_during_delay();
    }
    bool saved = false;
    if (recorder) {
      record_while(**recorder, *outputs, ProgressLine::Place::BottomRow, goes_on);
      saved = save(**recorder, command->has_ended() && !(*relay)->is_stop_requested(), *outputs);
      recorder->reset();
    } else {
      print_error(recorder.error());
    }

    if (!command->has_ended()) print_status("hotline: waiting for the command to end\n");
    command->await_end();
    relay->reset();
    const int status = command->take_exit_status();
    return status == 0 && !saved ? 1 : status;
  }

  // Returns whether there is still something to record.
  bool wait_out_delay(const std::function<bool()>& goes_on) const {
    const Timestamp end = Clock::now() + bounded(delay_);
    while (goes_on()) {
      if (Clock::now() >= end) return true;
      std::this_thread::sleep_until(std::min(end, Clock::now() + record_tick));
    }
    return false;
  }

  Error ended_during_delay() const {
    return failure("nothing was recorded: the run ended within the --delay of {} s", delay_);
  }

  Profile as_asked_for(Profile profile) const {
    profile.metadata.command = title_;
    return filter_.changes_nothing() ? std::move(profile) : filtered(profile, filter_);
  }

  void record_while(Recorder& recorder, RecordingOutputs& outputs, ProgressLine::Place place,
                    const std::function<bool()>& wanted) const {
    PeriodicSaver saver(outputs, bounded(save_interval_));
    ProgressLine line(place);
    const Timestamp began = Clock::now();
    const Timestamp end = duration_ ? began + bounded(*duration_) : Timestamp::max();
    Timestamp shown = began;
    for (Timestamp now = began; wanted() && now < end; now = Clock::now()) {
      // Reading the counters interrupts every running thread, so it is not done in vain.
      if (now - shown >= progress_interval && ProgressLine::is_visible()) {
        const RecorderProgress progress = recorder.progress();
        line.show(fmt::format("hotline: {:.1f} s, {} samples, {} lost", seconds_in(now - began),
                              with_commas(progress.samples), with_commas(progress.lost)));
        shown = now;
      }
      recorder.run_for(std::min(std::max(record_tick, recorder.time_to_spare()), end - now));
      if (options_.recorder.sampler.memory) saver.note_memory(recorder.peak_bytes());
      saver.poll([&] { return as_asked_for(recorder.profile_so_far()); });
    }
    saver.finish();
  }

  // Ends the recording, and says whether every output was written as asked.
  bool save(Recorder& recorder, bool has_target_ended, RecordingOutputs& outputs) const {
    const std::optional<Advice> orphans =
        has_target_ended ? advice_on_orphans(recorder) : std::nullopt;
    recorder.finish();
    const Profile profile = as_asked_for(recorder.take_profile());

    const RecordingOutputs::Outcome outcome = outputs.write(profile);
    print_summary(profile, recorder.setup(), outcome.written, recorder.advice(), orphans);
    std::ranges::for_each(outcome.notes, print_advice);
    std::ranges::for_each(outcome.errors, print_error);
    return outcome.errors.empty();
  }

  RecordOptions options_;
  std::vector<std::string> command_;
  std::vector<std::string> output_patterns_;
  std::optional<double> duration_;
  double delay_ = 0;
  double save_interval_ = 60;
  Filter filter_;
  std::string title_;
  bool no_hooks_ = false;
};

}  // namespace

std::unique_ptr<Command> make_record_command() { return std::make_unique<RecordCommand>(); }

}  // namespace hotline
