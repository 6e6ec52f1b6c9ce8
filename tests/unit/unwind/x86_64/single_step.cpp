
#include <csignal>
#include <utility>

#include "base/byte_reader.h"
#include "tests/unit/unwind/own_process.h"
#include "tests/unit/unwind/registers_in_context.h"

// Sets the trap flag around the call.
extern "C" void call_with_traps(hotline::Callback callback, hotline::Stepped function);
asm(R"(
  .pushsection .text
  .type call_with_traps, @function
call_with_traps:
  .cfi_startproc
  pushfq
  .cfi_adjust_cfa_offset 8
  pushfq
  .cfi_adjust_cfa_offset 8
  orq $0x100, (%rsp)
  popfq
  .cfi_adjust_cfa_offset -8
  call *%rsi
  popfq
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc
  .size call_with_traps, . - call_with_traps
  .popsection
)");

extern "C" void* __libc_stack_end;  // NOLINT: glibc's name.

namespace hotline {
namespace {

std::vector<Snapshot> snapshots_taken;

// The stepped code never allocates, so the handler may.
void take_snapshot(int /*signal*/, siginfo_t* /*info*/, void* context) {
  Snapshot& snapshot = snapshots_taken.emplace_back();
  snapshot.registers = registers_in(*static_cast<ucontext_t*>(context));
  const Address sp = snapshot.registers.sp();
  const Address end(reinterpret_cast<uintptr_t>(__libc_stack_end));
  // Through the kernel, since a sanitizer would object to our reading other functions' frames.
  static const TargetMemory memory(open_at(AT_FDCWD, "/proc/self/mem").value());
  snapshot.stack = memory.read_bytes(sp, end - sp).value();
}

// A call pushes the address of the next instruction and goes elsewhere.
void follow_calls(std::vector<Snapshot>& snapshots) {
  constexpr uint64_t longest_instruction = 15;
  for (size_t i = 1; i < snapshots.size(); ++i) {
    const Registers& before = snapshots[i - 1].registers;
    Snapshot& now = snapshots[i];
    const Address top(load<uint64_t>(now.stack).value());
    now.callers = snapshots[i - 1].callers;
    if (now.registers.sp() + 8 == before.sp() && top - before.pc() <= longest_instruction) {
      now.callers.insert(now.callers.begin(), top);
    } else if (!now.callers.empty() && now.registers.pc() == now.callers.front()) {
      now.callers.erase(now.callers.begin());
    }
  }
}

}  // namespace

// ASan would realign this frame, and then only the frame pointer could say where it ends.
[[gnu::no_sanitize_address]] std::vector<Snapshot> single_step(Stepped function,
                                                               Callback callback) {
  struct sigaction action{};
  action.sa_sigaction = take_snapshot;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGTRAP, &action, nullptr);
  call_with_traps(callback, function);

  // The first trap comes after the call, and the last two after the return.
  std::vector<Snapshot> snapshots = std::exchange(snapshots_taken, {});
  snapshots.resize(snapshots.size() - 2);
  snapshots[0].callers = {Address(load<uint64_t>(snapshots[0].stack).value())};
  follow_calls(snapshots);
  return snapshots;
}

}  // namespace hotline
