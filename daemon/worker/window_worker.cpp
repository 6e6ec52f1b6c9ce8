#include "daemon/worker/window_worker.h"

#include <functional>
#include <optional>

#include "daemon/orders.h"
#include "daemon/selection/process_facts.h"
#include "daemon/storage/names.h"
#include "daemon/worker/memory_keeper.h"
#include "daemon/worker/process_homes.h"
#include "daemon/worker/user_recorder.h"
#include "profile/formats/folded_writer.h"
#include "profile/formats/pprof_writer.h"
#include "profile/operations/merge.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

// At a low rate, waking up costs more than the samples do. A process that lives less long than this
// has ended before it is looked at, and is named from its binaries alone.
constexpr Duration window_latency = 250ms;

class WindowWorker {
 public:
  explicit WindowWorker(Channel& supervisor) : supervisor_(supervisor) {}

  Result<void> run(RemoteAccess& access, RecorderOptions options) {
    options.sampler.latency = window_latency;
    options.on_child = std::bind_front(&ProcessHomes::add_child, &homes_);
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
        if (auto sent = supervisor_.send_rest(orders::longest_silence); !sent) return sent;
      } else {
        recorder_->run_for(window_latency);
        memory_.trim_if_grown();
      }
    }
    return {};
  }

 private:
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
         recorder_->take_profiles(std::bind_front(&ProcessHomes::folder_of, &homes_))) {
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
    if (homes_.has_earlier_holder(order)) {
      collect();
      homes_.forget(order.pid);
    }
    homes_.add_selected(order);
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
      auto folded = to_folded(profile);
      if (!folded) return folded.error();
      supervisor_.send(
          orders::Report(orders::WindowFiles{folder, to_pprof(profile), std::move(*folded)}));
      // One at a time: all of them, spelled out, can be more than a worker may hold.
      if (auto sent = supervisor_.send_rest(orders::longest_silence); !sent) return sent.error();
    }
    control::RecorderState state = recorder_->state();
    homes_.keep_only(state.processes);
    memory_.trim();
    return state;
  }

  control::Reply obey(const control::Locate& order) {
    if (auto location = homes_.locate(order.pid)) return std::move(*location);
    return control::not_profiled(order.pid);
  }

  Channel& supervisor_;
  std::optional<UserRecorder> recorder_;
  ProcessHomes homes_;
  ProfileParts open_;
  MemoryKeeper memory_;
  bool is_done_ = false;
};

}  // namespace

Result<void> keep_windows(Channel& supervisor, RemoteAccess& access, RecorderOptions options) {
  return WindowWorker(supervisor).run(access, std::move(options));
}

}  // namespace hotline
