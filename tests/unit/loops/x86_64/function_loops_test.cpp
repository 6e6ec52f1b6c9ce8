#include "loops/function_loops.h"

#include <gtest/gtest.h>

#include "tests/unit/support/given_code.h"

// The machine code of some assembly, which is kept as data and never runs.
#define ASSEMBLED(text)                                           \
  [] {                                                            \
    const std::byte* start = nullptr;                             \
    const std::byte* end = nullptr;                               \
    asm(".pushsection .rodata\n.intel_syntax noprefix\n98: " text \
        "\n99:\n.att_syntax\n"                                    \
        ".popsection\nlea 98b(%%rip), %0\nlea 99b(%%rip), %1"     \
        : "=r"(start), "=r"(end));                                \
    return Bytes(start, end);                                     \
  }()

// A loop of this body that counts in rax.
#define COUNTED(body) mix_of(ASSEMBLED("1: " body "; inc rax; cmp rax, rdx; jne 1b; 9: ret"))

namespace hotline {
namespace {

LoopMix mix_of(Bytes bytes, uint32_t line_length = UINT32_MAX) {
  const GivenCode code(bytes, line_length);
  FunctionLoops loops(code);
  const LoopMix* mix = loops.at(0, code);
  if (mix == nullptr) throw std::runtime_error("no loop starts there");
  return *mix;
}

TEST(FunctionLoops, CountsScalarArithmetic) {
  const LoopMix mix = COUNTED(
      "movsd xmm0, [rsi+rax*8]; sqrtsd xmm1, xmm0; divsd xmm1, xmm2; xorpd xmm1, xmm3;"
      "movapd [rsp], xmm1; movapd xmm4, [rip]; movsd [rdi+rax*8], xmm1");
  EXPECT_EQ(mix, (LoopMix{.instructions = 10,
                          .scalar_arithmetic = 2,
                          .cpu_bits = mix.cpu_bits,
                          .sse_arithmetic = 2,
                          .divisions = 1,
                          .square_roots = 1}));
}

TEST(FunctionLoops, GivesTheWidthOfVectors) {
  EXPECT_EQ(COUNTED("mulpd xmm0, xmm1").vector_bits, 128);
  EXPECT_EQ(COUNTED("vfmadd231ps ymm0, ymm1, [rsi]").vector_bits, 256);
  EXPECT_EQ(COUNTED("vaddpd zmm20, zmm1, zmm2").vector_bits, 512);
  EXPECT_EQ(COUNTED("vpminsd ymm0, ymm1, ymm2").vector_bits, 256);
  EXPECT_EQ(COUNTED("vmovupd [rdi+rax], ymm0").vector_bits, 256);
  EXPECT_EQ(COUNTED("vgatherqpd ymm0, [rsi+ymm1*8], ymm2").gathers, 1);
}

TEST(FunctionLoops, FindsOnlyInnermostLoops) {
  const Bytes code =
      ASSEMBLED("1: nop; 2: addsd xmm0, xmm1; dec ecx; jnz 2b; dec edx; jnz 1b; ret");
  FunctionLoops loops{GivenCode(code)};
  for (size_t offset = 0; offset < code.size(); ++offset) {
    EXPECT_EQ(loops.at(offset, GivenCode(code)) != nullptr, offset >= 1 && offset < 9) << offset;
  }
  EXPECT_TRUE(FunctionLoops(GivenCode(ASSEMBLED("jmp 2f; 1: ret; 2: jmp 1b"))).empty());
}

TEST(FunctionLoops, FollowsABlockThatLiesAfterTheReturn) {
  const LoopMix mix = mix_of(ASSEMBLED(
      "1: test al, 1; jnz 3f; 2: inc rax; cmp rax, rdx; jne 1b; ret; 3: mulsd xmm0, xmm1; jmp 2b"));
  EXPECT_EQ(mix.scalar_arithmetic, 1);
  EXPECT_EQ(mix.branches, 1);
}

TEST(FunctionLoops, KnowsTheScalarCopyOfAVectorLoopByItsLine) {
  const Bytes code =
      ASSEMBLED("1: mulsd xmm0, xmm1; dec ecx; jnz 1b; 2: mulpd xmm0, xmm1; dec edx; jnz 2b; ret");
  EXPECT_EQ(mix_of(code).vector_versions, 1);
  EXPECT_EQ(mix_of(code, 1).vector_versions, 0);
}

TEST(LoopObstacles, SumsAreNoRecurrences) {
  for (const LoopMix& mix : {
           COUNTED("addsd xmm0, [rsi+rax*8]"),
           COUNTED("vmovsd xmm1, [rsi+rax*8]; vfmadd231sd xmm0, xmm1, xmm1"),
           COUNTED("vmovsd xmm1, [rsi+rax*8]; vfmadd213sd xmm1, xmm1, xmm0; vmovapd xmm0, xmm1"),
           COUNTED("movsd xmm1, [rsi+rax*8]; ucomisd xmm1, xmm2; ja 2f; addsd xmm0, xmm1; 2: nop"),
           COUNTED("movsd xmm0, [r12]; mov r13, rax; call rbx; mov rax, r13; addsd xmm0, [rsp];"
                   "movsd [rsp], xmm0"),
       }) {
    EXPECT_EQ(mix.sums, 1);
    EXPECT_EQ(mix.stored_sums, 0);
    EXPECT_EQ(mix.recurrences, 0);
  }
  EXPECT_EQ(COUNTED("addsd xmm0, [rsi+rax*8]; movsd [rdi], xmm0").stored_sums, 1);
}

TEST(LoopObstacles, FindsRecurrences) {
  for (const LoopMix& mix : {
           COUNTED("mulsd xmm0, xmm1; addsd xmm0, [rsi+rax*8]"),
           COUNTED("vfmadd213sd xmm0, xmm1, [rsi+rax*8]"),
           COUNTED("addsd xmm0, xmm0"),
           COUNTED("addsd xmm0, [rsi+rax*8]; movsd [rdi+rax*8], xmm0"),
           COUNTED("movapd xmm2, xmm0; movapd xmm0, xmm1; mulsd xmm2, xmm3; movapd xmm1, xmm2"),
           COUNTED("movsd xmm0, [rdi+rax*8-16]; mulsd xmm0, xmm1; movsd [rdi+rax*8], xmm0"),
           COUNTED("movsd xmm0, [rdi]; add rdi, rcx; movsd [rdi], xmm0"),
           COUNTED("mov rsi, [rsi]"),
           COUNTED("imul rcx, r8; inc rcx"),
       }) {
    EXPECT_GT(mix.recurrences, 0) << mix.instructions;
    EXPECT_EQ(mix.sums, 0);
  }
}

TEST(LoopObstacles, WhatOnlyLooksCarriedIsNoRecurrence) {
  EXPECT_EQ(COUNTED("cvtsi2sd xmm0, rax; sqrtsd xmm1, xmm0; xorps xmm2, xmm2").recurrences, 0);
  EXPECT_EQ(COUNTED("movsd xmm0, [rdi+rax*8+8]; movsd [rdi+rax*8], xmm0").recurrences, 0);
  EXPECT_EQ(COUNTED("test al, 1; jz 2f; movsd xmm0, [rsi]; jmp 3f; 2: movsd xmm0, [rdi];"
                    "3: mulsd xmm0, xmm1")
                .recurrences,
            0);
}

TEST(LoopObstacles, ATemporaryOfOneBranchIsNoRecurrence) {
  EXPECT_EQ(COUNTED("test al, 1; jz 2f; movsd xmm0, [rsi]; mulsd xmm0, xmm1; 2: nop").recurrences,
            0);
}

TEST(LoopObstacles, TheSampleShowsThatTwoPointersShareAnArray) {
  const GivenCode code(
      ASSEMBLED("1: movsd xmm0, [rsi+rax*8]; movsd [rdi+rax*8], xmm0; inc rax; jnz 1b"));
  const auto with_gap = [&](uint64_t bytes) {
    Registers sampled;
    sampled.set(arch::rsi, 0x10000);
    sampled.set(arch::rdi, 0x10000 + bytes);
    return FunctionLoops(code).at(0, code, sampled)->possible_recurrences;
  };
  EXPECT_EQ(with_gap(8), 1);
  EXPECT_EQ(with_gap(8000), 0);
}

TEST(LoopObstacles, TellsExitsApart) {
  const auto exits = [](const LoopMix& mix) {
    return std::tuple(mix.index_checks, mix.operand_checks, mix.data_exits);
  };
  EXPECT_EQ(exits(COUNTED("cmp rax, rcx; jae 9f")), std::tuple(1, 0, 0));
  EXPECT_EQ(exits(COUNTED("movsd xmm1, [rsi+rax*8]; ucomisd xmm1, xmm7; je 9f; movapd xmm0, xmm6;"
                          "divsd xmm0, xmm1")),
            std::tuple(0, 1, 0));
  EXPECT_EQ(exits(COUNTED("ucomisd xmm1, [rsi+rax*8]; ja 9f")), std::tuple(0, 0, 1));
}

TEST(LoopObstacles, TellsStridesFromUnrolling) {
  EXPECT_EQ(COUNTED("addsd xmm0, [rsi]; add rsi, 40").strided_accesses, 1);
  EXPECT_EQ(COUNTED("addsd xmm0, [rsi]; add rsi, rcx").strided_accesses, 1);
  EXPECT_EQ(COUNTED("mov r8, rax; imul r8, rcx; addsd xmm0, [rsi+r8]").strided_accesses, 1);
  EXPECT_EQ(COUNTED("addsd xmm0, [rsi]; addsd xmm0, [rsi+8]; add rsi, 16").strided_accesses, 0);
  EXPECT_EQ(COUNTED("addsd xmm0, [rsi]; sub rsi, 8").strided_accesses, 0);
  EXPECT_EQ(COUNTED("mov r8, [rdi+rax*8]; addsd xmm0, [rsi+r8*8]").indirect_accesses, 1);
}

TEST(FunctionLoops, DoesNotTraceAVeryLongLoop) {
  for (const LoopMix& mix : {COUNTED("\n.rept 60000\nadd rcx, [rsi+rax]\n.endr\nnop"),
                             COUNTED("\n.rept 200\nadd [rsi+rax], rcx\n.endr\nnop")}) {
    EXPECT_EQ(mix.possible_recurrences, 1);
  }
  EXPECT_EQ(COUNTED("\n.rept 100\nadd [rsi+rax], rcx\n.endr\nnop").possible_recurrences, 0);
}

// Each is as long as the longest function that the recorder decodes.
TEST(FunctionLoops, KeepsOnlySoManyLoops) {
  EXPECT_EQ(mix_of(ASSEMBLED("1:\n.rept 40000\njz 1b\n.endr")).instructions, 40000);
  const GivenCode code(ASSEMBLED("\n.rept 130000\n1: jz 1b\n.endr"));
  FunctionLoops loops(code);
  size_t found = 0;
  for (size_t offset = 0; offset < 260000; offset += 2)
    found += loops.at(offset, code) != nullptr ? 1 : 0;
  EXPECT_EQ(found, FunctionLoops::most_loops);
}

}  // namespace
}  // namespace hotline
