#include <gtest/gtest.h>

#include "base/text.h"
#include "code/announced_image.h"
#include "unwind/machine_code.h"
#include "unwind/unwinder.h"

namespace hotline {
namespace {

constexpr uint64_t made_up_callee = 0x100'0000;
constexpr uint64_t made_up_caller = 0x200'0000;
constexpr uint64_t made_up_stack = 0x300'0000;

CodeRegion function_of(std::string_view code, uint64_t start, size_t size) {
  const ImageRange range{ImageAddress(start), ImageAddress(start + size)};
  AnnouncedImage::Details details{.code = {bytes_of(code).begin(), bytes_of(code).end()}};
  return {.range = {Address(start), Address(start + size)},
          .origin = CodeRegion::Origin::Jit,
          .image = std::make_shared<AnnouncedImage>("f", range, "jit", std::move(details)),
          .image_start = range.start};
}

// The callee has run one byte of `code`, and has `frame` bytes on the stack below a saved register.
bool finds_the_caller(std::string_view code, size_t size, size_t frame, uint64_t frame_pointer) {
  Process process;
  process.code.add(function_of(code, made_up_callee, size));
  process.code.add(function_of("\xff\xd0\xcc", made_up_caller, 3));  // call *%rax; int3
  std::vector<uint64_t> stack(frame / 8 + 2);
  stack.back() = made_up_caller + 2;
  Registers registers;
  registers.set(arch::program_counter, made_up_callee + 1);
  registers.set(arch::stack_pointer, made_up_stack);
  registers.set(arch::frame_pointer, frame_pointer);
  return Unwinder().walk(process, registers, std::as_bytes(std::span(stack))).frames.size() == 2;
}

TEST(UnwindLimits, OfAFunctionThatIsAnalysedFromItsStart) {
  constexpr char push_rbx = 0x53;
  const auto finds = [](std::string code, size_t size) {
    code.resize(size, '\x90');
    return finds_the_caller(code, size, 0, 0);
  };
  EXPECT_TRUE(finds({push_rbx}, 512 << 10));
  EXPECT_FALSE(finds({push_rbx}, (512 << 10) + 1));

  // push %rbx; 8-byte nops; pop %rbx; ret
  const auto returns_after = [](size_t bytes) {
    std::string code{push_rbx};
    while (code.size() < bytes) code += "\x0f\x1f\x84\x01\x01\x01\x01\x01";
    return code + "\x5b\xc3";
  };
  EXPECT_TRUE(finds(returns_after((16 << 10) - 8), (512 << 10) + 1));
  EXPECT_FALSE(finds(returns_after(16 << 10), (512 << 10) + 1));
}

TEST(UnwindLimits, OfAFrameThatOnlyItsFramePointerExplains) {
  const auto finds = [](size_t frame) {
    return finds_the_caller("", 16, frame, made_up_stack + frame);
  };
  EXPECT_TRUE(finds(8 << 10));
  EXPECT_FALSE(finds((8 << 10) + 8));
}

}  // namespace
}  // namespace hotline
