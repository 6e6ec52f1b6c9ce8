#include <algorithm>
#include <array>

#include "base/atomic_file.h"
#include "base/text.h"
#include "base/user_database.h"
#include "control/client.h"
#include "profile/loading/loader.h"
#include "profile/operations/split.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/ended_process.h"
#include "tools/hotline/common/profile_output.h"

namespace hotline {
namespace {

std::string user_status_text(const control::UserStatus& user) {
  std::string text = fmt::format("user {}", user.uid);
  if (const auto entry = look_up_user(std::to_string(user.uid)).value_or(std::nullopt)) {
    text += fmt::format(" ({})", printable(entry->name));
  }
  text += user.worker != 0 ? fmt::format(": worker {}", user.worker) : ": no worker";
  if (!user.setup.event.empty()) {
    text += printable(fmt::format(", {} at {} Hz, {} sampler", user.setup.event,
                                  user.setup.frequency, user.setup.sampler));
  }
  text += '\n';
  for (const auto& [pid, name, state] : user.processes) {
    text += fmt::format("{:>9}  {:<15}  {}\n", pid, printable(name), printable(state));
  }
  for (const auto& [problem, fix] : user.advice) {
    text += printable(fmt::format("  note: {}.{}{}", problem, fix.empty() ? "" : " ", fix)) + '\n';
  }
  return text;
}

class CtlCommand final : public Command {
 public:
  std::string_view usage() const override {
    return "[OPTIONS] status\n[OPTIONS] attach PID\n[OPTIONS] detach PID\n[OPTIONS] flush\n"
           "[OPTIONS] profile PID";
  }

  void declare(CommandLine& line) override {
    line.option("socket", "PATH", socket_,
                fmt::format("the daemon's socket (default: $HOTLINE_SOCKET, or {})",
                            control::default_socket));
    line.option("output,o", "FILE", outputs_,
                "for `profile`: a " + output_extensions() +
                    " file; repeatable (default: "
                    "folded on stdout)");
    line.operands(words_);
  }

  Result<int> run() override {
    if (const auto done = dispatch(); !done) return done.error();
    return 0;
  }

 private:
  Result<void> dispatch() const {
    const std::string verb = words_.empty() ? "" : words_.front();
    if (!outputs_.empty() && verb != "profile") return usage_failure("only `profile` takes -o");
    if (verb == "status" || verb == "flush") {
      if (words_.size() > 1) return usage_failure("`{}` takes no argument", verb);
      return verb == "status" ? show_status() : order(control::Flush{});
    }
    if (verb != "attach" && verb != "detach" && verb != "profile") {
      return usage_failure("choose status, attach, detach, flush or profile");
    }
    if (words_.size() != 2) return usage_failure("`{}` takes one PID", verb);
    const auto pid = parse_pid(words_.back());
    if (!pid) return pid.error();
    if (verb == "profile") return fetch_profile(*pid);
    return verb == "attach" ? order(control::Attach{*pid}) : order(control::Detach{*pid});
  }

  template <class Answer>
  Result<Answer> ask(const control::Request& request) const {
    auto client = control::Client::connect(socket_);
    if (!client) return client.error();
    return client->ask<Answer>(request);
  }

  Result<void> order(const control::Request& request) const {
    if (const auto done = ask<control::Done>(request); !done) return done.error();
    return {};
  }

  Result<void> show_status() const {
    const auto status = ask<control::Status>(control::GetStatus{});
    if (!status) return status.error();
    std::string text =
        fmt::format("hotlined samples at {} Hz into {}, in windows of {} s.\n", status->frequency,
                    printable(status->output_dir), status->window_seconds);
    for (const control::UserStatus& user : status->users) text += '\n' + user_status_text(user);
    if (status->users.empty()) text += "It profiles no process that you may see.\n";
    return write_output("-", text);
  }

  // The daemon knows only the processes that still run.
  Result<control::Location> locate(pid_t pid) const {
    auto place = ask<control::Location>(control::Locate{pid});
    if (place || (place.error().system_code != ESRCH && place.error().system_code != EACCES)) {
      return place;
    }
    const auto status = ask<control::Status>(control::GetStatus{});
    auto found = status ? locate_ended_process(status->output_dir, pid) : std::nullopt;
    if (found) return std::move(*found);
    return place.error().with_fix("No process that had this PID has left you samples either.");
  }

  Result<Profile> load_windows_of(pid_t pid) const {
    if (const auto flushed = order(control::Flush{}); !flushed) {
      // Only a full disk is reported here. Other failures, such as no daemon, recur in the next
      // request.
      if (flushed.error().system_code == ENOSPC || flushed.error().system_code == EDQUOT) {
        print_advice(
            {"the latest samples are missing: " + flushed.error().cause, flushed.error().fix});
      }
    }
    const auto place = locate(pid);
    if (!place) return place.error();

    const Error no_samples = failure("process {} has no samples yet", pid)
                                 .with_fix("It is sampled only while it runs on a CPU.");
    const WallTime since{std::chrono::seconds(place->followed_since - 1)};
    auto loaded = load_profiles(std::array{place->folder}, {.with_timeline = true, .since = since});
    if (!loaded) return loaded.error().system_code == ENOENT ? no_samples : loaded.error();
    std::ranges::for_each(loaded->advice, print_advice);
    if (!place->is_shared) return std::move(loaded->profile);
    ProfileParts parts = split_profile(loaded->profile, [pid](const Labels& labels) {
      return std::cmp_equal(labels.pid, pid) ? "wanted" : "";
    });
    if (parts.empty()) return no_samples;
    return std::move(parts.begin()->second);
  }

  Result<void> fetch_profile(pid_t pid) const {
    if (auto usable = check_profile_outputs(outputs_); !usable) return usable;
    const auto profile = load_windows_of(pid);
    if (!profile) return profile.error();
    return outputs_.empty() ? write_profile(*profile, "-") : write_profiles(*profile, outputs_);
  }

  std::string socket_ = control::socket_path();
  std::vector<std::string> outputs_;
  std::vector<std::string> words_;
};

}  // namespace

std::unique_ptr<Command> make_ctl_command() { return std::make_unique<CtlCommand>(); }

}  // namespace hotline
