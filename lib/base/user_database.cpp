#include "base/user_database.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

// A directory server that hangs must not hold up the daemon until its watchdog fires.
constexpr std::chrono::seconds getent_timeout{5};

// Not searched for on PATH, since root runs it.
const char* getent_program() {
  for (const char* path : {"/usr/bin/getent", "/bin/getent"}) {
    if (::access(path, X_OK) == 0) return path;
  }
  return nullptr;
}

Result<std::string> read_getent_answer(int pipe) {
  const Timestamp deadline = Clock::now() + getent_timeout;
  std::string answer;
  for (Timestamp now = Clock::now(); now < deadline; now = Clock::now()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now);
    pollfd readable{.fd = pipe, .events = POLLIN};
    if (::poll(&readable, 1, static_cast<int>(left.count())) != 1) continue;
    std::array<char, 4096> buffer{};
    const ssize_t size = ::read(pipe, buffer.data(), buffer.size());
    if (size < 0) return system_failure("cannot read the answer of getent");
    if (size == 0) return answer;
    answer.append(buffer.data(), size);
  }
  return failure("getent gave no answer in {} s", getent_timeout.count())
      .with_fix("Check the sources of users and groups in /etc/nsswitch.conf.");
}

// The line for `key`, or nothing. getent gets no environment, so LD_LIBRARY_PATH cannot break it.
Result<std::string> ask_getent(const char* database, const std::string& key) {
  const char* program = getent_program();
  if (program == nullptr) {
    return failure("there is no /usr/bin/getent").with_fix("Install the C library's programs.");
  }
  std::array ends{-1, -1};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure("cannot run getent");
  const UniqueFd ours(ends[0]);
  UniqueFd theirs(ends[1]);

  const std::array<const char*, 1> no_variables{};
  // Not posix_spawn(), whose clone3 call older seccomp filters refuse in a way that ends it.
  const pid_t child = ::fork();
  if (child < 0) return system_failure("cannot run getent");
  if (child == 0) {
    ::dup2(theirs.get(), STDOUT_FILENO);
    ::fcntl(STDOUT_FILENO, F_SETFD, 0);  // In case the pipe had that number already.
    ::execle(program, "getent", "--", database, key.c_str(), nullptr, no_variables.data());
    ::_exit(EXIT_FAILURE);
  }
  theirs.reset();

  const auto answer = read_getent_answer(ours.get());
  if (!answer) ::kill(child, SIGKILL);
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (!answer) return answer.error();
  constexpr int no_such_key = 2;
  if (!WIFEXITED(status) || (WEXITSTATUS(status) != 0 && WEXITSTATUS(status) != no_such_key)) {
    return failure("`getent {} {}` failed", database, printable(key));
  }
  return answer->substr(0, answer->find('\n'));
}

}  // namespace

Result<std::optional<UserEntry>> look_up_user(const std::string& key) {
  const auto line = ask_getent("passwd", key);
  if (!line) return line.error();
  if (line->empty()) return std::optional<UserEntry>();
  if (const auto fields = split(*line, ':'); fields.size() > 3) {
    const auto uid = parse_integer<uid_t>(fields[2]);
    const auto gid = parse_integer<gid_t>(fields[3]);
    if (uid && gid) return std::optional(UserEntry{std::string(fields[0]), *uid, *gid});
  }
  return failure("`getent passwd {}` printed no user's entry", printable(key));
}

Result<std::vector<gid_t>> look_up_groups(const UserEntry& user) {
  const auto line = ask_getent("initgroups", user.name);
  if (!line) return line.error();
  // The name comes first, and may itself hold spaces and numbers.
  std::string_view numbers = *line;
  if (!consume_prefix(numbers, user.name)) {
    return failure("`getent initgroups {}` printed no groups", printable(user.name));
  }
  std::vector<gid_t> groups{user.gid};
  for (const std::string_view word : split(numbers, ' ')) {
    const auto group = parse_integer<gid_t>(word);
    if (group && *group != user.gid) groups.push_back(*group);
  }
  return groups;
}

}  // namespace hotline
