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

constexpr std::string_view interpreted_frames_flag = "--interpreted-frames-native-stack";

bool names_interpreted_frames(const Process& process) {
  return std::ranges::count(process.arguments, interpreted_frames_flag) > 0 ||
         contains(process.variable("NODE_OPTIONS").value_or(""), interpreted_frames_flag);
}

class V8Runtime : public Runtime {
 public:
  void describe(const CodeSite& site, std::vector<Call>& calls) override {
    if (!site.function) return;
    std::string_view symbol = site.function->symbol;
    Call& call = calls.front();
    if (consume_prefix(symbol, "Builtins_") || (call.jit && consume_prefix(symbol, "Builtin:"))) {
      describe_builtin(symbol, site.process, call);
    } else if (call.jit) {
      describe_script(symbol, call);
    }
  }

  std::vector<Advice> advice() const override {
    if (!lacks_interpreted_names_) return {};
    return {{.problem = has_compiled_names_
                            ? "JavaScript functions have no names until they are compiled"
                            : "JavaScript functions have no names",
             .fix = fmt::format("Start node with {}{}.",
                                has_compiled_names_ ? "" : "--perf-basic-prof ",
                                interpreted_frames_flag)}};
  }

 private:
  void describe_builtin(std::string_view name, const Process& process, Call& call) {
    if (name.starts_with(interpreter_builtin) && !names_interpreted_frames(process)) {
      lacks_interpreted_names_ = true;
    }
    call.name = fmt::format("Builtins_{}", name);
    call.runtime_support = true;
    call.internal = std::ranges::any_of(
        call_builtins, [&](std::string_view prefix) { return name.starts_with(prefix); });
  }

  // A jitdump's line table is passed over: it gives inlined functions' lines without their names.
  void describe_script(std::string_view symbol, Call& call) {
    auto function = v8::parse_code_name(symbol);
    if (!function) return;
    has_compiled_names_ = true;
    call.name = std::move(function->name);
    call.module = "javascript";
    call.line = call.function_line = function->file.empty() ? 0 : function->line;
    call.file = std::move(function->file);
  }

  bool has_compiled_names_ = false;
  bool lacks_interpreted_names_ = false;
};

}  // namespace

std::unique_ptr<Runtime> make_v8_runtime() { return std::make_unique<V8Runtime>(); }

}  // namespace hotline
