#include "daemon/supervisor/worker_process.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "daemon/log.h"
#include "daemon/privilege/access_server.h"

namespace hotline {
namespace {

struct SocketPair {
  UniqueFd ours;
  UniqueFd theirs;

  explicit SocketPair(int type) {
    std::array ends{-1, -1};
    ::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data());
    ours.reset(ends[0]);
    theirs.reset(ends[1]);
  }
};

// In the child of fork(). The exec() gives the worker memory that has never held another user's
// data. It gives up privileges only after that, as an exec() makes a process dumpable.
[[noreturn]] void exec_worker(int channel, int access, int client) {
  const int null = ::open("/dev/null", O_RDWR);
  std::array fds{null, null, null, channel, access, client < 0 ? null : client};
  static_assert(worker_protocol::channel_fd == 3 && worker_protocol::access_fd == 4 &&
                worker_protocol::client_fd == 5);
  // Copy them to higher numbers first, so that placing one cannot overwrite another.
  for (int& fd : fds) fd = ::fcntl(fd, F_DUPFD_CLOEXEC, fds.size());
  for (int number = 0; number < std::ssize(fds); ++number) {
    if (::dup2(fds[number], number) < 0) ::_exit(EXIT_FAILURE);
  }
  ::closefrom(fds.size());  // Also what we inherited from whoever started us.
  ::setsid();
  std::string name(worker_protocol::worker_name);
  const std::array<char*, 2> arguments{name.data(), nullptr};
  const std::array<char*, 1> environment{nullptr};
  ::execve("/proc/self/exe", arguments.data(), environment.data());
  ::_exit(EXIT_FAILURE);
}

std::string describe_failure(int status) {
  if (WIFSIGNALED(status)) {
    return fmt::format("died of signal {} ({})", WTERMSIG(status), ::strsignal(WTERMSIG(status)));
  }
  if (WEXITSTATUS(status) == worker_protocol::out_of_memory_status)
    return "reached its memory limit";
  return fmt::format("ended with status {}", WEXITSTATUS(status));
}

}  // namespace

Result<std::unique_ptr<WorkerProcess>> WorkerProcess::start(const worker_protocol::Start& begin,
                                                            OnReply on_reply, int client) {
  if (const auto& why = begin.account.lookup_failure) {
    log_warning(fmt::format("user {} gets only one group: {}", begin.account.uid, one_line(*why)));
  }
  SocketPair channel(SOCK_STREAM);
  SocketPair access(SOCK_SEQPACKET);
  const pid_t pid = channel.ours && access.ours ? ::fork() : -1;
  if (pid < 0) return system_failure("cannot start a worker");
  if (pid == 0) exec_worker(channel.theirs.get(), access.theirs.get(), client);

  std::unique_ptr<WorkerProcess> worker(
      new WorkerProcess(begin.account, pid, std::move(channel.ours), std::move(access.ours)));
  worker->send_request(begin, std::move(on_reply));
  return worker;
}

WorkerProcess::WorkerProcess(const Account& account, pid_t pid, UniqueFd channel, UniqueFd access)
    : user_(account.uid),
      pid_(pid),
      channel_(std::in_place, std::move(channel), worker_protocol::longest_response),
      access_socket_(std::move(access)),
      access_(account, pid) {}

WorkerProcess::~WorkerProcess() {
  if (!has_ended_) ::kill(pid_, SIGKILL);
}

void WorkerProcess::send_request(const worker_protocol::Request& request, OnReply on_reply,
                                 OnFiles on_files) {
  if (has_ended_) return on_reply(exit_error());
  if (pending_.empty()) last_reply_ = Clock::now();
  pending_.push_back({std::move(on_reply), std::move(on_files)});
  if (channel_) channel_->send(request);
}

void WorkerProcess::register_with(Poller& poller) {
  if (has_ended_) return;
  if (channel_ && !pending_.empty() &&
      Clock::now() - last_reply_ > worker_protocol::reply_timeout) {
    kill(fmt::format("gave no answer for {} s", worker_protocol::reply_timeout.count()));
  }
  if (access_socket_) poller.watch(access_socket_.get(), POLLIN, [this] { take_access_call(); });
  if (channel_) poller.watch(channel_->fd(), channel_->events(), [this] { take_response(); });
}

void WorkerProcess::take_access_call() {
  const auto served = serve_access(access_socket_.get(), access_);
  if (served) return;
  access_socket_.reset();
  const int code = served.error().system_code;
  if (code != EPIPE && code != ECONNRESET) kill("made a bad call: " + served.error().cause);
}

void WorkerProcess::take_response() {
  if (!channel_) return;
  const auto response = channel_->receive<worker_protocol::Response>();
  // Every worker closes the connection when it exits, so only its exit status can show a fault.
  if (!response) return kill(response.error().system_code != 0 ? "" : response.error().cause);
  if (!*response) return;
  if (pending_.empty()) return kill("sent a reply that was not asked for");

  last_reply_ = Clock::now();
  PendingRequest& pending = pending_.front();
  if (const auto* files = std::get_if<worker_protocol::WindowFiles>(&**response)) {
    if (!pending.on_files || ++pending.folders > worker_protocol::most_folders) {
      return kill("sent files that were not asked for");
    }
    return pending.on_files(*files);
  }
  const OnReply on_reply = std::move(pending.on_reply);
  pending_.pop_front();
  on_reply(std::get<control::Reply>(**response));
}

void WorkerProcess::kill(std::string why) {
  ::kill(pid_, SIGKILL);
  channel_.reset();
  if (fault_.empty()) fault_ = std::move(why);
}

void WorkerProcess::reap() {
  int status = 0;
  // All that the worker has sent is read first.
  if (has_ended_ || channel_ || ::waitpid(pid_, &status, WNOHANG) == 0) return;
  has_ended_ = true;
  if (fault_.empty() && status != 0) fault_ = describe_failure(status);
  for (const PendingRequest& pending : std::exchange(pending_, {})) pending.on_reply(exit_error());
}

Error WorkerProcess::exit_error() const {
  return {.cause = fmt::format("the worker {}", fault_.empty() ? "has ended" : fault_),
          .fix = "Another takes its place; try again.",
          .system_code = ECHILD};
}

}  // namespace hotline
