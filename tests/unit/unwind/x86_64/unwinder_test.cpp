#include "unwind/unwinder.h"

#include <sys/mman.h>

#include <algorithm>
#include <ctime>
#include <random>

#include <gtest/gtest.h>

#include "base/memory_map.h"
#include "code/announced_image.h"
#include "tests/unit/unwind/x86_64/code_without_cfi.h"
#include "unwind/machine_code.h"

namespace hotline {
namespace {

using End = NativeStack::End;

void do_nothing() {}

// Through the PLT, the dynamic linker the first time, libc and the vDSO.
void read_clock() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

void call_back(Callback callback) { callback(); }

// GCC reaches its arguments through a copy of the old stack pointer, and writes CFI expressions.
void realign_stack(Callback callback) {
  alignas(64) volatile char aligned = 1;
  static_cast<volatile char*>(alloca(aligned))[0] = 0;
  callback();
}

const Snapshot& first_in_callback(const std::vector<Snapshot>& steps) {
  return *std::ranges::find(steps, 2, [](const Snapshot& step) { return step.callers.size(); });
}

// A routine in executable memory of its own.
class JitCopy {
 public:
  explicit JitCopy(const Routine& routine)
      : code_(reinterpret_cast<const std::byte*>(routine.start), routine.end),
        memory_(MemoryMap::create(-1, page_size(), PROT_READ | PROT_WRITE | PROT_EXEC,
                                  MAP_PRIVATE | MAP_ANONYMOUS)
                    .value()) {
    std::ranges::fill(memory_.bytes(), std::byte{0xcc});
    std::ranges::copy(code_, memory_.bytes().begin());
  }

  Stepped function() const { return reinterpret_cast<Stepped>(memory_.bytes().data()); }

  // As a perf map would: with a name and an extent, but without the bytes.
  CodeRegion announced() const {
    const Address start(reinterpret_cast<uintptr_t>(memory_.bytes().data()));
    const ImageAddress image_start(start.value());
    return {.range = {start, start + code_.size()},
            .origin = CodeRegion::Origin::Jit,
            .image = std::make_shared<AnnouncedImage>(
                "f", ImageRange{image_start, image_start + code_.size()}, "jit"),
            .image_start = image_start};
  }

 private:
  Bytes code_;
  MemoryMap memory_;
};

class UnwinderTest : public testing::Test {
 protected:
  // Walks from every instruction, expects no wrong frame, and counts the walks that fall short.
  size_t incomplete_walks(Stepped function, Callback callback = do_nothing) {
    const std::vector<Snapshot> snapshots = single_step(function, callback);
    std::vector<Address> base;  // The test's own callers, which have CFI.
    for (const NativeFrame& frame : walk(snapshots.back()).frames) base.push_back(frame.pc + 1);
    base.erase(base.begin(), base.begin() + std::min<ptrdiff_t>(2, std::ssize(base)));

    size_t incomplete = 0;
    for (const Snapshot& snapshot : snapshots) {
      std::vector<Address> expected = snapshot.callers;
      expected.insert(expected.end(), base.begin(), base.end());
      const NativeStack& stack = walk(snapshot);
      std::vector<Address> found;
      for (size_t i = 1; i < stack.frames.size(); ++i) found.push_back(stack.frames[i].pc + 1);
      if (stack.end != End::EntryPoint) {
        ++incomplete;
        expected.resize(std::min(expected.size(), found.size()));
      }
      EXPECT_EQ(found, expected) << "at step " << &snapshot - snapshots.data();
    }
    return incomplete;
  }

  const NativeStack& walk(const Snapshot& snapshot) {
    return unwinder.walk(process, snapshot.registers, snapshot.stack);
  }

  Process process = own_process();
  Unwinder unwinder;
};

TEST_F(UnwinderTest, FollowsCfiFromEveryInstruction) {
  EXPECT_LE(incomplete_walks(call_back, read_clock), 4);  // lld has no CFI for lazy binding.
  EXPECT_EQ(incomplete_walks(call_back, read_clock), 0);
  EXPECT_EQ(incomplete_walks(realign_stack), 0);
}

TEST_F(UnwinderTest, DerivesRulesForAssembly) {
  for (const Routine& routine : routines_without_cfi()) {
    SCOPED_TRACE(routine.name);
    EXPECT_EQ(incomplete_walks(routine.start), 0);
  }
  EXPECT_EQ(incomplete_walks(routine_without_return().start), 0);
}

TEST_F(UnwinderTest, DerivesNoRulesInAWalkByCfiAlone) {
  const auto whole_walks = [&](Stepped function) {
    return std::ranges::count_if(single_step(function, do_nothing), [&](const Snapshot& each) {
      return unwinder.walk(process, each.registers, each.stack, Unwinder::Rules::OnlyCfi).end ==
             End::EntryPoint;
    });
  };
  EXPECT_EQ(whole_walks(call_back), std::ssize(single_step(call_back, do_nothing)));
  EXPECT_EQ(whole_walks(routines_without_cfi().front().start), 0);
}

TEST_F(UnwinderTest, SeesThroughCfiThatLeavesOutPushes) {
  EXPECT_EQ(incomplete_walks(routine_with_false_cfi().start), 0);
}

TEST_F(UnwinderTest, FindsAboveTheStackPointerWhatCfiKeepsBelowIt) {
  EXPECT_EQ(incomplete_walks(routine_with_cfi_in_red_zone().start), 0);
}

TEST_F(UnwinderTest, ReadsAnnouncedCodeFromTheProcess) {
  for (const Routine& routine : routines_without_cfi()) {
    SCOPED_TRACE(routine.name);
    const JitCopy copy(routine);
    process.code.add(copy.announced());
    EXPECT_EQ(incomplete_walks(copy.function()), 0);
  }
}

TEST_F(UnwinderTest, WalksThroughCodeThatNobodyAnnounced) {
  for (const Routine& routine : routines_without_cfi()) {
    SCOPED_TRACE(routine.name);
    const JitCopy copy(routine);  // Likely at the address of the last, whose rules must not stick.
    process = own_process();
    // Without a symbol, neither an indirect jump nor a saved stack pointer can be followed.
    const bool needs_symbol = routine.name == "jump_table" || routine.name == "keeps_rsp_on_stack";
    EXPECT_EQ(incomplete_walks(copy.function()) > 0, needs_symbol);
  }
}

TEST_F(UnwinderTest, DoesNotBlameACallOnTheCodeThatWasThereBefore) {
  const JitCopy copy(routines_without_cfi()[1]);
  process = own_process();
  CodeRegion stale = copy.announced();
  const size_t size = stale.range.size();
  stale.image = std::make_shared<AnnouncedImage>(
      "old", ImageRange{stale.image_start, stale.image_start + size}, "jit",
      AnnouncedImage::Details{.code = std::vector<std::byte>(size)});
  process.code.add(stale);

  const std::vector<Snapshot> steps = single_step(copy.function(), do_nothing);
  const NativeStack& stack = walk(first_in_callback(steps));
  EXPECT_EQ(stack.end, End::EntryPoint);
  EXPECT_EQ(stack.frames.at(1).region->origin, CodeRegion::Origin::Anonymous);
}

TEST_F(UnwinderTest, SkipsNoCallerWhenOnlyTheFramePointerIsLeft) {
  for (const Routine& routine : routines_without_cfi()) {
    SCOPED_TRACE(routine.name);
    const JitCopy copy(routine);
    process.code.add(copy.announced());
    process.memory = TargetMemory();  // It has ended.
    const std::vector<Snapshot> snapshots = single_step(copy.function(), do_nothing);
    size_t whole = 0;
    for (const Snapshot& snapshot : snapshots) {
      const NativeStack& stack = walk(snapshot);
      whole += stack.end == End::EntryPoint ? 1 : 0;
      for (size_t i = 1; i < stack.frames.size() && i <= snapshot.callers.size(); ++i) {
        EXPECT_EQ(stack.frames[i].pc + 1, snapshot.callers[i - 1]);
      }
    }
    if (routine.name == "frame_pointer_and_alloca") {
      EXPECT_GT(whole, 0);
    }
  }
}

// As the kernel gives them for a sleeping thread. This program's CFI goes by the frame pointer.
TEST_F(UnwinderTest, NeedsOnlyTheStackPointerAndTheProgramCounter) {
  for (const Snapshot& snapshot : single_step(call_back, do_nothing)) {
    const size_t depth = walk(snapshot).frames.size();
    Registers two;
    two.set(arch::stack_pointer, snapshot.registers.sp().value());
    two.set(arch::program_counter, snapshot.registers.pc().value());
    EXPECT_EQ(unwinder.walk(process, two, snapshot.stack).frames.size(), depth);
  }
}

TEST(RuleFromReturn, IsNotTakenFromTheFunctionAfterACallThatNeverReturns) {
  using namespace std::string_view_literals;
  const auto code =
      "\x75\x05"                     // jne to the first call
      "\x48\x83\xc4\x18\xc3"         // add $24, %rsp; ret
      "\xe8\0\0\1\0"                 // call abort
      "\x55\xe8\0\0\1\0\x5d\xc3"sv;  // The next function: push %rbp; call; pop %rbp; ret
  EXPECT_EQ(arch::rule_from_return(bytes_of(code), 0, false).value().cfa.offset, 32);
}

TEST_F(UnwinderTest, KeepsTheLeavesOfACutStack) {
  Snapshot snapshot = single_step(call_back, do_nothing).front();
  const NativeStack whole = walk(snapshot);
  for (size_t depth = 1; depth < whole.frames.size(); ++depth) {
    const size_t size = whole.frames[depth].stack.start - snapshot.registers.sp() - 1;
    const NativeStack& cut =
        unwinder.walk(process, snapshot.registers, Bytes(snapshot.stack).first(size));
    EXPECT_EQ(cut.end, End::StackCut);
    ASSERT_EQ(cut.frames.size(), depth);
    EXPECT_EQ(cut.frames.back().pc, whole.frames[depth - 1].pc);
    EXPECT_FALSE(cut.frames.back().stack.end);
  }
}

TEST_F(UnwinderTest, TakesANullReturnAddressForAnEntryPointUnlessItsWholePageIsBlank) {
  Snapshot snapshot = single_step(call_back, do_nothing).front();
  snapshot.registers.set(arch::stack_pointer, 0x7000'0000);
  snapshot.stack.assign(4096, std::byte());
  EXPECT_EQ(walk(snapshot).end, End::StackCut);
  snapshot.stack[100] = std::byte{1};
  EXPECT_EQ(walk(snapshot).end, End::EntryPoint);
}

TEST_F(UnwinderTest, StopsAtTheLimitOfFrames) {
  // A stack of nothing but return addresses into one routine.
  const std::vector<Snapshot> steps = single_step(routine_without_return().start, do_nothing);
  const Snapshot& snapshot = first_in_callback(steps);
  const std::vector<uint64_t> words(200'000, snapshot.callers.front().value());
  const NativeStack& stack =
      unwinder.walk(process, snapshot.registers, std::as_bytes(std::span(words)));
  EXPECT_EQ(stack.frames.size(), 32'768);
  EXPECT_EQ(stack.end, End::NoRule);
}

TEST_F(UnwinderTest, GivesOnlyKnownCodeForCallersOnADamagedStack) {
  std::mt19937_64 random(1);
  const std::vector<Snapshot> snapshots = single_step(routines_without_cfi()[2].start, read_clock);
  for (int round = 0; round < 2000; ++round) {
    Snapshot snapshot = snapshots[random() % snapshots.size()];
    for (int i = 0; i < 200; ++i) {
      snapshot.stack[random() % snapshot.stack.size()] = static_cast<std::byte>(random());
    }
    snapshot.registers.set(random() % arch::program_counter, random());
    for (const NativeFrame& frame : walk(snapshot).frames) ASSERT_NE(frame.region, nullptr);
  }
}

TEST(MachineCodeTest, TakesAnyBytes) {
  std::mt19937 random(2);
  size_t rules = 0;
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::byte> code(random() % 200);
    for (std::byte& byte : code) byte = static_cast<std::byte>(random());
    const auto table = arch::rules_from_entry(code, arch::frame_pointer);
    EXPECT_TRUE(std::ranges::is_sorted(table, {}, &arch::DerivedRule::offset));
    rules += table.size() + (arch::rule_from_return(code, random() % 220, true) ? 1 : 0);
  }
  EXPECT_GT(rules, 1000);
}

TEST(MachineCodeTest, LooksOnlySoFarForAReturn) {
  const std::string nops_and_return = std::string(5000, '\x90') + '\xc3';
  EXPECT_FALSE(arch::rule_from_return(bytes_of(nops_and_return), 0, false));
  EXPECT_TRUE(arch::rule_from_return(bytes_of(nops_and_return), 1000, false));
}

TEST(MachineCodeTest, DoesNotRunOnPastACallThatNeverReturns) {
  // push %rax; call abort; and the next function: ret.
  const Bytes code = bytes_of("\x50\xe8\x01\x01\x01\x01\xc3");
  EXPECT_FALSE(arch::rule_from_return(code, 1, false));
  EXPECT_FALSE(arch::rule_from_return(code, 6, true));
  EXPECT_TRUE(arch::rule_from_return(code, 6, false));
}

}  // namespace
}  // namespace hotline
