#include <array>
#include <random>
#include <string>

#include <gtest/gtest.h>

#include "runtimes/cython/generated_c.h"
#include "runtimes/cython/names.h"
#include "runtimes/cython/punycode.h"

namespace hotline {
namespace {

using namespace std::string_view_literals;

constexpr auto cython_module_path = "/home/ada/sim/mesh.cpython-313-x86_64-linux-gnu.so";
constexpr auto cython_module_strings =
    "\0sim.mesh.read_file\0sim.mesh.pi.inner\0sim.mesh.sum_2d\0sim.mesh.Make_grid\0"
    "__pyx_pw_3sim_4mesh_9Container_1add\0__pyx_pw_3sim_4mesh_91late\0__pyx_pw_3sim_4mesh_9walk\0"
    "_ZL31__pyx_pw_3sim_4mesh_4Grid_7eachP7_objectS0_\0"sv;

// Symbols as Cython 0.29 and 3 make them.
constexpr auto cython_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"__pyx_f_3sim_4mesh_kernel", "kernel"},
    {"__pyx_f_3sim_4mesh_4Grid_step.isra.0", "Grid.step"},
    {"_ZL25__pyx_f_3sim_4mesh_kernell", "kernel"},
    {"__pyx_pf_3sim_4mesh_first", "first"},
    {"__pyx_pw_3sim_4mesh_12pi", "pi"},
    {"__pyx_pf_3sim_4mesh_20par._omp_fn.0", "par"},
    {"__pyx_pf_3sim_4mesh_4read_file", "read_file"},
    {"__pyx_pw_3sim_4mesh_5write_file", "write_file"},
    {"__pyx_pw_3sim_4mesh_3sum_2d", "sum_2d"},
    {"__pyx_pf_3sim_4mesh_4Make_grid", "Make_grid"},
    {"__pyx_pf_3sim_4mesh_2pi_inner", "pi.inner"},
    {"__pyx_pf_3sim_4mesh_4Grid___init__", "Grid.__init__"},
    {"__pyx_pw_3sim_4mesh_4Grid_4size_1__get__", "Grid.size.__get__"},
    {"__pyx_fuse_1_0__pyx_f_3sim_4mesh_dot", "dot"},
    {"__pyx_fuse_0__pyx_pw_3sim_4mesh_23dot", "dot"},
    {"__pyx_pf_3sim_4mesh_28__pyx_fuse_0dot", "dot"},
    {"__pyx_pw_3sim_4mesh_29__pyx_fuse_0__pyx_f_3sim_4mesh_dot", "dot"},
    {"__pyx_gb_3sim_4mesh_10generator", "walk"},
    {"__pyx_gb_3sim_4mesh_4Grid_8generator2", "Grid.each"},
    {"__pyx_gb_3sim_4mesh_2pi_5generator3", "pi.<genexpr>"},
    {"__pyx_pw_3sim_4mesh_2pi_2lambda", "<lambda>"},
    {"__pyx_Upf_3sim_4mesh_14gre_jbc43d", "größe"},
});

TEST(CythonNames, GivesTheAuthorsNames) {
  const CythonNames names(cython_module_path, cython_module_strings);
  for (const auto& [symbol, name] : cython_names) {
    SCOPED_TRACE(symbol);
    const auto function = names.decode(symbol);
    ASSERT_TRUE(function);
    EXPECT_EQ(function->origin, CythonFunction::Origin::Source);
    EXPECT_EQ(function->name, name);
    EXPECT_EQ(function->module, "sim.mesh");
  }
}

// As for a module that is too large to read.
TEST(CythonNames, WithoutTheFileConventionsDecide) {
  const CythonNames names(cython_module_path, "");
  EXPECT_EQ(names.decode("__pyx_pf_3sim_4mesh_4read_file")->name, "read_file");
  EXPECT_EQ(names.decode("__pyx_pf_3sim_4mesh_4Grid_2run")->name, "Grid.run");
  EXPECT_EQ(names.decode("__pyx_gb_3sim_4mesh_10generator")->name, "<generator>");
}

TEST(CythonNames, ReadsALimitedNumberOfTheModulesNames) {
  const auto generator_after = [](int others) {
    std::string content;
    for (int i = 0; i < others; ++i) content += "__pyx_pw_3sim_4mesh_1f\0"sv;
    const CythonNames names(cython_module_path, content + "__pyx_pw_3sim_4mesh_9walk");
    return names.decode("__pyx_gb_3sim_4mesh_10generator")->name;
  };
  EXPECT_EQ(generator_after(49'999), "walk");
  EXPECT_EQ(generator_after(50'000), "<generator>");
}

TEST(CythonNames, FindsWhereTheModuleEnds) {
  const auto text = [](const char* path, const char* symbol) {
    const auto function = CythonNames(path, "").decode(symbol);
    return function->module + ':' + function->name;
  };
  EXPECT_EQ(text("/a/Grid.so", "__pyx_f_4Grid_4Grid_step"), "Grid:Grid.step");
  EXPECT_EQ(text("/a/mesh/mesh.so", "__pyx_f_4mesh_4mesh_step"), "mesh.mesh:step");
  EXPECT_EQ(text("/build/mesh.so", "__pyx_f_3sim_4mesh_4node_step"), "sim.mesh:node.step");
  EXPECT_EQ(text("/a/mesh.so", "__pyx_f_7cpython_5array_resize"), "cpython.array:resize");
}

TEST(CythonNames, TellsCythonsOwnCodeFromTheUsers) {
  using enum CythonFunction::Origin;
  const CythonNames names(cython_module_path, "");
  EXPECT_EQ(names.decode("__Pyx_PyObject_Call.constprop.0")->origin, Support);
  EXPECT_EQ(names.decode("__pyx_tp_new_3sim_4mesh_Grid")->origin, Support);
  EXPECT_EQ(names.decode("__pyx_memoryview___getitem__")->origin, MemoryView);
  EXPECT_EQ(names.decode("__pyx_memoryview___getitem__")->name, "memoryview.__getitem__");
  EXPECT_FALSE(names.decode("PyInit_mesh"));
  EXPECT_FALSE(names.decode("__pyx_f_3sim_4mesh_" + std::string(1024, 'a')));
}

TEST(CythonNames, ADamagedSymbolIsRefusedOrHasAModule) {
  const CythonNames names(cython_module_path, cython_module_strings);
  std::mt19937 random(1);
  for (const auto& [symbol, name] : cython_names) {
    for (int round = 0; round < 300; ++round) {
      std::string text(symbol.substr(0, 1 + random() % (2 * symbol.size())));
      text[random() % text.size()] = "0123456789_.U\xff"[random() % 14];
      const auto function = names.decode(text);
      EXPECT_TRUE(!function || !function->module.empty()) << text;
    }
  }
}

TEST(Punycode, DecodesOrRefuses) {
  EXPECT_EQ(decode_punycode("Mnchen_3ya"), "München");
  EXPECT_EQ(decode_punycode("_ihqwcrb4cv8a8dqg056pqjye"), "他们为什么不说中文");
  EXPECT_EQ(decode_punycode("a_99999999999999999999"), std::nullopt);
  EXPECT_EQ(decode_punycode("a_!"), std::nullopt);
}

constexpr std::string_view generated_sample = R"(/* Generated by Cython 3.3.0 */
static int __Pyx_helper(void) { return 0; }
/* "sim/mesh.pyx":10
 * cdef double kernel(long n):             # <<<<<<<<<<<<<<
*/
static double __pyx_f_3sim_4mesh_kernel(long n) {
  /* "sim/parts.pxi":3
  */
  work();
}
static double __pyx_gb_3sim_4mesh_2generator(void) {
  prologue();
}
__Pyx_PyMODINIT_FUNC PyInit_mesh(void) CYTHON_SMALL_CODE; /*proto*/
__Pyx_PyMODINIT_FUNC PyInit_mesh(void)
static int __pyx_pymod_exec_mesh(void) {
  set_up();
  /* "sim/mesh.pyx":30
  */
  run();
})";

std::string cython_origin(std::string_view text, uint32_t line, uint32_t function_line) {
  const GeneratedC source = GeneratedC::parse(text).value();
  const auto origin = source.origin_of(line, function_line);
  if (!origin) return "none";
  return std::string(origin->file) + ':' + std::to_string(origin->line) + " in " +
         std::to_string(origin->function_line);
}

TEST(GeneratedC, FindsTheCommentAboveInTheSameFunction) {
  std::string with_crlf;
  for (const char c : generated_sample) with_crlf += c == '\n' ? "\r\n" : std::string(1, c);
  const std::string with_bom = "\xef\xbb\xbf" + std::string(generated_sample);
  for (const std::string& text : {std::string(generated_sample), with_crlf, with_bom}) {
    EXPECT_EQ(cython_origin(text, 2, 2), "none");
    EXPECT_EQ(cython_origin(text, 6, 6), "sim/mesh.pyx:10 in 10");
    EXPECT_EQ(cython_origin(text, 9, 6), "sim/parts.pxi:3 in 10");
    EXPECT_EQ(cython_origin(text, 12, 11), "sim/mesh.pyx:10 in 10");
    EXPECT_EQ(cython_origin(text, 17, 16), "none");
    EXPECT_EQ(cython_origin(text, 20, 16), "sim/mesh.pyx:30 in 1");
    EXPECT_EQ(GeneratedC::parse(text)->init_symbol(), "PyInit_mesh");
    EXPECT_EQ(GeneratedC::parse(text)->init_line(), 15);
  }
  EXPECT_FALSE(GeneratedC::parse("int main(void) {}\n"));
}

TEST(GeneratedC, ACutFileGivesTheSameLinesOrNone) {
  const size_t after_function = generated_sample.find("work();");
  for (size_t size = after_function; size < generated_sample.size(); ++size) {
    const auto file = GeneratedC::parse(generated_sample.substr(0, size));
    EXPECT_EQ(file->origin_of(9, 6)->line, 3);
  }
}

}  // namespace
}  // namespace hotline
