#include <cstring>

#include <gtest/gtest.h>

#include "base/text.h"
#include "runtimes/cpython/weave.h"

namespace hotline {
namespace {

// Builds a sample from words. Among native frames, "loop" is the evaluation loop, "glue" another
// part of the interpreter, and any other word foreign code.
class PythonWeave : public testing::Test {
 protected:
  static constexpr uint64_t frame_size = 64;
  static constexpr Address stack_top{0x7000'0000};
  static constexpr AddressRange interpreter{Address(0x1000), Address(0x2000)};
  static constexpr int beyond_the_walk = -1;
  static constexpr int without_anchor = -2;

  void sampled(std::string_view words) {
    Address end = stack_top;
    for (const std::string_view word : split(words, ' ')) {
      const bool own = word == "loop" || word == "glue";
      const Call call{.name = std::string(word),
                      .module = word == "malloc" ? "libc.so.6" : "other",
                      .internal = own,
                      .symbol = word == "loop" ? "_PyEval_EvalFrameDefault" : ""};
      stack_.frames.push_back({std::make_shared<const Call>(call),
                               own ? interpreter.start : interpreter.end,
                               {end - frame_size, end}});
      end = end - frame_size;
    }
    sample_.registers.set(arch::stack_pointer, end.value());
    sample_.stack.resize(stack_top - end);
  }

  // Adds the Python frames that the native frame with this index runs.
  void runs(int frame, std::string_view words) {
    Address anchor = frame == without_anchor ? Address() : stack_top - frame_size * (frame + 1);
    for (const std::string_view word : split(words, ' ')) {
      const Address instruction(0x10000 + 0x100 * frames_.size());
      const auto call = std::make_shared<const Call>(Call{.name = std::string(word)});
      frames_.push_back({{call, instruction}, std::exchange(anchor, {})});
    }
  }

  // The same, and the sample holds the last one's next instruction.
  void still_runs(int frame, std::string_view words) {
    runs(frame, words);
    const Address next = frames_.back().site.instruction + 2;
    std::memcpy(&sample_.stack[sample_.stack.size() - frame_size * (frame + 1)], &next, 8);
  }

  void read_late(Duration delay = std::chrono::microseconds(100)) {
    sample_.interpreter.delay = delay;
    sample_.interpreter.later_stack = sample_.stack;
  }

  void changed_since(int frame) {
    sample_.interpreter.later_stack[sample_.stack.size() - frame_size * frame - 1] = std::byte{1};
  }

  std::string woven(bool one_frame_a_loop = false, OuterStack outer = {}) {
    const NativeOutline native(stack_.frames, interpreter);
    weave_python_frames({sample_, native, frames_, one_frame_a_loop, outer}, stack_);
    std::string text = stack_.truncated ? " [truncated]" : "";
    for (const StackFrame& frame : stack_.frames) {
      if (!frame.call->internal) text += ' ' + frame.call->name;
    }
    return std::string(trim(text));
  }

  Sample sample_;
  CallStack stack_;
  std::vector<PythonFrame> frames_;
};

TEST_F(PythonWeave, PlacesFramesByAddressThoughALoopHasNoneYet) {
  sampled("glue loop glue qsort glue loop glue loop");
  runs(1, "main sort");
  runs(5, "compare");
  EXPECT_EQ(woven(), "main sort qsort compare");
}

TEST_F(PythonWeave, PairsByCountFromTheInnerEndOfABrokenWalk) {
  stack_.truncated = true;
  sampled("glue loop qsort loop sin");
  runs(without_anchor, "main helper sort compare");
  EXPECT_EQ(woven(true), "[truncated] main helper sort qsort compare sin");
}

TEST_F(PythonWeave, RootsABrokenWalkThatLacksOnlyTheInterpreter) {
  stack_.truncated = true;
  sampled("glue loop sin");
  runs(beyond_the_walk, "main");
  runs(1, "inner");
  EXPECT_EQ(woven(false, {.is_only_interpreter = true}), "main inner sin");
}

TEST_F(PythonWeave, MarksEachStretchOfUnknownCallers) {
  sampled("loop glue loop qsort loop sin");
  EXPECT_EQ(woven(), "[python?] qsort [python?] sin");
}

TEST_F(PythonWeave, JoinsALateReadToTheCallThatItIsStillIn) {
  sampled("loop glue dgemm");
  still_runs(0, "main solve");
  read_late(std::chrono::seconds(1));
  changed_since(2);
  EXPECT_EQ(woven(), "main solve dgemm");
}

TEST_F(PythonWeave, DoesNotJoinALateReadOfAnotherInstruction) {
  sampled("loop glue dgemm");
  runs(0, "main other");
  read_late();
  EXPECT_EQ(woven(), "[python?] dgemm");
}

TEST_F(PythonWeave, KeepsTheOuterCallersOfACallThatHasEnded) {
  sampled("loop minimize loop glue dgemm");
  still_runs(0, "main");
  still_runs(2, "cost");
  read_late();
  changed_since(3);
  EXPECT_EQ(woven(), "main minimize [python?] dgemm");
}

TEST_F(PythonWeave, TakesALateReadForASampleInTheInterpreter) {
  sampled("loop glue malloc");
  runs(0, "main");
  runs(5, "deeper");
  read_late();
  EXPECT_EQ(woven(), "main deeper");
}

TEST_F(PythonWeave, DistrustsAReadThatIsFarTooLate) {
  sampled("loop glue");
  runs(0, "main sleeper");
  read_late(std::chrono::seconds(1));
  EXPECT_EQ(woven(), "[python?]");
}

TEST_F(PythonWeave, DoesNotChargeAFinishedCallbackToItsCaller) {
  sampled("loop qsort loop");
  still_runs(0, "main");
  read_late();
  EXPECT_EQ(woven(), "main qsort [python?]");
}

TEST_F(PythonWeave, NeedsEvidenceToBridgeTheGapOfABrokenWalk) {
  stack_.truncated = true;
  sampled("dgemm");
  runs(beyond_the_walk, "main");
  read_late();
  const CallStack unwoven = stack_;
  EXPECT_EQ(woven(), "[truncated] [python?] dgemm");
  stack_ = unwoven;
  EXPECT_EQ(woven(false, {.leads_to_python = true}), "[truncated] main dgemm");
}

}  // namespace
}  // namespace hotline
