#include <cstring>

#include <gmock/gmock.h>

#include "base/text.h"
#include "runtimes/cpython/late_read/placement.h"
#include "runtimes/cpython/marker_causes.h"
#include "runtimes/cpython/weave.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

// One sample, in words.
struct Scene {
  // Outermost first. "glue" is a part of the interpreter, "@f:1" an evaluation loop that the sample
  // shows at line 1 of f, "@" one that it does not, and any other word external code.
  std::string native;
  // The Python frames that were read, outermost first. "3=f:1" is the first that native frame 3
  // runs.
  std::string read;
  Duration delay = 100us;
  bool call_has_ended = true;              // The native stack has changed since the sample.
  std::optional<size_t> unchanged_frames;  // By default the second read finds all.
  bool truncated = false;
  bool cut = false;
  std::optional<size_t> last_sampled_frame;
  Duration until_second_read = 10us;  // Zero for a read that has served another sample.
  bool lacks_callees = false;
};

class PythonWeave : public testing::Test {
 protected:
  static constexpr uint64_t frame_size = 64;
  static constexpr Address stack_top{0x7000'0000};
  static constexpr AddressRange interpreter{Address(0x1000), Address(0x2000)};

  std::string woven(const Scene& scene) {
    event_ = {.time = event_.time + 10ms, .tid = 1, .what = Sample()};
    auto& sample = std::get<Sample>(event_.what);
    stack_ = {.truncated = scene.truncated};
    NativeStack walk = unwound(scene, sample);
    const std::vector<PythonFrame> frames = frames_in(scene.read);

    StackBytes later{sample.registers.sp(), {sample.stack.begin(), sample.stack.end()}};
    if (scene.call_has_ended) std::ranges::fill(later.bytes, std::byte{0});
    InterpreterStack& python = sample.interpreter;
    python = {.cut = scene.cut,
              .delay = scene.delay,
              .later_stack = std::make_shared<StackBytes>(std::move(later)),
              .until_second_read = scene.until_second_read};
    python.frames =
        std::vector<InterpreterFrame>(scene.cut ? size_t{max_interpreter_frames} : frames.size());
    python.unchanged_frames = scene.unchanged_frames.value_or(frames.size());
    python.coherent_frames = frames.size();
    python.stood_still = !scene.unchanged_frames;

    const bool is_rooted = !frames.empty() && (frames.front().anchor || scene.cut);
    const auto contexts = is_rooted ? tree_.add(event_, frames) : std::vector<const CallContext*>();
    const UnwoundSample whole{
        event_, walk, sample.stack,
        scene.last_sampled_frame ? start_of(*scene.last_sampled_frame) : Address(),
        stands_for_time_};
    const auto sampled_site = [&](const NativeOutline::Loop& loop) {
      return site(std::string_view(stack_.frames[loop.frame].call->name).substr(1));
    };
    weave_python_frames(
        {whole, interpreter, one_frame_a_loop_, frames, sampled_site, scene.lacks_callees},
        {tree_, substitutions_, contexts}, stack_);

    std::string text = stack_.truncated ? " [truncated]" : "";
    for (const StackFrame& frame : stack_.frames) {
      if (!frame.call->internal) text += ' ' + frame.call->name;
    }
    return std::string(trim(text));
  }

  void repeat(int times, const std::vector<Scene>& scenes) {
    while (times-- > 0) {
      for (const Scene& scene : scenes) woven(scene);
    }
  }

  bool one_frame_a_loop_ = false;
  bool stands_for_time_ = true;
  CallStack stack_;

  static Address start_of(size_t native_frame) {
    return stack_top - frame_size * (native_frame + 1);
  }

 private:
  static Address frame_of(const PythonSite& site) { return site.code.address + 1; }

  static PythonSite site(std::string_view word) {
    if (word.empty()) return {};
    const std::string name(word);
    const std::string_view function = take_until(word, ':');
    const Call call{.name = name, .line = parse_integer<uint32_t>(word).value_or(0)};
    return {.call = std::make_shared<const Call>(call),
            .code = {Address(StringHash{}(function))},
            .is_short_lived = function == "evaluated"};
  }

  NativeStack unwound(const Scene& scene, Sample& sample) {
    const std::vector<std::string_view> words = split(scene.native, ' ');
    NativeStack walk;
    for (const std::string_view word : words) {
      const bool is_loop = word.starts_with('@');
      const bool own = is_loop || word == "glue";
      const Call call{.name = std::string(word),
                      .module = word == "malloc" ? "libc.so.6" : "other",
                      .internal = own,
                      .symbol = is_loop ? "_PyEval_EvalFrameDefault" : ""};
      const Address start = start_of(stack_.frames.size());
      NativeFrame frame{own ? interpreter.start : interpreter.end, {start, start + frame_size}};
      if (const PythonSite running = site(is_loop ? word.substr(1) : ""); running.call) {
        frame.preserved = {running.code.address.value(), frame_of(running).value()};
      }
      stack_.frames.push_back({std::make_shared<const Call>(call), frame.pc, frame.stack});
      walk.frames.insert(walk.frames.begin(), frame);
    }
    sample.registers.set(arch::stack_pointer, start_of(words.size() - 1).value());
    // The stack tells the innermost functions apart, unless their names are as long.
    sample.stack =
        std::vector(frame_size * words.size(), static_cast<std::byte>(words.back().size()));
    return walk;
  }

  std::vector<PythonFrame> frames_in(std::string_view words) const {
    std::vector<PythonFrame> frames;
    for (std::string_view word : split(words, ' ')) {
      if (word.empty()) continue;
      const auto loop = word.find('=') != std::string_view::npos
                            ? parse_integer<int>(take_until(word, '='))
                            : std::nullopt;
      PythonFrame frame{site(word), loop ? start_of(*loop) : Address()};
      frame.address = frame_of(frame.site);
      if (one_frame_a_loop_) frame.anchor = frame.address;
      frames.push_back(frame);
    }
    return frames;
  }

  Event event_;
  CallTree tree_;
  SubstitutionQuota substitutions_;
};

TEST_F(PythonWeave, PlacesFramesByAddressThoughALoopHasNoneYet) {
  EXPECT_EQ(woven({"glue @ glue qsort glue @ glue @", "1=main sort 5=compare", {}}),
            "main sort qsort compare");
}

TEST_F(PythonWeave, PairsAFrameWithTheLoopThatHoldsItUpTo310) {
  one_frame_a_loop_ = true;
  EXPECT_EQ(woven({.native = "glue @sort qsort @compare sin",
                   .read = "main helper sort compare",
                   .delay = {},
                   .truncated = true}),
            "[truncated] main helper sort qsort compare sin");
}

TEST_F(PythonWeave, TakesEveryFrameFromTheSampleUpTo310) {
  one_frame_a_loop_ = true;
  EXPECT_EQ(woven({"@main:1 glue @first:5 axpy", "main:2 second:8", 1s}), "main:1 first:5 axpy");
}

TEST_F(PythonWeave, MarksWhereAThrowBreaksTheChainUpTo310) {
  one_frame_a_loop_ = true;
  for (const Duration delay : {0us, 100us}) {
    EXPECT_EQ(woven({"@run:1 step @reader:3", "stage:2 reader:3", delay}),
              "run:1 step [python?] stage:2 reader:3");
  }
}

TEST_F(PythonWeave, PutsSuspendedGeneratorsUnderTheCodeThatThrows) {
  for (const Duration delay : {0us, 100us}) {
    EXPECT_EQ(woven({"@run:1 step glue @reader:3", "0=run:1 stage:2 3=reader:3", delay, false}),
              "run:1 step stage:2 reader:3");
  }
}

TEST_F(PythonWeave, MarksEachStretchOfUnknownCallers) {
  EXPECT_EQ(woven({"@ glue @ qsort @ sin", "", {}}), "[python?] qsort [python?] sin");
  EXPECT_EQ(stack_.marker_cause, &python_was_not_read);
}

TEST_F(PythonWeave, MarksTheFramesPastTheLimit) {
  EXPECT_EQ(woven({.native = "@deep:2 sin", .read = "deep:1 deep:2", .delay = {}, .cut = true}),
            "[python?] deep:1 deep:2 sin");
  EXPECT_EQ(stack_.marker_cause, &python_is_too_deep);
}

TEST_F(PythonWeave, TakesTheLineFromTheSampleHoweverLateTheRead) {
  EXPECT_EQ(woven({"@loop:13 glue norm2", "0=main:1 loop:12"}), "main:1 loop:13 norm2");
  EXPECT_EQ(woven({"@other:13 glue norm2", "0=other:12", 1s}), "[python?] other:13 norm2");
}

TEST_F(PythonWeave, CallsOnlyCertainFramesSuspendedThatWaitForExternalCode) {
  const auto suspended_from = [&](std::string native, bool truncated = false) {
    woven({.native = std::move(native),
           .read = "0=main:1 fit:5",
           .call_has_ended = false,
           .truncated = truncated});
    return stack_.suspended_from;
  };
  EXPECT_EQ(suspended_from("@fit:5 glue gemm pack"), start_of(1));
  EXPECT_EQ(suspended_from("@fit:5 gemm"), start_of(0));
  EXPECT_EQ(suspended_from("@fit:5 gemm", /*truncated=*/true), Address());
  for (const char* native : {"@fit:5", "@fit:5 glue", "@fit:5 glue malloc", "@load:9 gemm"}) {
    EXPECT_EQ(suspended_from(native), Address()) << native;
  }
}

TEST_F(PythonWeave, NamesAFrameThatHasReturnedButNotItsUnknownCallers) {
  EXPECT_EQ(woven({"@first:5 axpy", "0=main:2 second:8"}), "[python?] first:5 axpy");
  EXPECT_EQ(stack_.marker_cause, &python_was_read_late);
}

TEST_F(PythonWeave, KeepsTheCallersThatHaveStayedSinceBeforeTheSample) {
  repeat(3, {{"@second:8 norm2", "0=top:9 main:2 second:8"}, {"@main:3 sin", "0=top:9 main:3"}});
  EXPECT_EQ(woven({"@first:5 axpy", "0=top:9 main:2 second:8"}), "top:9 [python?] first:5 axpy");
}

TEST_F(PythonWeave, TakesTheOneChainOfCallersThatEarlierReadsFound) {
  const Scene crossed{"@first:5 axpy", "0=main:2 second:8"};
  repeat(3, {{"@second:8 norm2", "0=main:1 first:5"}, crossed});
  EXPECT_EQ(woven(crossed), "main:1 first:5 axpy");
}

TEST_F(PythonWeave, TakesNoChainThatAnotherLineOfTheOuterLoopBegan) {
  repeat(5, {{"@main:1 qsort @key:5 sin", "0=main:1 2=compare:3 key:5"}});
  EXPECT_EQ(woven({"@main:2 bsearch @key:5 sin", "0=main:1 2=compare:3 key:5"}),
            "main:2 bsearch [python?] key:5 sin");
}

TEST_F(PythonWeave, DoesNotCarryAChainOverToALineThatIsNew) {
  repeat(5, {{"@helper:5 axpy", "0=main:1 helper:5"}});
  EXPECT_EQ(woven({"@helper:5 norm2", "0=main:2"}), "[python?] helper:5 norm2");
  EXPECT_EQ(woven({"@helper:5 norm2", "0=main:2 helper:5"}), "main:2 helper:5 norm2");
}

TEST_F(PythonWeave, ChoosesNoneOfTwoCallersThatTakeTurnsUnlessTheCallGoesOn) {
  repeat(5, {{"@apply:5 axpy", "0=main:1 apply:5"}, {"@apply:5 norm2", "0=main:2 apply:5"}});
  EXPECT_EQ(woven({"@apply:5 norm2", "0=main:1 apply:5"}), "[python?] apply:5 norm2");
  EXPECT_EQ(woven({"@apply:5 sin", "0=main:2 apply:5", 100us, false}), "main:2 apply:5 sin");
}

TEST_F(PythonWeave, DistrustsACallThatSeemsToGoOnWhereMostHaveEnded) {
  repeat(5, {{"@apply:5 axpy", "0=main:1 apply:5"}, {"@apply:5 norm2", "0=main:2 apply:5"}});
  EXPECT_EQ(woven({"@apply:5 norm2", "0=main:1 apply:5", 100us, false}), "[python?] apply:5 norm2");
}

TEST_F(PythonWeave, CountsTheReadsOfSamplesThatQueuedUpAsOne) {
  repeat(5, {{"@apply:5 axpy", "0=main:1 apply:5"}, {"@apply:5 norm2", "0=main:2 apply:5"}});
  for (Duration delay = 500ms; delay > 10ms; delay -= 10ms) {
    EXPECT_EQ(woven({"@apply:5 axpy", "0=main:2 apply:5", delay}), "[python?] apply:5 axpy");
  }
}

TEST_F(PythonWeave, ForgetsThatACallerWasStableWhenItsPhaseEnds) {
  repeat(1000, {{"@compile:7", "0=main:9 compile:7", 100us, true, 1}});
  repeat(2, {{"@apply:5 axpy", "0=main:1 apply:5"}, {"@apply:5 norm2", "0=main:2 apply:5"}});
  EXPECT_EQ(woven({"@apply:5 axpy", "0=main:2 apply:5"}), "[python?] apply:5 axpy");
}

TEST_F(PythonWeave, LearnsWhichOfTwoCallersMakesACall) {
  repeat(8, {{"@apply:5 axpy", "0=main:1 apply:5", 100us, false},
             {"@apply:5 norm2", "0=main:2 apply:5", 100us, false}});
  EXPECT_EQ(woven({"@apply:5 norm2", "0=main:1 apply:5"}), "main:2 apply:5 norm2");
}

TEST_F(PythonWeave, DistrustsAReadThatFewOthersOfTheCallAgreeWith) {
  repeat(4, {{"@apply:5 axpy", "0=main:1 apply:5", 100us, false},
             {"@apply:5 norm2", "0=main:2 apply:5", 100us, false}});
  EXPECT_EQ(woven({"@apply:5 norm2", "0=main:1 apply:5", 100us, false}), "[python?] apply:5 norm2");
}

TEST_F(PythonWeave, DistrustsOneReadUnderACallerThatMovesWithinMicroseconds) {
  repeat(2, {{"@apply:5 axpy", "0=main:1 apply:5", 100us, true, 0},
             {"@apply:5 norm2", "0=main:2 apply:5", 100us, true, 0}});
  EXPECT_EQ(woven({"@apply:5 sin", "0=main:1 apply:5", 100us, false}), "[python?] apply:5 sin");
}

TEST_F(PythonWeave, GivesMemoryToNeitherOfTwoCallersThatTakeQuickTurns) {
  const Scene first{"@make:5 glue", "0=main:1 make:5"};
  const Scene second{"@make:5 glue", "0=main:2 make:5"};
  stands_for_time_ = false;
  repeat(3, {first, second});
  EXPECT_EQ(woven(first), "main:1 make:5");
  woven({"@make:5 glue", "0=main:2 make:5", 100us, true, 0});
  EXPECT_EQ(woven(first), "[python?] make:5");
  stands_for_time_ = true;
  EXPECT_EQ(woven(second), "main:2 make:5");
}

TEST_F(PythonWeave, DistrustsAStackThatLooksTheSameUnderTwoCallersAndCallees) {
  for (const std::string callee : {"norm1", "norm2"}) {
    repeat(3, {{"@apply:5 " + callee, "0=main:1 apply:5", 100us, false},
               {"@apply:5 " + callee, "0=main:2 apply:5", 100us, false}});
  }
  EXPECT_EQ(woven({"@apply:5 norm2", "0=main:1 apply:5", 100us, false}), "[python?] apply:5 norm2");
}

TEST_F(PythonWeave, TrustsNoChainOfAFunctionThatHasCountlessOnes) {
  for (int line = 1; line <= 300; ++line) woven({"@leaf:5", fmt::format("0=main:{} leaf:5", line)});
  EXPECT_EQ(woven({"@leaf:5 sin", "0=main:7 leaf:5"}), "[python?] leaf:5 sin");
  EXPECT_EQ(woven({"@leaf:5", "0=main:8 leaf:5"}), "main:8 leaf:5");
}

TEST_F(PythonWeave, JoinsNoNativeCallToALineThatTheSampleDoesNotShow) {
  EXPECT_EQ(woven({"@ glue dgemm", "0=main:1 solve:2", 100us, false}), "[python?] dgemm");
}

TEST_F(PythonWeave, JoinsANativeCallToALineThatStaysOnlyWhileTheCallLasts) {
  repeat(20, {{"@solve:2 dgemm", "0=main:1 solve:2"}});
  EXPECT_EQ(woven({"@ dgemm", "0=main:1 solve:2", 100us, false}), "main:1 solve:2 dgemm");
  EXPECT_EQ(woven({"@ dgemm", "0=main:1 solve:2"}), "main:1 [python?] dgemm");
}

TEST_F(PythonWeave, DoesNotTakeOneReadOfManySamplesForACallerThatStays) {
  repeat(5, {{"@apply:5 axpy", "0=main:1 apply:5"}, {"@apply:5 norm2", "0=main:2 apply:5"}});
  repeat(30, {{.native = "@apply:5 norm2", .read = "0=main:2 apply:5", .until_second_read = {}}});
  EXPECT_EQ(woven({"@first:5 axpy", "0=main:2 apply:5"}), "[python?] first:5 axpy");
}

TEST(CallTree, LetsNoReadConfirmItsOwnDoubtfulCall) {
  CallTree tree;
  const auto frames_kept = [&](Duration until_second_read) {
    std::vector<PythonFrame> frames(2);
    tree.remove_unconfirmed_calls(
        {.delay = 100us, .until_second_read = until_second_read, .unchanged_frames = 1}, frames);
    return frames.size();
  };
  EXPECT_EQ(frames_kept(10us), 1);
  EXPECT_EQ(frames_kept({}), 1);
  EXPECT_EQ(frames_kept(10us), 2);
}

TEST(CallTree, BelievesANewCallThatHasMovedOnByTheSecondRead) {
  std::vector<PythonFrame> frames(3);
  CallTree().remove_unconfirmed_calls(
      {.delay = 100us, .until_second_read = 10us, .unchanged_frames = 1, .has_only_moved_on = true},
      frames);
  EXPECT_EQ(frames.size(), 2);
}

TEST_F(PythonWeave, GivesNoCallerTheTimeOfACallThatIsInDoubt) {
  Scene scene{
      .native = "@ glue", .read = "0=main:1", .call_has_ended = false, .unchanged_frames = 1};
  EXPECT_EQ(woven(scene), "main:1");
  scene.lacks_callees = true;
  EXPECT_THAT(woven(scene), testing::EndsWith("[python?]"));
}

TEST_F(PythonWeave, DoesNotTakeAPauseBetweenTwoReadsForACallerThatStays) {
  repeat(5, {{"@apply:5 axpy", "0=main:1 apply:5"}, {"@apply:5 norm2", "0=main:2 apply:5"}});
  woven({.native = "@apply:5 norm2",
         .read = "0=main:2 apply:5",
         .unchanged_frames = 1,
         .until_second_read = 8ms});
  EXPECT_EQ(woven({"@apply:5 axpy", "0=main:2 apply:5"}), "[python?] apply:5 axpy");
}

TEST_F(PythonWeave, SubstitutesALateReadForASampleInTheInterpreter) {
  EXPECT_EQ(woven({"@ glue malloc", "0=main:1 5=deeper:2"}), "main:1 deeper:2");
  EXPECT_EQ(woven({"@ glue", "0=main:1 other:3", 1s}), "[python?]");
}

TEST_F(PythonWeave, SubstitutesALaterReadOnlyUnderCallersThatStay) {
  const auto read_after = [&](Duration delay, const char* read) {
    return woven({.native = "@ glue", .read = read, .delay = delay, .unchanged_frames = 1});
  };
  repeat(30, {{"@loop:5", "0=main:1 loop:5"}, {"@loop:6", "0=main:1 loop:6"}});
  EXPECT_EQ(read_after(30ms, "0=main:1 loop:5"), "main:1 loop:5");
  EXPECT_EQ(read_after(200ms, "0=main:1 loop:6"), "main:1 [python?]");
  EXPECT_EQ(read_after(30ms, "0=main:2 loop:5"), "[python?]");
}

TEST_F(PythonWeave, TakesNoRunForTheOutermostThatHasOthersOutsideIt) {
  EXPECT_EQ(woven({"glue glue @", "0=main:1 2=module:5"}), "[python?]");
}

TEST_F(PythonWeave, DoesNotLetALineThatSleepsCollectSubstitutions) {
  repeat(2, {{"@", "0=main:1 select:7"}, {"@main:2", "0=main:2"}});
  EXPECT_EQ(woven({"@", "0=main:1 select:7"}), "[python?]");
}

TEST_F(PythonWeave, DoesNotLetSubstitutionsHideAFunctionThatReadsNeverFind) {
  const Scene brief{"@brief:5", "0=main:1", 100us, true, 0};
  repeat(2, {brief});
  EXPECT_EQ(woven(brief), "main:1");
  EXPECT_EQ(woven(brief), "[python?] brief:5");
}

TEST_F(PythonWeave, DoesNotChargeCodeThatHasBeenFreedToItsCaller) {
  EXPECT_EQ(woven({"@main:1 glue @evaluated:1", "0=main:2"}), "main:1 [python?]");
}

TEST_F(PythonWeave, KeepsAnUnnamedSampleUnderTheLineThatCalledIt) {
  const auto moving = [&](const char* native, const char* read) {
    return woven({.native = native, .read = read, .unchanged_frames = 1});
  };
  EXPECT_EQ(moving("@main:1 glue @", "0=main:2"), "main:1 [python?]");
  EXPECT_EQ(moving("@main:1 glue @ glue @", "0=main:2"), "main:1 [python?]");
  EXPECT_EQ(moving("@main:1 glue @", "0=main:1 2=items:4"), "main:1 items:4");
}

TEST_F(PythonWeave, DistrustsACallThatSeemsToGoOnIfTheFirstReadIsVeryLate) {
  EXPECT_EQ(woven({"@apply:5 dgemm", "0=main:1 apply:5", 4ms, false}), "[python?] apply:5 dgemm");
}

TEST_F(PythonWeave, DoesNotChargeAFinishedCallbackToItsCaller) {
  EXPECT_EQ(woven({"@main:1 qsort @", "0=main:1"}), "main:1 qsort [python?]");
}

TEST_F(PythonWeave, FindsTheCallerOfAGeneratorThatIsYielding) {
  repeat(3, {{"@use:1", "0=main:9 use:1 produce:2", {}}});
  EXPECT_EQ(woven({"@produce:2", "produce:2", {}}), "main:9 use:1 produce:2");
}

TEST_F(PythonWeave, KeepsTheLaterPartOfADeepStackOnlyIfItLeadsToTheLineThatWasRead) {
  EXPECT_EQ(
      woven({.native = "@main:1 matmul dgemm kernel", .read = "0=main:1", .last_sampled_frame = 2}),
      "main:1 matmul dgemm kernel");
  EXPECT_EQ(
      woven({.native = "@main:1 matmul dgemm kernel", .read = "0=main:2", .last_sampled_frame = 2}),
      "[truncated] [python?] dgemm kernel");
}

}  // namespace
}  // namespace hotline
