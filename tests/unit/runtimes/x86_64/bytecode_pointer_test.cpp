#include "runtimes/cpython/late_read/bytecode_pointer.h"

#include <sys/mman.h>

#include <random>

#include <gtest/gtest.h>

#include "base/memory_map.h"
#include "base/registers.h"
#include "runtimes/cpython/late_read/sampled_instructions.h"

// Pieces of an evaluation loop, in the shapes that compilers give them. They are never run.
asm(R"(
  .macro dispatch from
    movzwl \from, %eax
    movzbl %al, %eax
    jmp *(%rbp,%rax,8)
  .endm
  .pushsection .text
loop_in_register:
  mov %rax, (%r13)
  dispatch 8(%r15)
loop_in_slot:
  mov 0x48(%rsp), %r10
  add $6, %r10
  dispatch 2(%r10)
loop_spills_around_call:
  mov %r10, 0x20(%rsp)
  call *%rdx
  mov 0x20(%rsp), %rcx
  dispatch 2(%rcx)
loop_reads_flags:
  movzwl 4(%r12), %eax
  movzwl loop_reads_flags(%rip), %ecx
  mov 8(%rsp), %rcx
  movzwl (%rcx), %ecx
  movzbl 0xb0(%rsp), %edx
  jmp *%rax
loop_may_jump:
  test %eax, %eax
  je 1f
  lea (%r12,%rcx,2), %r12
  dispatch (%r12)
1:
loop_has_jumped:
  dispatch (%r12)
loop_will_jump:
  add %rax, %rbx
  dispatch (%rbx)
loop_enters_frame:
  test %rdi, %rdi
  je 2f
  mov 0x38(%rsi), %r15
  dispatch 2(%r15)
2:
  call *%rdx  # It reports a fatal error, and the code of some opcode happens to follow.
  dispatch (%r15)
loop_returns:
  pop %rbx
  ret
compiled_bytecode:
  movabs $0x1111, %rax
  mov %rax, 0x38(%r13)
compiled_earlier:
  movabs $0x2222, %rax
  mov %rax, 0x38(%r13)
  movabs $0x3333, %rax
  mov %rax, 0x38(%rsp)
  call *%rdx
compiled_with_constant:
  mov 3f(%rip), %rax
  mov %rax, 0x38(%r13)
  call *%rdx
compiled_with_table:
3:
  .quad 0x4444
  .popsection
)");

// NOLINTBEGIN(modernize-avoid-c-arrays)
extern "C" const std::byte loop_in_register[], loop_in_slot[], loop_spills_around_call[],
    loop_reads_flags[], loop_may_jump[], loop_has_jumped[], loop_will_jump[], loop_enters_frame[],
    loop_returns[], compiled_earlier[], compiled_with_constant[], compiled_with_table[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace hotline {
namespace {

Address address_of_label(const std::byte* label) {
  return Address(reinterpret_cast<uint64_t>(label));
}

std::optional<BytecodePointer> pointer_at(const std::byte* label, bool after_call) {
  const MachineCode own_code = [](Address at) {
    const auto* const start = reinterpret_cast<const std::byte*>(at.value());
    return std::vector(start, start + 16);
  };
  const auto pointers = find_bytecode_pointers(own_code, address_of_label(label), after_call);
  return pointers.empty() ? std::nullopt : std::optional(pointers.back());
}

TEST(BytecodePointer, IsWhereTheNextDispatchFetchesFrom) {
  EXPECT_EQ(pointer_at(loop_in_register, true).value().next, (MachineValue{arch::r15, {}, 8}));
  EXPECT_EQ(pointer_at(loop_in_slot, true).value().next, (MachineValue{arch::rsp, 0x48, 8}));
  EXPECT_EQ(pointer_at(loop_reads_flags, true).value().next, (MachineValue{arch::r12, {}, 4}));
}

TEST(BytecodePointer, IsInAScratchRegisterOnlyBeforeACall) {
  EXPECT_EQ(pointer_at(loop_spills_around_call, false).value().next,
            (MachineValue{arch::r10, {}, 2}));
  EXPECT_FALSE(pointer_at(loop_spills_around_call, true));
}

TEST(BytecodePointer, TellsAJumpThatMayComeFromOneThatMayHaveBeenMade) {
  EXPECT_FALSE(pointer_at(loop_may_jump, false).value().is_between_instructions);
  EXPECT_TRUE(pointer_at(loop_has_jumped, false).value().is_between_instructions);
  EXPECT_FALSE(pointer_at(loop_has_jumped, true).value().is_between_instructions);
}

TEST(BytecodePointer, OfACallThatAJumpMakesIsTheOneBeforeTheJump) {
  EXPECT_EQ(pointer_at(loop_will_jump, true).value().next, (MachineValue{arch::rbx, {}, 0}));
}

TEST(BytecodePointer, IsNowhereBetweenFrames) {
  EXPECT_FALSE(pointer_at(loop_enters_frame, false));
  EXPECT_FALSE(pointer_at(loop_returns, false));
}

TEST(BytecodePointer, OfCompiledBytecodeIsTheLastThatWasStored) {
  const TargetMemory memory(*open_at(AT_FDCWD, "/proc/self/mem"));
  EXPECT_EQ(find_stored_bytecode_pointer(memory, address_of_label(compiled_with_constant), 0x38),
            Address(0x2222));
  EXPECT_EQ(find_stored_bytecode_pointer(memory, address_of_label(compiled_with_table), 0x38),
            Address(0x4444));
}

TEST(BytecodePointer, OfCompiledBytecodeOutlastsTheCode) {
  const Process process{.memory = TargetMemory(*open_at(AT_FDCWD, "/proc/self/mem"))};
  auto page = MemoryMap::create(-1, page_size(), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
  constexpr size_t copied = 64;
  const auto place = [&](const std::byte* end) {
    std::copy(end - copied, end, page->bytes().data());
  };
  const NativeFrame frame{.pc = address_of_label(page->bytes().data()) + copied};
  PythonLayout layout;
  layout.walk.frame_instruction = 0x38;
  SampledInstructions instructions;
  const auto found = [&] {
    return instructions.find(process, layout, {.machine = &frame, .is_compiled = true});
  };

  place(compiled_earlier);
  EXPECT_EQ(found(), std::vector{Address(0x1111)});
  place(compiled_with_constant);
  EXPECT_EQ(found(), std::vector{Address(0x2222)});
  page = MemoryMap();
  EXPECT_EQ(found(), std::vector{Address(0x2222)});
}

TEST(BytecodePointer, NamesARealRegisterOrNoneForAnyBytes) {
  std::mt19937 random(3);
  for (int round = 0; round < 500; ++round) {
    const MachineCode noise = [&](Address /*at*/) {
      std::vector<std::byte> bytes(16);
      for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
      return bytes;
    };
    for (const auto& pointer : find_bytecode_pointers(noise, Address(0x1000), round % 2 == 0)) {
      EXPECT_LT(pointer.next.base, arch::register_count);
    }
  }
}

}  // namespace
}  // namespace hotline
