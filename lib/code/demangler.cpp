// A mangled name refers to its own earlier parts, so a crafted one can take libiberty exponential
// time, in its parser or its printer, without producing any output. Inspecting the name first
// cannot catch every such case. But libiberty uses only the stack and takes no lock, so a timer's
// signal handler can safely jump out of it.
//
// No library with a step limit gives the same names. Abseil's demangler has one, but it leaves out
// all template arguments, so sum<float> and sum<double> would be one function, and it fails on
// about 1% of the symbols of LLVM, Julia and SciPy. LLVM's demangler hangs on crafted names too.

#include "code/demangler.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <ctime>
#include <memory>

#include "base/text.h"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares it again, in conflict with glibc.
#include <libiberty/demangle.h>

namespace hotline {
namespace {

constexpr size_t longest_mangled_name = 4096;  // The use of the stack grows with it.
constexpr size_t longest_demangled_name = size_t{256} << 10;
constexpr timespec longest_demangling{.tv_nsec = 100'000'000};  // Real names take microseconds.

// The C++ demangler takes up to 64 bytes of stack for each pair of a template and a reference to a
// template's parameter. This allows it a megabyte.
bool could_overflow_stack(std::string_view symbol) {
  constexpr size_t most_pairs = 16'384;
  size_t references = 0;
  for (size_t i = 1; i < symbol.size(); ++i) {
    if (contains("RO", symbol.substr(i - 1, 1)) && contains("TS", symbol.substr(i, 1)))
      ++references;
  }
  return references * std::ranges::count(symbol, 'I') > most_pairs;
}

// Where to jump to abandon libiberty. Set only while this thread is inside it.
thread_local std::atomic<sigjmp_buf*> jump_target = nullptr;

void leave_libiberty(int /*signal*/ = 0) {
  if (sigjmp_buf* const target = jump_target.exchange(nullptr)) ::siglongjmp(*target, 1);
}

// Calls leave_libiberty() once this thread has used `longest_demangling` more CPU time.
class DemanglingAlarm {
 public:
  DemanglingAlarm() {
    [[maybe_unused]] static thread_local const bool is_handled = handle_signal();
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGVTALRM;
    event._sigev_un._tid = ::gettid();  // glibc 2.36 has no other name for it.
    exists_ = ::timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0;
    const itimerspec once{.it_value = longest_demangling};
    if (exists_) ::timer_settime(timer_, 0, &once, nullptr);
  }
  DemanglingAlarm(const DemanglingAlarm&) = delete;
  DemanglingAlarm& operator=(const DemanglingAlarm&) = delete;
  ~DemanglingAlarm() {
    if (exists_) ::timer_delete(timer_);
  }

 private:
  static bool handle_signal() {
    struct sigaction action{};
    action.sa_handler = leave_libiberty;
    action.sa_flags = SA_NODEFER | SA_RESTART;  // So a jump leaves no mask to restore.
    sigset_t signals;
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGVTALRM);
    return ::sigaction(SIGVTALRM, &action, nullptr) == 0 &&
           ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr) == 0;
  }

  timer_t timer_{};
  bool exists_ = false;
};

// Of a fixed size, because a jump out of malloc would leave the heap broken.
struct DemangledText {
  size_t size;
  std::array<char, longest_demangled_name> bytes;

  static void append(const char* part, size_t length, void* self) {
    auto& text = *static_cast<DemangledText*>(self);
    if (length > text.bytes.size() - text.size) return leave_libiberty();
    std::copy_n(part, length, text.bytes.begin() + text.size);
    text.size += length;
  }
};

bool run_libiberty(const char* symbol, DemangledText& text) {
  sigjmp_buf target;
  if (sigsetjmp(target, 0) != 0) return false;
  jump_target = &target;
  const auto succeeds = [&](auto* demangle, int options) {
    text.size = 0;
    return demangle(symbol, options, DemangledText::append, &text) != 0;
  };
  // Rust's older names are valid C++ names too, so Rust goes first.
  const bool is_valid = succeeds(rust_demangle_callback, DMGL_NO_OPTS) ||
                        succeeds(cplus_demangle_v3_callback, DMGL_NO_RECURSE_LIMIT);
  jump_target = nullptr;
  return is_valid;
}

}  // namespace

std::optional<std::string> demangled(std::string_view symbol) {
  if (!symbol.starts_with("_Z") && !symbol.starts_with("_R")) return std::nullopt;
  if (symbol.size() > longest_mangled_name) return std::nullopt;
  if (symbol.starts_with("_Z") && could_overflow_stack(symbol)) return std::nullopt;
  const std::string terminated(symbol);
  static thread_local const auto text = std::make_unique_for_overwrite<DemangledText>();
  const DemanglingAlarm alarm;
  if (!run_libiberty(terminated.c_str(), *text)) return std::nullopt;
  return std::string(text->bytes.data(), text->size);
}

}  // namespace hotline
