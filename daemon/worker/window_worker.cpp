#include "daemon/worker/window_worker.h"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/file.h"
#include "base/memory_map.h"
#include "base/text.h"
#include "code/mapped_binaries.h"
#include "daemon/orders.h"
#include "daemon/selection/process_facts.h"
#include "daemon/storage/names.h"
#include "daemon/worker/user_recorder.h"
#include "profile/folded_writer.h"
#include "profile/merge.h"
#include "profile/pprof_writer.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

// At a low rate, waking up costs more than the samples do. A process that lives less long than this
// has ended before it is looked at, and is named from its binaries alone.
constexpr Duration window_latency = 250ms;
constexpr Duration longest_send = 60s;

// A worker lives for weeks, so it gives back what indexing a library has left resident.
class MemoryKeeper {
 public:
  void trim_if_grown() {
    constexpr size_t slack = size_t{4} << 20;
    if (resident_bytes() > trimmed_bytes_ + slack) trim();
  }

  void trim() {
    evict_mapped_binaries();
    ::malloc_trim(0);
    trimmed_bytes_ = resident_bytes();
  }

 private:
  size_t resident_bytes() const {
    std::array<std::byte, 64> buffer{};
    if (!sizes_ || !read_at(sizes_->get(), FileOffset(0), buffer)) return 0;
    std::string_view pages = text_of(buffer);
    take_until(pages, ' ');
    return parse_integer<size_t>(take_until(pages, ' ')).value_or(0) * page_size();
  }

  Result<UniqueFd> sizes_ = open_at(AT_FDCWD, "/proc/self/statm");
  size_t trimmed_bytes_ = 0;
};

class WindowWorker {
 public:
  explicit WindowWorker(Channel& supervisor) : supervisor_(supervisor) {}

  Result<void> run(RemoteAccess& access, RecorderOptions options) {
    options.sampler.latency = window_latency;
    options.on_child = [this](pid_t child, pid_t parent) { adopt(child, parent); };
    auto started = UserRecorder::start(access, options);
    if (!started) return started.error();
    recorder_ = std::move(*started);
    supervisor_.send(orders::Report(recorder_->state()));

    while (!is_done_) {
      const auto order = supervisor_.receive<orders::Order>();
      if (!order) return order.error();
      if (*order) {
        supervisor_.send(orders::Report(
            std::visit([this](const auto& each) { return this->obey(each); }, **order)));
        if (auto sent = supervisor_.send_rest(longest_send); !sent) return sent;
      } else {
        recorder_->run_for(window_latency);
        memory_.trim_if_grown();
      }
    }
    return {};
  }

 private:
  // Where a process's samples go unless it is part of a job: into its own folder if it was selected
  // itself, else into that of its nearest selected ancestor. So a build does not fill a folder for
  // each compiler that it runs.
  struct Home {
    std::string folder;
    std::chrono::system_clock::time_point since;
    std::optional<uint64_t> own_start_ticks;  // If it was selected itself.
    std::string job;                          // Of its latest samples.
  };

  void adopt(pid_t child, pid_t parent) {
    if (const auto known = homes_.find(child); known != homes_.end()) {
      const auto process = facts_about(child);
      if (!process || process->start_ticks == known->second.own_start_ticks) return;
    }
    if (const auto family = homes_.find(parent); family != homes_.end()) {
      homes_[child] = {family->second.folder, std::chrono::system_clock::now()};
    }
  }

  std::string folder_of(const Labels& labels) {
    const auto home = homes_.find(static_cast<pid_t>(labels.pid));
    if (home != homes_.end()) home->second.job = labels.job;
    if (!labels.job.empty()) return job_folder(labels.job);
    return home != homes_.end() ? home->second.folder : std::string(overflow_folder);
  }

  // So that a flush has all that ran before it.
  void await_samples_in_rings() {
    const Timestamp drained = Clock::now() + window_latency + window_latency / 5;
    for (Timestamp now = Clock::now(); now < drained; now = Clock::now()) {
      recorder_->run_for(drained - now);
    }
  }

  // Moves what the recorder has into the open window.
  void collect() {
    recorder_->run_for({});
    for (auto& [folder, part] :
         recorder_->take_profiles(std::bind_front(&WindowWorker::folder_of, this))) {
      const bool has_room = open_.contains(folder) || open_.size() + 1 < orders::most_folders;
      const auto [entry, is_new] =
          open_.try_emplace(has_room ? folder : std::string(overflow_folder), std::move(part));
      // One recorder has one event, so the merge cannot be refused.
      if (!is_new)
        static_cast<void>(merge(entry->second, part));  // NOLINT(bugprone-use-after-move)
    }
  }

  static control::Reply obey(const orders::Begin& /*order*/) { return failure("already begun"); }

  control::Reply obey(const orders::Follow& order) {
    const auto process = facts_about(order.pid);
    if (process && process->start_ticks != order.start_ticks) {
      return failure("process {}", order.pid).caused_by(ESRCH);
    }
    const auto known = homes_.find(order.pid);
    const bool is_reused = known != homes_.end() && known->second.own_start_ticks.value_or(
                                                        order.start_ticks) != order.start_ticks;
    if (is_reused) {
      collect();
      homes_.erase(order.pid);
    }
    Home& home = homes_.try_emplace(order.pid, Home{.since = std::chrono::system_clock::now()})
                     .first->second;
    home.folder = process_folder(order.name, order.pid);
    home.own_start_ticks = order.start_ticks;
    if (const auto attached = recorder_->recorder().attach(order.pid); !attached)
      return attached.error();
    return control::Done{};
  }

  control::Reply obey(const control::Detach& order) {
    recorder_->detach(order.pid);
    return control::Done{};
  }

  control::Reply obey(const orders::CloseWindow& order) {
    is_done_ = order.last;
    if (order.last) {
      recorder_->recorder().finish();
    } else {
      await_samples_in_rings();
    }
    collect();
    for (const auto& [folder, profile] : std::exchange(open_, {})) {
      const orders::Report files =
          orders::WindowFiles{folder, to_pprof(profile), to_folded(profile)};
      supervisor_.send(files);
    }
    control::RecorderState state = recorder_->state();
    std::erase_if(homes_, [&](const auto& entry) {
      return !std::ranges::binary_search(state.processes, entry.first);
    });
    memory_.trim();
    return state;
  }

  control::Reply obey(const control::Locate& order) {
    const auto found = homes_.find(order.pid);
    if (found == homes_.end()) return control::not_profiled(order.pid);
    const Home& home = found->second;
    return control::Location{home.job.empty() ? home.folder : job_folder(home.job),
                             !home.job.empty() || !home.own_start_ticks,
                             std::chrono::system_clock::to_time_t(home.since)};
  }

  Channel& supervisor_;
  std::optional<UserRecorder> recorder_;
  std::map<pid_t, Home> homes_;
  ProfileParts open_;
  MemoryKeeper memory_;
  bool is_done_ = false;
};

}  // namespace

Result<void> keep_windows(Channel& supervisor, RemoteAccess& access, RecorderOptions options) {
  return WindowWorker(supervisor).run(access, std::move(options));
}

}  // namespace hotline
