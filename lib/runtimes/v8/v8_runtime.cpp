#include "runtimes/v8/v8_runtime.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "runtimes/v8/code_name.h"

namespace hotline {
namespace {

// V8's built-ins that only lead from one function to the next.
constexpr std::array<std::string_view, 6> call_builtins = {"JSEntry",
                                                           "JSConstruct",
                                                           "JSBuiltinsConstruct",
                                                           "JSRunMicrotasksEntry",
                                                           "CallFunction",
                                                           "BaselineOutOfLinePrologue"};

// Stands for whichever function is being interpreted.
constexpr std::string_view interpreter_builtin = "InterpreterEntryTrampoline";

class V8Runtime : public Runtime {
 public:
  void describe(const CodeSite& site, std::vector<Call>& calls) override {
    if (!site.function) return;
    std::string_view symbol = site.function->symbol;
    Call& call = calls.front();
    if (consume_prefix(symbol, "Builtins_") || (call.jit && consume_prefix(symbol, "Builtin:"))) {
      describe_builtin(symbol, call);
    } else if (call.jit) {
      describe_script(symbol, call);
    }
  }

  std::vector<Advice> advice() const override {
    if (!has_builtins_ || has_scripts_) return {};
    return {{.problem = "JavaScript functions have no names",
             .fix = "Start node with --perf-basic-prof --interpreted-frames-native-stack."}};
  }

 private:
  void describe_builtin(std::string_view name, Call& call) {
    has_builtins_ = has_builtins_ || name.starts_with(interpreter_builtin);
    call.owner = Owner::Library;
    call.internal = std::ranges::any_of(
        call_builtins, [&](std::string_view prefix) { return name.starts_with(prefix); });
  }

  // A jitdump's line table is passed over: it gives inlined functions' lines without their names.
  void describe_script(std::string_view symbol, Call& call) {
    auto function = v8::parse_code_name(symbol);
    if (!function) return;
    has_scripts_ = true;
    const bool is_library =
        function->file.starts_with("node:") || contains(function->file, "/node_modules/");
    call.owner = is_library ? Owner::Library : Owner::ByPath;
    call.name = std::move(function->name);
    call.module = "javascript";
    call.line = call.function_line = function->file.empty() ? 0 : function->line;
    call.file = std::move(function->file);
  }

  bool has_builtins_ = false;
  bool has_scripts_ = false;
};

}  // namespace

std::unique_ptr<Runtime> make_v8_runtime() { return std::make_unique<V8Runtime>(); }

}  // namespace hotline
