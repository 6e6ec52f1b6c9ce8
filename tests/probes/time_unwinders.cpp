// Walks one copy of a stack of 40 frames again and again, with our unwinder and with libdw's.
// Prints the nanoseconds of CPU time that each takes for a walk.

#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <iostream>

#include <elfutils/libdwfl.h>

#include "tests/probes/stopped_process.h"
#include "tests/unit/unwind/registers_in_context.h"
#include "unwind/unwinder.h"

namespace hotline {
namespace {

constexpr size_t frame_count = 40;
// _start, two in libc, main, descend<0> and take_sample.
constexpr size_t other_frames = 6;

struct CopiedSample {
  Registers registers;
  std::vector<std::byte> stack;
};

[[gnu::noinline]] void take_sample(StoppedProcess& self, CopiedSample& sample) {
  ucontext_t context;
  ::getcontext(&context);
  sample.registers = registers_in(context);
  sample.stack = self.stack_from(sample.registers.sp());
}

// Each frame is a function of its own, with saved registers, as in real code.
template <size_t Depth>
[[gnu::noinline]] void descend(StoppedProcess& self, CopiedSample& sample) {
  if constexpr (Depth == 0) {
    take_sample(self, sample);
  } else {
    descend<Depth - 1>(self, sample);
  }
  asm volatile("" : : "r"(&self), "r"(&sample), "i"(Depth));
}

// As perf uses libdw: the registers and the stack come from the sample.
class LibdwUnwinder {
 public:
  explicit LibdwUnwinder(CopiedSample& sample) {
    dwfl_linux_proc_report(dwfl_.get(), ::getpid());
    dwfl_report_end(dwfl_.get(), nullptr, nullptr);
    dwfl_attach_state(dwfl_.get(), nullptr, ::getpid(), &thread_callbacks, &sample);
  }

  const std::vector<Address>& walk() {
    const auto add_frame = [](Dwfl_Frame* frame, void* frames) -> int {
      Dwarf_Addr pc = 0;

      dwfl_frame_pc(frame, &pc, nullptr);
      auto& found = *static_cast<std::vector<Address>*>(frames);

      found.emplace_back(found.empty() ? pc : pc - 1);
      return DWARF_CB_OK;
    };
    frames_.clear();
    dwfl_getthread_frames(dwfl_.get(), ::getpid(), add_frame, &frames_);
    return frames_;
  }

 private:
  static bool get_thread(Dwfl* /*dwfl*/, pid_t /*tid*/, void* sample, void** thread) {
    *thread = sample;
    return true;
  }

  static bool read_word(Dwfl* /*dwfl*/, Dwarf_Addr address, Dwarf_Word* word, void* argument) {
    const auto& sample = *static_cast<CopiedSample*>(argument);
    const auto value = load<uint64_t>(sample.stack, Address(address) - sample.registers.sp());
    *word = value.value_or(0);
    return value.has_value();
  }

  static bool set_registers(Dwfl_Thread* thread, void* sample) {
    std::array<Dwarf_Word, arch::register_count> values{};
    for (unsigned i = 0; i < values.size(); ++i) {
      values[i] = static_cast<CopiedSample*>(sample)->registers.get(i).value_or(0);
    }
    return dwfl_thread_state_registers(thread, 0, values.size(), values.data());
  }

  static constexpr Dwfl_Callbacks callbacks{.find_elf = dwfl_linux_proc_find_elf,
                                            .find_debuginfo = [](auto...) { return -1; }};
  static constexpr Dwfl_Thread_Callbacks thread_callbacks{
      .next_thread = [](Dwfl*, void*, void**) { return 0; },
      .get_thread = get_thread,
      .memory_read = read_word,
      .set_initial_registers = set_registers};

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> dwfl_{dwfl_begin(&callbacks), dwfl_end};
  std::vector<Address> frames_;
};

template <class Work>
double nanoseconds_for(const Work& work) {
  constexpr int rounds = 20'000;
  const std::clock_t start = std::clock();
  for (int i = 0; i < rounds; ++i) work();
  return static_cast<double>(std::clock() - start) * 1e9 / CLOCKS_PER_SEC / rounds;
}

}  // namespace
}  // namespace hotline

int main() {
  using namespace hotline;
  StoppedProcess self(::getpid());
  CopiedSample sample;
  descend<frame_count - other_frames>(self, sample);

  const Process& process = self.refresh();
  Unwinder ours;
  LibdwUnwinder theirs(sample);
  std::vector<Address> frames;
  for (const auto& frame : ours.walk(process, sample.registers, sample.stack).frames) {
    frames.push_back(frame.pc);
  }
  if (frames.size() != frame_count || frames != theirs.walk()) {
    std::cerr << "the walks differ: " << frames.size() << " frames and " << theirs.walk().size()
              << '\n';
    return 1;
  }
  fmt::print("{} {}\n",
             nanoseconds_for([&] { ours.walk(process, sample.registers, sample.stack); }),
             nanoseconds_for([&] { theirs.walk(); }));
}
