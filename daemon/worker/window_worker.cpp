#include "daemon/worker/window_worker.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "daemon/selection/process_info.h"
#include "daemon/storage/names.h"
#include "daemon/worker/heap_trimmer.h"
#include "daemon/worker/process_folders.h"
#include "daemon/worker/uncovered_time.h"
#include "daemon/worker/user_recorder.h"
#include "daemon/worker_protocol.h"
#include "profile/formats/folded/folded_writer.h"
#include "profile/formats/pprof/pprof_writer.h"
#include "profile/operations/merge.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

// A new program must be noticed before its first sample, or that has no Python frames.
constexpr Duration ring_latency = 25ms;
// Samples alone are handled this seldom because, at a low rate, waking up costs more than they do.
constexpr Duration window_latency = 250ms;

// Folded text is many times larger than pprof, and is left out rather than cost the window.
worker_protocol::WindowFiles files_of(const std::string& folder, const Profile& profile) {
  constexpr size_t room_for_the_rest = 1024;
  worker_protocol::WindowFiles files{folder, to_pprof(profile)};
  auto folded = to_folded(profile);
  if (folded && files.pprof.size() + folded->size() + room_for_the_rest <=
                    worker_protocol::longest_response) {
    files.folded = std::move(*folded);
  }
  return files;
}

class WindowWorker {
 public:
  explicit WindowWorker(Channel& supervisor) : supervisor_(supervisor) {}

  Result<void> run(RemoteAccess& access, RecorderOptions options) {
    options.sampler.latency = ring_latency;
    options.calm_batch_time = window_latency;
    options.sampler.shares_cgroups = true;
    options.on_child = std::bind_front(&ProcessFolders::add_child, &folders_);
    options.on_program = std::bind_front(&ProcessFolders::add_program, &folders_);
    options.memory_group_of = std::bind_front(&ProcessFolders::folder_of, &folders_);
    auto started = UserRecorder::start(access, options);
    if (!started) return started.error();
    recorder_ = std::move(*started);
    supervisor_.send(worker_protocol::Response(recorder_->state()));

    while (!is_done_) {
      const auto request = supervisor_.receive<worker_protocol::Request>();
      if (!request) return request.error();
      if (*request) {
        supervisor_.send(worker_protocol::Response(
            std::visit([this](const auto& each) { return this->handle(each); }, **request)));
        if (auto sent = supervisor_.send_rest(worker_protocol::reply_timeout); !sent) return sent;
      } else {
        recorder_->run_for(window_latency);
        memory_.trim_if_grown();
      }
    }
    return {};
  }

 private:
  // Waits for the samples that are still in the ring buffers, so that a flush includes them.
  void await_samples_in_rings() {
    const Timestamp drained = Clock::now() + window_latency + window_latency / 5;
    for (Timestamp now = Clock::now(); now < drained; now = Clock::now()) {
      recorder_->run_for(drained - now);
    }
  }

  ProfileParts take_parts() {
    const auto folder_of = std::bind_front(&ProcessFolders::folder_of, &folders_);
    const Profile whole = recorder_->take_profile();
    ProfileParts parts = split_profile(whole, folder_of);
    uncovered_.hand_out(recorder_->recorder().take_unsampled(), whole, folder_of, parts);
    return parts;
  }

  // Moves what the recorder has into the open window.
  void collect() {
    recorder_->run_for({});
    for (auto& [folder, part] : take_parts()) {
      const bool has_room =
          open_.contains(folder) || open_.size() + 1 < worker_protocol::most_folders;
      const auto [entry, is_new] =
          open_.try_emplace(has_room ? folder : std::string(overflow_folder), std::move(part));
      // One recorder has one event, so the merge cannot be refused.
      if (!is_new)
        static_cast<void>(merge(entry->second, part));  // NOLINT(bugprone-use-after-move)
    }
  }

  static control::Reply handle(const worker_protocol::Start& /*request*/) {
    return failure("already begun");
  }

  static control::Reply handle(const worker_protocol::AddToMerge& /*request*/) {
    return failure("not the worker of a merge");
  }

  control::Reply handle(const worker_protocol::Follow& request) {
    const auto process = read_process_info(request.pid);
    if (process && process->start_ticks != request.start_ticks) {
      return failure("process {}", request.pid).caused_by(ESRCH);
    }
    if (folders_.is_reused_pid(request)) {
      collect();
      folders_.forget(request.pid);
    }
    folders_.add_selected(request);
    Recorder& recorder = recorder_->recorder();
    const bool is_new = !std::ranges::binary_search(recorder.processes(), request.pid);
    if (const auto attached = recorder.attach(request.pid); !attached) return attached.error();
    if (is_new && request.before_selection) {
      uncovered_.add_time_since(*request.before_selection, request.pid);
    }
    return control::Done{};
  }

  control::Reply handle(const control::Detach& request) {
    recorder_->detach(request.pid);
    return control::Done{};
  }

  control::Reply handle(const worker_protocol::CloseWindow& request) {
    is_done_ = request.last;
    if (request.last) {
      recorder_->recorder().finish();
    } else {
      await_samples_in_rings();
    }
    collect();
    for (const auto& [folder, profile] : std::exchange(open_, {})) {
      supervisor_.send(worker_protocol::Response(files_of(folder, profile)));
      // Send each before encoding the next, because together they can exceed the worker's memory
      // limit.
      if (auto sent = supervisor_.send_rest(worker_protocol::reply_timeout); !sent)
        return sent.error();
    }
    control::RecorderState state = recorder_->state();
    folders_.keep_only(state.processes);
    memory_.trim();
    return state;
  }

  control::Reply handle(const control::Locate& request) {
    if (auto location = folders_.locate(request.pid)) return std::move(*location);
    return control::not_profiled(request.pid);
  }

  Channel& supervisor_;
  std::optional<UserRecorder> recorder_;
  ProcessFolders folders_;
  UncoveredTime uncovered_;
  ProfileParts open_;
  HeapTrimmer memory_;
  bool is_done_ = false;
};

}  // namespace

Result<void> keep_windows(Channel& supervisor, RemoteAccess& access, RecorderOptions options) {
  return WindowWorker(supervisor).run(access, std::move(options));
}

}  // namespace hotline
