// The sampler's tests count the threads of forked children. TSan adds one of its own to the child
// of a process with one thread, but leaves alone the child of a process with more.

#include <unistd.h>

#include <thread>

// NOLINTNEXTLINE: TSan's name.
extern "C" const char* __tsan_default_options() { return "die_after_fork=0"; }

namespace {

[[gnu::constructor]] void start_idle_thread() {
  std::thread([] {
    while (true) ::pause();
  }).detach();
}

}  // namespace
