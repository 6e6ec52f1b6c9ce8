#include <cstring>
#include <random>

#include <gtest/gtest.h>

#include "runtimes/cpython/objects/line_table.h"
#include "runtimes/cpython/python_sites.h"
#include "sampling/interpreter/interpreter_memory.h"

namespace hotline {
namespace {

struct RealLineTable {
  int minor_version;
  std::vector<uint8_t> bytes;
  std::vector<std::pair<uint64_t, uint32_t>> line_starts;  // As dis.findlinestarts() gives them.
};

TEST(PythonLineTable, AgreesWithEachFormatsOwnInterpreter) {
  // One function, with a gap of 200 lines and a step backwards.
  const std::vector<RealLineTable> tables{
      {9,
       {0, 1, 8, 127, 0, 74, 8, 1, 4, 1, 2, 255, 6, 2},
       {{0, 2}, {8, 203}, {16, 204}, {20, 205}, {22, 204}, {28, 206}}},
      {10,
       {8, 1, 0, 127, 8, 74, 4, 1, 2, 1, 6, 255, 4, 2},
       {{0, 2}, {8, 203}, {16, 204}, {20, 205}, {22, 204}, {28, 206}}},
      {13,
       {128, 0,  216, 8, 9,   136, 65, 137, 5,  128, 65, 243, 82,  6, 0,
        14,  15, 136, 1, 220, 8,   9,  136, 33, 216, 10, 11,  246, 3, 1,
        9,   13, 241, 3, 0,   14,  15, 240, 6,  0,   12, 13,  128, 72},
       {{0, 1}, {2, 2}, {12, 203}, {22, 204}, {34, 205}, {36, 204}, {50, 203}, {54, 206}}}};
  for (const RealLineTable& table : tables) {
    const auto line_at = [&](uint64_t offset) {
      return python_line_at(table.minor_version, std::as_bytes(std::span(table.bytes)), 1, offset);
    };
    uint32_t previous = 0;
    for (const auto& [offset, line] : table.line_starts) {
      EXPECT_EQ(line_at(offset), line) << table.minor_version << " at " << offset;
      if (offset > 0) {
        EXPECT_EQ(line_at(offset - 2), previous) << table.minor_version << " before " << offset;
      }
      previous = line;
    }
  }
}

TEST(PythonLineTable, GivesAPositiveLineOrNoneForAnyBytes) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::vector<std::byte> table(random() % 64);
    for (std::byte& byte : table) byte = static_cast<std::byte>(random());
    EXPECT_NE(python_line_at(9 + round % 3, table, random() % 4, random() % 300), 0U);
  }
}

TEST(PythonLayout, RefusesVersionsAndTablesThatItDoesNotKnow) {
  EXPECT_FALSE(python_layout(oldest_python - 1, {}));
  EXPECT_FALSE(python_layout(newest_python + 1, {}));
  std::mt19937 random(2);
  for (int round = 0; round < 300; ++round) {
    std::string table = "xdebugpy";
    for (size_t size = random() % debug_offsets_size; size > 0; --size) {
      table.push_back(static_cast<char>(random()));
    }
    EXPECT_FALSE(python_layout(13 + round % 3, bytes_of(table)));
  }
}

TEST(PythonModule, FollowsFromTheFile) {
  EXPECT_EQ(python_module_of("/env/lib/python3.13/site-packages/numpy/linalg/__init__.py"),
            "numpy.linalg");
  EXPECT_EQ(python_module_of("/usr/lib/python3.11/json/decoder.py"), "json.decoder");
  EXPECT_EQ(python_module_of("<frozen importlib._bootstrap>"), "importlib._bootstrap");
  EXPECT_EQ(python_module_of("/home/me/fit.py"), "fit");
}

// A code object of CPython 3.12, made in our own memory.
class FakePythonCode : public testing::Test {
 protected:
  using Object = std::vector<uint64_t>;

  FakePythonCode() {
    put(type_, 24, "code");
    put(code_, 0, uint64_t{1});
    put(code_, layout_.object_type, type_.data());
    put(code_, layout_.object_size, uint64_t{4});
    put(code_, layout_.walk.code_first_line, 7);
    put(code_, layout_.walk.code_name, name_.data());
    put(code_, layout_.walk.code_file, file_.data());
    put(code_, layout_.walk.code_lines, lines_.data());
    put(lines_, layout_.object_size, uint64_t{3});
    put(lines_, layout_.bytes_data, uint8_t{128 | 12 << 3 | 3});  // 4 units, 2 lines on.
    set_text(name_, "fit");
    set_text(file_, "./model.py");
  }

  template <class T>
  static void put(Object& object, size_t offset, T value) {
    std::memcpy(&std::as_writable_bytes(std::span(object))[offset],
                static_cast<const void*>(&value), sizeof value);
  }

  void set_text(Object& string, std::string_view text) const {
    put(string, layout_.string_length, text.size());
    put(string, layout_.string_state, 0b1'1'001'00);  // ASCII, compact, one byte each.
    for (size_t i = 0; i < text.size(); ++i) put(string, layout_.ascii_data + i, text[i]);
  }

  InterpreterFrame sample() {
    InterpreterMemory memory(memory_);
    const auto code = reinterpret_cast<uint64_t>(code_.data());
    return {.code = code,
            .code_identity = interpreter_code_identity(&memory, &layout_.walk, code),
            .instruction = code + layout_.code_instructions + 2};
  }

  SharedCall call_of(const InterpreterFrame& frame) {
    return sites_.frames_of({.frames = {frame}}).front().site.call;
  }

  const PythonLayout layout_ = *python_layout(12, {});
  const TargetMemory memory_{*open_at(AT_FDCWD, "/proc/self/mem")};
  Object type_ = Object(8);
  Object code_ = Object(32);
  Object name_ = Object(1024);
  Object file_ = Object(16);
  Object lines_ = Object(8);
  PythonSites sites_{{memory_, layout_}, "/home/me"};
};

TEST_F(FakePythonCode, HasItsNameFileAndLine) {
  const SharedCall call = call_of(sample());
  ASSERT_TRUE(call);
  EXPECT_EQ(call->name, "fit");
  EXPECT_EQ(call->file, "/home/me/model.py");
  EXPECT_EQ(call->line, 9U);
  EXPECT_EQ(call->function_line, 7U);
}

TEST_F(FakePythonCode, HasFinishedAtAReturnAndJustAfterMakingItsGenerator) {
  PythonLayout layout = layout_;
  const uint8_t return_generator = layout.returns[1];
  constexpr uint8_t pop_top = 1;
  layout.after_making_generator = {return_generator, pop_top};
  const auto has_finished = [&](uint8_t previous_opcode, uint8_t opcode) {
    put(code_, layout.code_instructions, std::array<uint8_t, 3>{previous_opcode, 0, opcode});
    PythonSites sites({memory_, layout}, "");
    return sites.frames_of({.frames = {sample()}}).front().site.finished;
  };
  EXPECT_TRUE(has_finished(pop_top, layout.returns[0]));
  EXPECT_TRUE(has_finished(return_generator, pop_top));
  EXPECT_FALSE(has_finished(pop_top, pop_top));
}

TEST_F(FakePythonCode, KeepsItsNameWhenAnotherTakesItsAddress) {
  const InterpreterFrame first = sample();
  sites_.capture({.frames = {first}});
  put(code_, layout_.walk.code_serial, 2);
  set_text(name_, "new");
  EXPECT_EQ(call_of(sample())->name, "new");
  EXPECT_EQ(call_of(first)->name, "fit");
}

TEST_F(FakePythonCode, HasNoNameIfReplacedBeforeItIsRead) {
  const InterpreterFrame frame = sample();
  put(code_, layout_.walk.code_serial, 2);
  EXPECT_FALSE(call_of(frame));
}

TEST_F(FakePythonCode, HasNoNameIfFreedBeforeItIsRead) {
  const InterpreterFrame frame = sample();
  put(code_, 0, code_.data());  // The allocator's link.
  EXPECT_FALSE(call_of(frame));
}

TEST_F(FakePythonCode, IsNamedFromCopiesThoughFreedAndOverwritten) {
  InterpreterStack stack{.frames = {sample()}};
  for (const Object* object : {&code_, &name_, &file_, &lines_}) {
    const auto address = reinterpret_cast<uint64_t>(object->data());
    for (uint64_t block = 0; block < blocks_of_copied_object; ++block) {
      CopiedBlock& copy = stack.copies.emplace_back();
      copy.address = (address / copied_block_bytes + block) * copied_block_bytes;
      memory_.read_some(Address(copy.address), std::as_writable_bytes(std::span(copy.bytes)));
    }
  }
  put(code_, layout_.walk.code_serial, 2);
  set_text(name_, "new");
  sites_.capture(stack);
  const SharedCall call = call_of(stack.frames.front());
  ASSERT_TRUE(call);
  EXPECT_EQ(call->name, "fit");
  EXPECT_EQ(call->line, 9U);
}

TEST_F(FakePythonCode, IsFoundFromOneOfItsInstructions) {
  const InterpreterFrame frame = sample();
  const Address type(reinterpret_cast<uint64_t>(type_.data()));
  const auto code = find_code_before(sites_.heap(), type, Address(frame.instruction));
  ASSERT_EQ(code, (CodeId{Address(frame.code), frame.code_identity}));
  EXPECT_EQ(sites_.site_at(*code, Address(frame.instruction)).line(), 9U);
  EXPECT_FALSE(is_replaced(sites_.heap(), *code));
  put(code_, layout_.walk.code_serial, 2);
  EXPECT_TRUE(is_replaced(sites_.heap(), *code));
}

TEST_F(FakePythonCode, LosesOnlyWhatIsPastALimit) {
  set_text(name_, std::string(max_python_name + 1, 'x'));
  put(lines_, layout_.object_size, max_python_line_table + 1);
  const SharedCall call = call_of(sample());
  ASSERT_TRUE(call);
  EXPECT_EQ(call->name, std::string(max_python_name, 'x'));
  EXPECT_EQ(call->line, 0U);
}

}  // namespace
}  // namespace hotline
