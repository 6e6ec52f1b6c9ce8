#pragma once

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>
#include <map>
#include <vector>

#include <gtest/gtest.h>

#include "base/unique_fd.h"
#include "sampling/counters/machine.h"
#include "sampling/sampler.h"

namespace hotline {

// Burns this much of the calling thread's CPU time, nearly all of it in user code.
inline void spin_for(Duration duration) {
  for (const Duration end = thread_cpu_time() + duration; thread_cpu_time() < end;) {
    for (int i = 0; i < 50'000; ++i) asm volatile("");
  }
}

// The CPUs on which the calling thread may run.
inline std::vector<int> own_cpus() {
  return Machine::read().cpus_allowed_for(std::array{::gettid()});
}

inline void bind_to(int cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  if (::sched_setaffinity(0, sizeof only, &only) != 0) ::_exit(1);
}

// A process to sample. Its body calls the function it is given to wait for run_to_end().
class Child {
 public:
  using Pause = std::function<void()>;

  explicit Child(const std::function<void(const Pause&)>& body) {
    std::array<int, 2> ready{};
    std::array<int, 2> go{};
    EXPECT_EQ(::pipe(ready.data()) | ::pipe(go.data()), 0);
    pid_ = ::fork();
    char byte = 0;
    if (pid_ == 0) {
      ::close(go[1]);
      body([&] {
        if (::write(ready[1], &byte, 1) != 1 || ::read(go[0], &byte, 1) != 1) ::_exit(1);
      });
      ::_exit(0);
    }
    go_.reset(go[1]);
    ::close(ready[1]);
    EXPECT_EQ(::read(ready[0], &byte, 1), 1);
    ::close(ready[0]);
    ::close(go[0]);
  }

  ~Child() {
    if (!go_) return;
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  pid_t pid() const { return pid_; }

  void run_to_end() {
    EXPECT_EQ(::write(go_.get(), "x", 1), 1);
    int status = -1;
    ::waitpid(pid_, &status, 0);
    EXPECT_EQ(status, 0);
    go_.reset();
  }

 private:
  pid_t pid_ = 0;
  UniqueFd go_;
};

inline std::map<pid_t, double> milliseconds_by_thread(const std::vector<Event>& events) {
  std::map<pid_t, double> sums;
  for (const Event& event : events) {
    const auto* sample = std::get_if<Sample>(&event.what);
    if (sample != nullptr) sums[event.tid] += static_cast<double>(sample->weight) / 1e6;
  }
  return sums;
}

}  // namespace hotline
