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
  };

  Taken usual() const {
    Taken taken{{.tid = 1, .what = Sample()}};
    Sample& sample = taken.sample();
    sample.registers.set(arch::stack_pointer, sp.value());
    sample.stack.resize(5 * frame_size);
    sample.interpreter = {.frames = {{.code = 1}}, .delay = Duration(1)};
    for (uint64_t index = 0; index < 5; ++index) {
      const Address start = sp + index * frame_size;
      taken.walk.frames.push_back({Address(100 + index), {start, start + frame_size}, &region});
    }
    return taken;
  }

  void add(const Taken& taken) { repeats.add(taken.event, taken.walk, suspended, {stack}); }

  bool is_repeated(Taken taken) {
    const std::optional<Bytes> inner = repeats.stack_within_call(taken.event);
    if (!inner) return false;
    taken.walk.frames.resize(inner->size() / frame_size + 1);
    const RepeatedSamples::Known* const known = repeats.find(taken.event, taken.walk);
    return known != nullptr && known->stack == stack;
  }

  const CodeRegion region{.image = std::make_shared<AnnouncedImage>("f", ImageRange(), "jit")};
  const CodeRegion other_code{.image = std::make_shared<AnnouncedImage>("g", ImageRange(), "jit")};
  const Stack stack = std::make_shared<StackNode>();
  RepeatedSamples repeats;
};

TEST_F(RepeatedSamplesTest, MayDifferInTheDataOfTheNativeCall) {
  EXPECT_FALSE(is_repeated(usual()));
  add(usual());
  Taken later = usual();
  later.sample().stack[2 * frame_size - 1] = std::byte(1);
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
      [](Taken& taken) { taken.sample().stack[2 * frame_size] = std::byte(1); },
      [](Taken& taken) { taken.sample().stack[4 * frame_size - 1] = std::byte(1); },
      [](Taken& taken) { taken.sample().stack.resize(3 * frame_size); },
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
  other.sample().interpreter.frames[0].instruction = 2;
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
  other.sample().stack[0] = std::byte(1);
  EXPECT_FALSE(is_repeated(other));
  other = asleep;
  other.sample().interpreter.tasks.emplace_back();
  EXPECT_FALSE(is_repeated(other));
}

TEST_F(RepeatedSamplesTest, DifferInTheCallerOfAFunctionWithoutAFrame) {
  Taken leaf = usual();
  leaf.walk.frames.insert(leaf.walk.frames.begin(), {Address(99), {sp, sp}, &region});
  repeats.add(leaf.event, leaf.walk, sp, {stack});
  EXPECT_NE(repeats.find(leaf.event, leaf.walk), nullptr);
  leaf.walk.frames[1].pc += 4;
  EXPECT_EQ(repeats.find(leaf.event, leaf.walk), nullptr);
}

TEST_F(RepeatedSamplesTest, HaveNoCodeThatAwaitsItsName) {
  Taken unnamed = usual();
  unnamed.walk.frames[0].region = nullptr;
  add(unnamed);
  EXPECT_FALSE(is_repeated(unnamed));
}

}  // namespace
}  // namespace hotline
