#include "daemon/worker/worker.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <new>

#include "base/file.h"
#include "daemon/privilege/credentials.h"
#include "daemon/worker/merge_worker.h"
#include "daemon/worker/session_worker.h"
#include "daemon/worker/window_worker.h"
#include "daemon/worker_protocol.h"
#include "sampling/sampler_names.h"

namespace hotline {
namespace {

// Heap and stacks; mapped binaries do not count.
constexpr rlim_t worker_memory = rlim_t{1} << 30;

Result<void> confine(const worker_protocol::Start& begin, pid_t supervisor) {
  ::prctl(PR_SET_NAME, std::string(worker_protocol::worker_name).c_str());
  // When the service is out of memory, sessions and merges go first, and the supervisor last.
  if (const auto score = open_at(AT_FDCWD, "/proc/self/oom_score_adj", O_WRONLY)) {
    static_cast<void>(write_all(score->get(), begin.is_session || begin.is_merge ? "900" : "500"));
  }
  rlimit memory{};
  ::getrlimit(RLIMIT_DATA, &memory);
  memory.rlim_cur = memory.rlim_max = std::min(memory.rlim_max, worker_memory);
  if (::setrlimit(RLIMIT_DATA, &memory) != 0) return system_failure("cannot limit memory");
  if (::chdir("/") != 0) return system_failure("cannot leave the working directory");
  if (auto became = become(begin.account); !became) return became;
  // This must follow the change of user, which clears it.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != supervisor) return failure("the supervisor has gone");
  return {};
}

RecorderOptions options_for(const control::Recording& recording) {
  return {.sampler = {.event = recording.event,
                      .frequency = recording.frequency,
                      .kind = sampler_called(recording.sampler).value_or(SamplerKind::Auto),
                      .wall = recording.wall,
                      .memory = recording.has(control::Recording::Memory)},
          .internals = recording.internals,
          .keep_source = recording.keep_source,
          .meanwhile = !recording.has(control::Recording::NoMeanwhile),
          .joins_stacks = !recording.has(control::Recording::NoJoins)};
}

// Exits with the channel still open, because the supervisor kills a worker that closes it.
template <class Message>
[[noreturn]] void reply_and_exit(const Result<void>& outcome, Channel& channel) {
  if (!outcome) channel.send(Message(control::Reply(outcome.error())));
  std::_Exit(channel.send_rest(worker_protocol::reply_timeout) && outcome ? EXIT_SUCCESS
                                                                          : EXIT_FAILURE);
}

}  // namespace

void run_worker() {
  std::set_new_handler([] { std::_Exit(worker_protocol::out_of_memory_status); });
  const pid_t supervisor_pid = ::getppid();
  Channel supervisor{UniqueFd(worker_protocol::channel_fd), worker_protocol::longest_response};
  RemoteAccess access{UniqueFd(worker_protocol::access_fd)};
  const auto request = supervisor.receive<worker_protocol::Request>(worker_protocol::reply_timeout);
  const auto* begin =
      request && *request ? std::get_if<worker_protocol::Start>(&**request) : nullptr;
  if (begin == nullptr) std::_Exit(EXIT_FAILURE);

  Result<void> outcome = confine(*begin, supervisor_pid);
  if (!begin->is_session) {
    if (outcome) {
      outcome = begin->is_merge ? serve_merge(supervisor, worker_protocol::client_fd)
                                : keep_windows(supervisor, access, options_for(begin->recording));
    }
    reply_and_exit<worker_protocol::Response>(outcome, supervisor);
  }
  supervisor.send(worker_protocol::Response());
  Channel client{UniqueFd(worker_protocol::client_fd), control::longest_request};
  if (outcome) outcome = serve_session(client, access, options_for(begin->recording));
  reply_and_exit<control::Reply>(outcome, client);
}

}  // namespace hotline
