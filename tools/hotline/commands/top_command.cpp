#include <unistd.h>

#include <deque>

#include "base/atomic_file.h"
#include "profile/operations/merge.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/profile_input.h"
#include "tools/hotline/launch/signal_inbox.h"
#include "tools/hotline/recording/recording_session.h"
#include "tools/hotline/top/live_table.h"

namespace hotline {
namespace {

constexpr Duration refresh_interval = std::chrono::seconds(1);
constexpr Duration key_interval = std::chrono::milliseconds(50);
// In seconds. It is bounded because each refresh merges all the seconds in the window.
constexpr uint32_t longest_window = 300;

class TopCommand final : public Command {
 public:
  std::string_view usage() const override { return "[OPTIONS] -p PID[,PID...]"; }

  void declare(CommandLine& line) override {
    options_.declare(line);
    line.option("window", "SECONDS", window_,
                fmt::format("how far back the table looks (default {})", window_));
    declare_filter(line, filter_);
  }

  Result<int> run() override {
    if (const auto usable = check_usage(); !usable) return usable.error();
    const SignalInbox signals;
    const auto recorder = attach_recorder(options_);
    if (!recorder) return recorder.error();

    LiveTable table(filter_);
    if (const auto watched = watch(**recorder, table, signals); !watched) return watched.error();
    if (!follows_any(**recorder, options_.pids)) print_status("hotline: the target has ended\n");
    if (const auto written = write_output("-", table.summary()); !written) return written.error();
    for (const Advice& advice : (*recorder)->advice()) print_advice(advice);
    return 0;
  }

 private:
  Result<void> check_usage() const {
    if (options_.pids.empty()) return usage_failure("no process given: add -p PID");
    if (window_ < 1 || window_ > longest_window) {
      return usage_failure("--window: {} is not from 1 to {} seconds", window_, longest_window)
          .with_fix("For a longer time, use `hotline record` and `hotline report`.");
    }
    if (!is_terminal(STDIN_FILENO) || !is_terminal(STDOUT_FILENO)) {
      return failure("top needs a terminal")
          .with_fix("In a script, use: hotline record -p PID -d 10 -o - | hotline report -");
    }
    return {};
  }

  // Until the user quits or the target ends.
  Result<void> watch(Recorder& recorder, LiveTable& table, const SignalInbox& signals) {
    auto screen = Screen::open();
    if (!screen) return screen.error();
    Timestamp next_refresh = Clock::now() + refresh_interval;
    bool is_stale = true;
    while (!signals.receive_stop_request() && follows_any(recorder, options_.pids)) {
      if (std::exchange(is_stale, false)) screen->show(table.lines(screen->height()));
      recorder.run_for(key_interval);
      while (const std::optional<int> key = screen->take_key()) {
        if (*key == 'q') return {};
        table.press(*key);
        is_stale = true;
      }
      if (Clock::now() < next_refresh) continue;
      next_refresh = Clock::now() + refresh_interval;
      if (auto refreshed = refresh(recorder, table); !refreshed) return refreshed;
      is_stale = true;
    }
    recorder.finish();
    return refresh(recorder, table);
  }

  // Older seconds are dropped whole, frames and all, so memory does not grow with time.
  Result<void> refresh(Recorder& recorder, LiveTable& table) {
    seconds_.push_back(recorder.take_profile());
    if (seconds_.size() > window_) seconds_.pop_front();
    Profile recent;
    for (const Profile& second : seconds_) {
      if (auto merged = merge(recent, second); !merged) return merged;
    }
    table.update(std::move(recent));
    return {};
  }

  RecordOptions options_;
  Filter filter_;
  uint32_t window_ = 10;
  std::deque<Profile> seconds_;
};

}  // namespace

std::unique_ptr<Command> make_top_command() { return std::make_unique<TopCommand>(); }

}  // namespace hotline
