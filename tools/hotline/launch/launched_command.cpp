#include "tools/hotline/launch/launched_command.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "base/text.h"
#include "tools/hotline/launch/runtime_hooks.h"

namespace hotline {
namespace {

[[noreturn]] void run_when_released(int channel, std::vector<std::string> command,
                                    const std::vector<HookVariable>& hooks) {
  char word = 0;
  if (::read(channel, &word, 1) != 1) ::_exit(1);
  for (const HookVariable& hook : hooks) ::setenv(hook.name.c_str(), hooked_value(hook).c_str(), 1);

  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  ::execvp(arguments.front(), arguments.data());

  const int code = errno;
  ::send(channel, &code, sizeof code, MSG_NOSIGNAL);
  ::_exit(1);
}

std::string fix_for_start(const std::string& program, int code) {
  const bool is_here = ::access(program.c_str(), F_OK) == 0;
  if (is_here && program.ends_with(".py")) return fmt::format("Run it as `python {}`.", program);
  if (is_here && !contains(program, "/")) return fmt::format("Write it as ./{}.", program);
  if (code == EACCES) return "It must be an executable file (chmod +x) in a folder you may enter.";
  if (code != ENOENT) return "";
  return is_here ? "The interpreter or loader that it names is missing."
                 : "Check its spelling and your PATH.";
}

}  // namespace

Result<LaunchedCommand> LaunchedCommand::hold(const std::vector<std::string>& command,
                                              const std::vector<HookVariable>& hooks) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return system_failure("cannot start {}", command.front());
  }
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);
  const pid_t pid = ::fork();
  if (pid < 0) return system_failure("cannot start {}", command.front());
  if (pid == 0) {
    ours.reset();
    run_when_released(theirs.get(), command, hooks);
  }
  // If we inherited SIGCHLD as ignored, the kernel would discard the child's exit status.
  std::signal(SIGCHLD, SIG_DFL);
  return LaunchedCommand(command.front(), pid, std::move(ours));
}

Result<void> LaunchedCommand::release() {
  const UniqueFd channel = std::move(channel_);
  ::send(channel.get(), "!", 1, MSG_NOSIGNAL);
  int code = 0;
  if (::recv(channel.get(), &code, sizeof code, MSG_WAITALL) != sizeof code) return {};
  return failure("cannot start {}", program_)
      .caused_by(code)
      .with_fix(fix_for_start(program_, code));
}

bool LaunchedCommand::has_ended() const {
  siginfo_t info{};
  return ::waitid(P_PID, pid_, &info, WEXITED | WNOWAIT | WNOHANG) != 0 || info.si_pid == pid_;
}

void LaunchedCommand::await_end() const {
  siginfo_t info{};
  while (!has_ended()) ::waitid(P_PID, pid_, &info, WEXITED | WNOWAIT);
}

int LaunchedCommand::take_exit_status() const {
  constexpr int signal_base = 128;
  int status = 0;
  if (::waitpid(pid_, &status, 0) != pid_) return 1;
  return WIFSIGNALED(status) ? signal_base + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace hotline
