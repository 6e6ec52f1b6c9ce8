#include <fcntl.h>

#include <random>

#include <gtest/gtest.h>

#include "base/file.h"
#include "runtimes/cpython/objects/containers.h"
#include "runtimes/cpython/objects/frames.h"
#include "runtimes/cpython/threads/asyncio_tasks.h"

namespace hotline {
namespace {

// Real objects of each version are read in tests/e2e/runtimes/test_tasks.py.
TEST(PythonContainers, AnyMemoryGivesBoundedResults) {
  std::mt19937_64 random(1);
  std::vector<uint64_t> words(512);
  const auto any_word = [&] {
    return Address(reinterpret_cast<uintptr_t>(&words[random() % words.size()]));
  };
  static constexpr std::string_view type_name = "coroutine";
  const TargetMemory memory(open_at(AT_FDCWD, "/proc/self/mem").value());

  for (int round = 0; round < 140; ++round) {
    // Pointers that form cycles, small counts, type names and noise.
    for (uint64_t& word : words) {
      const std::array<uint64_t, 5> choices{any_word().value(), any_word().value(), random() % 32,
                                            reinterpret_cast<uintptr_t>(type_name.data()),
                                            random()};
      word = choices[random() % choices.size()];
    }
    // The layout of later versions takes a table from the interpreter.
    PythonHeap heap{memory, python_layout(12, {}).value()};
    heap.layout.minor_version = oldest_python + round % (newest_python - oldest_python + 1);
    ObjectReader reader(heap);
    EXPECT_FALSE(attribute_of(reader, any_word(), "_name"));
    EXPECT_LE(set_items(reader, any_word()).size(), max_set_slots);
    EXPECT_LE(awaiting_frames_of(reader, any_word()).size(), max_awaiting_frames);
    EXPECT_LE(AsyncioTasks().list(reader, any_word(), any_word()).size(), max_set_slots);
  }
}

}  // namespace
}  // namespace hotline
