// A made-up stack of five frames: two of native code, and three of the interpreter that called it.

#include "recorder/repeated_samples.h"

#include <functional>

#include <gtest/gtest.h>

#include "code/announced_image.h"

namespace hotline {
namespace {

class RepeatedSamplesTest : public testing::Test {
 protected:
  static constexpr Address sp{0x7000};
  static constexpr uint64_t frame_size = 64;
  static constexpr Address suspended = sp + 2 * frame_size;

  struct Taken {
    Event event;
    NativeStack walk;

    Sample& sample() { return std::get<Sample>(event.what); }
    void change_byte(size_t offset) {
      std::vector bytes(sample().stack.begin(), sample().stack.end());
      bytes.at(offset) = std::byte(1);
      sample().stack = bytes;
    }
  };

  Taken usual() const {
    Taken taken{{.tid = 1, .what = Sample()}};
    Sample& sample = taken.sample();
    sample.registers.set(arch::stack_pointer, sp.value());
    sample.stack = std::vector<std::byte>(5 * frame_size);
    sample.interpreter = {.frames = {{.code = 1}}, .delay = Duration(1)};
    for (uint64_t index = 0; index < 5; ++index) {
      const Address start = sp + index * frame_size;
      taken.walk.frames.push_back({Address(100 + index), {start, start + frame_size}, &region});
    }
    return taken;
  }

  void add(const Taken& taken) { repeats.add(taken.event, taken.walk, suspended, {stack}); }

  bool is_repeated(Taken taken, uint64_t code_version) {
    const auto walk = [&](const Registers& registers, Bytes inner,
                          Unwinder::Rules) -> const NativeStack& {
      ++walks;
      if (needs_frame_pointer && !registers.get(arch::frame_pointer)) return failed_walk;
      std::erase_if(taken.walk.frames, [&](const NativeFrame& frame) {
        return frame.stack.start > sp + inner.size();
      });
      return taken.walk;
    };
    const RepeatedSamples::Known* const known = repeats.find(taken.event, code_version, walk);
    return known != nullptr && known->stack == stack;
  }
  // The made-up walk need not follow from the sample's bytes.
  bool is_repeated(const Taken& taken) { return is_repeated(taken, ++versions); }

  const CodeRegion region{.image = std::make_shared<AnnouncedImage>("f", ImageRange(), "jit")};
  const CodeRegion other_code{.image = std::make_shared<AnnouncedImage>("g", ImageRange(), "jit")};
  const Stack stack = std::make_shared<StackNode>();
  const NativeStack failed_walk;
  RepeatedSamples repeats;
  bool needs_frame_pointer = false;
  int walks = 0;
  uint64_t versions = 0;
};

TEST_F(RepeatedSamplesTest, MayDifferInTheDataOfTheNativeCall) {
  EXPECT_FALSE(is_repeated(usual()));
  add(usual());
  Taken later = usual();
  later.change_byte(2 * frame_size - 1);
  later.walk.frames[1].preserved[0] = 1;
  EXPECT_TRUE(is_repeated(later));
}

TEST_F(RepeatedSamplesTest, DifferInNothingElse) {
  const std::vector<std::function<void(Taken&)>> changes = {
      [](Taken& taken) { taken.event.tid = 2; },
      [](Taken& taken) { taken.walk.frames[0].pc += 1; },
      [](Taken& taken) { taken.walk.frames[2].pc += 1; },
      [](Taken& taken) { taken.walk.frames[2].preserved[1] = 1; },
      [&](Taken& taken) { taken.walk.frames[0].region = &other_code; },
      [](Taken& taken) { taken.change_byte(2 * frame_size); },
      [](Taken& taken) { taken.change_byte(4 * frame_size - 1); },
      [](Taken& taken) { taken.sample().stack = std::vector<std::byte>(3 * frame_size); },
      [](Taken& taken) { taken.sample().kernel_frames.emplace_back(1); },
      [](Taken& taken) { taken.sample().off_cpu = true; },
      [](Taken& taken) { taken.sample().interpreter.until_second_read = Duration(1); }};
  add(usual());
  for (const auto& change : changes) {
    Taken other = usual();
    change(other);
    EXPECT_FALSE(is_repeated(other)) << "change " << &change - changes.data();
    EXPECT_TRUE(is_repeated(usual()));
  }
}

TEST_F(RepeatedSamplesTest, MustBeShownAnewAfterOtherCallers) {
  add(usual());
  Taken other = usual();
  other.sample().interpreter.frames = {{.code = 1, .instruction = 2}};
  EXPECT_FALSE(is_repeated(other));
  EXPECT_FALSE(is_repeated(usual()));

  Taken elsewhere = usual();
  elsewhere.walk.frames[0].pc += 1;
  add(elsewhere);
  EXPECT_TRUE(is_repeated(elsewhere));
  EXPECT_FALSE(is_repeated(usual()));
}

TEST_F(RepeatedSamplesTest, OfASleepHaveTheSameRegistersAndNoTasks) {
  Taken asleep = usual();
  asleep.sample().off_cpu = true;
  repeats.add(asleep.event, asleep.walk, sp, {stack});
  EXPECT_TRUE(is_repeated(asleep));
  EXPECT_FALSE(is_repeated(usual()));

  Taken other = asleep;
  other.sample().registers.set(0, 1);
  EXPECT_FALSE(is_repeated(other));
  other = asleep;
  other.change_byte(0);
  EXPECT_FALSE(is_repeated(other));
  other = asleep;
  other.sample().interpreter.tasks.emplace_back();
  EXPECT_FALSE(is_repeated(other));
}

TEST_F(RepeatedSamplesTest, DifferInTheCallerOfAFunctionWithoutAFrame) {
  Taken leaf = usual();
  leaf.walk.frames.insert(leaf.walk.frames.begin(), {Address(99), {sp, sp}, &region});
  repeats.add(leaf.event, leaf.walk, sp, {stack});
  EXPECT_TRUE(is_repeated(leaf));
  leaf.walk.frames[1].pc += 4;
  EXPECT_FALSE(is_repeated(leaf));
}

TEST_F(RepeatedSamplesTest, AreWalkedAgainOnlyIfTheirPlaceBytesOrCodeHaveChanged) {
  add(usual());
  Taken looping = usual();
  for (uint64_t counter = 0; counter < 3; ++counter) {
    looping.sample().registers.set(arch::frame_pointer, counter);
    EXPECT_TRUE(is_repeated(looping, 1));
  }
  EXPECT_EQ(walks, 1);

  Taken other = usual();
  other.walk.frames[1].pc += 1;
  EXPECT_FALSE(is_repeated(other, 2));
  Taken elsewhere = other;
  elsewhere.sample().registers.set(arch::program_counter, 1);
  EXPECT_FALSE(is_repeated(elsewhere, 1));
  other.change_byte(frame_size);
  EXPECT_FALSE(is_repeated(other, 1));
}

TEST_F(RepeatedSamplesTest, AreWalkedEachTimeIfThatTakesAnotherRegister) {
  needs_frame_pointer = true;
  Taken taken = usual();
  taken.sample().registers.set(arch::frame_pointer, 1);
  add(taken);
  EXPECT_TRUE(is_repeated(taken, 1));
  taken.walk.frames[1].pc += 1;
  EXPECT_FALSE(is_repeated(taken, 1));
}

TEST_F(RepeatedSamplesTest, HaveNoCodeThatAwaitsItsName) {
  Taken unnamed = usual();
  unnamed.walk.frames[0].region = nullptr;
  add(unnamed);
  EXPECT_FALSE(is_repeated(unnamed));
}

}  // namespace
}  // namespace hotline
