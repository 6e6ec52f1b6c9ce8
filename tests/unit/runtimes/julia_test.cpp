#include <zlib.h>

#include <list>
#include <map>
#include <random>

#include <gmock/gmock.h>

#include "../../workloads/jit/fake_jit_object.h"
#include "../support/own_process.h"
#include "base/text.h"
#include "runtimes/julia/calls.h"
#include "runtimes/julia/names.h"
#include "runtimes/julia/object_registry.h"
#include "runtimes/julia/statement_extent.h"
#include "runtimes/julia/statement_slots.h"

namespace hotline::julia {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(JuliaNames, DecodesSymbols) {
  const std::vector<std::tuple<std::string, std::string, bool>> cases = {
      {"julia_α_2_302", "α_2", false},
      {"japi1__threadsfor_62", "_threadsfor", false},
      {"julia_pushNOT._73264.1", "push!", false},
      {"julia_YY.escape_stringYY.441_46185", "#escape_string#441", false},
      {"julia_emptyNOT._50897.autoinit_trampoline", "empty!", true},
      {"jfptr_step!_198", "jfptr_step!", true},
      {"julia__lshr_4211u4230.1", "_lshr", false},
      {"jfptr_", "jfptr_", true},
      {"jlplt_fclose_61621", "jlplt_fclose", true},
      {"tojlinvoke85071.1", "tojlinvoke", true},
  };
  for (const auto& [symbol, name, is_wrapper] : cases) {
    EXPECT_EQ(decode_symbol(symbol).value().name, name);
    EXPECT_EQ(decode_symbol(symbol).value().is_wrapper, is_wrapper) << symbol;
  }
  for (const char* other : {"julia_init", "julia_12", "main", "j_", ""}) {
    EXPECT_FALSE(decode_symbol(other)) << other;
  }
}

TEST(JuliaNames, DropsTheCountersOfLowering) {
  const std::vector<std::tuple<std::string, std::string, bool>> cases = {
      {"+;", "+", false},
      {"#_sum#737;", "_sum", true},
      {"#4", "<anonymous>", false},
      {"#solve##2;", "solve.<anonymous>", false},
      {"#12#threadsfor_fun#9", "<anonymous>", false},
  };
  for (const auto& [name, text, is_keyword_body] : cases) {
    EXPECT_EQ(function_name(name).text, text);
    EXPECT_EQ(function_name(name).is_keyword_body, is_keyword_body) << name;
  }
}

TEST(JuliaNames, GivesEverySymbolOfJuliasAName) {
  const std::vector<std::string> pieces = {"_", ".", "1", "#", "YY.", "NOT", "f", "\xFF"};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string symbol = "julia_";
    do symbol += pieces[random() % pieces.size()];
    while (random() % 6 != 0);
    ASSERT_NE(function_name(decode_symbol(symbol + "_12").value().name).text, "") << symbol;
  }
}

class JuliaCalls : public testing::Test, public OwnProcess {
 protected:
  JuliaCalls() {
    for (const char* file : {"base/simdloop.jl", "base/reduce.jl", "stdlib/v1.12/S/src/S.jl"}) {
      root.write(fmt::format("j/share/julia/{}", file), "");
    }
  }

  // The calls that are not internal, as "name file:line".
  std::vector<std::string> shown(std::vector<SourceLocation> chain) const {
    std::vector<Call> calls;
    calls.reserve(chain.size());
    for (const auto& level : chain) calls.push_back({.file = level.file, .line = level.line});
    const CodeRegion region;
    describe_compiled_code({process, region, Function{"julia_f_1"}, std::move(chain)},
                           find_share_folder(*process.files, "/j/lib/julia/libjulia-internal.so"),
                           calls);
    std::vector<std::string> texts;
    for (const Call& call : calls) {
      if (!call.internal) texts.push_back(fmt::format("{} {}:{}", call.name, call.file, call.line));
    }
    return texts;
  }
};

TEST_F(JuliaCalls, FindsTheInstalledSource) {
  EXPECT_THAT(shown({{"f", "", "./REPL[2]", 1},
                     {"mean;", "", "/build/usr/share/julia/stdlib/v1.12/S/src/S.jl", 2},
                     {"sum;", "", "./reduce.jl", 3},
                     {"#sum#735;", "", "./reduce.jl", 4}}),
              ElementsAre("f REPL[2]:1", "mean /j/share/julia/stdlib/v1.12/S/src/S.jl:2",
                          "sum /j/share/julia/base/reduce.jl:4"));
}

TEST_F(JuliaCalls, CreditsAMacrosArgumentToItsFunction) {
  EXPECT_THAT(shown({{"f", "", "/a.jl", 10},
                     {"macro expansion;", "", "./simdloop.jl", 77},
                     {"macro expansion;", "", "/a.jl", 11}}),
              ElementsAre("f /a.jl:11"));
  EXPECT_THAT(shown({{"f", "", "/a.jl", 10}, {"macro expansion;", "", "/a.jl", 2}}),
              ElementsAre("f /a.jl:10", "macro expansion /a.jl:2"));
}

TEST(JuliaStatements, ALineOutsideAMacroCallIsNotBelieved) {
  constexpr std::string_view source =
      "f()\n@elapsed if x\n    g()\n\nelse\n    h()\nend\nfor i in x\n    k()\nend\n";
  std::vector<uint32_t> believed;
  for (uint32_t line = 0; line < 400; ++line) {
    if (is_line_of_statement(source, 2, line)) believed.push_back(line);
  }
  EXPECT_THAT(believed, ElementsAre(2, 3, 5, 6, 7));
  EXPECT_TRUE(is_line_of_statement("for i in x\nnot_indented()\nend", 1, 2));
  EXPECT_FALSE(is_line_of_statement("", 1, 2));
}

TEST(JuliaStatements, AMacroCallInABlockIsNoStatement) {
  constexpr std::string_view source =
      "@time f()\nmodule M\n  @time g()\n  let\n    @time h()\n  end\nend\nk()\n";
  for (uint32_t line = 0; line < 12; ++line) {
    EXPECT_EQ(starts_macro_statement(source, line), line == 1 || line == 3) << line;
  }
}

// A frame of 48 bytes, a branch around an early return, and a call that ends the code.
#ifdef __aarch64__
// stp x29, x30, [sp, #-48]!; add x4, sp, #32; cbz x0, +12; ldp x29, x30, [sp], #48; ret;
// add x5, sp, #28; bl
constexpr auto caller_code = std::to_array<uint32_t>(
    {0xa9bd7bfd, 0x910083e4, 0xb4000060, 0xa8c37bfd, 0xd65f03c0, 0x910073e5, 0x94000000});
constexpr StatementSlots caller_slots{.file = -16, .line = -20};
#else
// push rbp; mov rbp, rsp; sub rsp, 32; lea r8, [rbp-16]; je +2; leave; ret; lea r9, [rbp-20]; call
constexpr auto caller_code = std::to_array<uint8_t>(
    {0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x20, 0x4c, 0x8d, 0x45, 0xf0, 0x74,
     0x02, 0xc9, 0xc3, 0x4c, 0x8d, 0x4d, 0xec, 0xe8, 0x00, 0x00, 0x00, 0x00});
constexpr StatementSlots caller_slots{.file = -32, .line = -36};
#endif

TEST(JuliaStatements, TheirSlotsAreFoundInMachineCode) {
  const Bytes code = std::as_bytes(std::span(caller_code));
  EXPECT_EQ(find_statement_slots(code, code.size()), caller_slots);
  EXPECT_EQ(find_statement_slots(code, 4), std::nullopt);
}

TEST(JuliaStatements, DamagedCodeGivesNoSlotOutsideTheFrame) {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    auto damaged = caller_code;
    const auto code = std::as_writable_bytes(std::span(damaged));
    for (int count = 0; count < 2; ++count) {
      code[random() % code.size()] = static_cast<std::byte>(random());
    }
    const StatementSlots slots = find_statement_slots(code, code.size()).value_or(caller_slots);
    ASSERT_TRUE(slots.file < 0 && slots.line < 0 && slots.file != slots.line);
  }
}

// Keeps a registry as Julia 1.12 does, in the same std::map.
class JuliaRegistry : public testing::Test, public OwnProcess {
 protected:
  struct Section {
    const ObjectRegistry::Object* object;
    uint64_t size;
  };

  JuliaRegistry() { jit.add(std::make_unique<ObjectRegistry>(address_of(&pointer))); }

  ObjectRegistry::Object& compile(const std::string& name, uint64_t address, bool deflate = true) {
    FakeJitObject elf;
    make_fake_jit_object(&elf, name.c_str(), address);
    const auto* const first = reinterpret_cast<const Bytef*>(&elf);
    auto& data = buffers.emplace_back(first, first + sizeof elf);
    uLongf size = data.size();
    if (deflate) ::compress(data.data(), &size, first, sizeof elf);
    objects.push_back({address_of(data.data()), size, size, deflate ? sizeof elf : 0});
    sections[address] = {&objects.back(), sizeof elf.code};
    return objects.back();
  }

  std::list<std::vector<Bytef>> buffers;
  std::list<ObjectRegistry::Object> objects;
  std::map<uint64_t, Section, std::greater<>> sections;
  const void* pointer = &sections;
};

TEST_F(JuliaRegistry, NamesCompressedAndPlainObjectsAsTheyCome) {
  sample();
  for (uint64_t n = 1; n <= 20; ++n) {
    compile(fmt::format("f{}", n), 0x1000 * n, n % 2 == 0);
    if (n % 5 == 0) sample();
  }
  for (uint64_t n = 1; n <= 20; ++n) EXPECT_EQ(name_at(0x1000 * n), fmt::format("f{}", n));
  EXPECT_EQ(advice(), "");
}

TEST_F(JuliaRegistry, SkipsADamagedObject) {
  compile("good", 0x1000);
  compile("bomb", 0x2000).inflated_size = uint64_t{1} << 40;
  compile("cut", 0x3000).size = 10;
  sample();
  EXPECT_EQ(name_at(0x1000), "good");
  EXPECT_THAT(advice(), HasSubstr("skipped 2 of the objects in Julia's registry"));
}

TEST_F(JuliaRegistry, UsesNothingFromAnotherLayoutOfValues) {
  for (uint64_t n = 1; n <= 5; ++n) compile("f", 0x1000 * n);
  for (auto& [address, section] : sections) section.size = 1;
  sample();
  EXPECT_EQ(process.code.jit_region_count(), 0);
  EXPECT_THAT(advice(), HasSubstr("ENABLE_GDBLISTENER=1"));
}

TEST_F(JuliaRegistry, GivesUpOnWhatIsNoTreeOrIsOverTheLimit) {
  const ObjectRegistry::Tree huge{.size = ObjectRegistry::max_sections + 1};
  const ObjectRegistry::Tree looped{.root = address_of(&looped), .size = 1};
  for (const auto* tree : {&huge, &looped}) {
    OwnProcess other;
    other.jit.add(std::make_unique<ObjectRegistry>(address_of(&tree)));
    other.sample();
    other.sample();
    EXPECT_THAT(other.advice(), HasSubstr("ENABLE_GDBLISTENER=1"));
  }
}

}  // namespace
}  // namespace hotline::julia
