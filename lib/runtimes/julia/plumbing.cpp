#include "runtimes/julia/plumbing.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "runtimes/julia/calls.h"
#include "runtimes/julia/names.h"

namespace hotline::julia {
namespace {

// A task has a stack of its own, and this is at the bottom of it.
constexpr std::string_view task_entry = "start_task";
constexpr std::string_view main_entry = "jl_repl_entrypoint";

constexpr auto plumbing_functions = std::to_array<std::string_view>({
    // Dispatch.
    "jl_apply",
    "jl_apply_generic",
    "jl_invoke",
    "_jl_invoke",
    "jl_invoke_oc",
    "do_apply",
    "jl_f__apply_iterate",
    "jl_f__call_latest",
    "jl_f__call_in_world",
    "jl_f_invoke",
    "jl_f_invokelatest",
    "jl_f_invoke_in_world",
    "jl_fptr_args",
    "jl_fptr_sparam",
    "jl_fptr_wait_for_compiled",
    // Top-level code.
    "do_call",
    "do_invoke",
    "eval_body",
    "eval_stmt_value",
    "eval_value",
    "jl_eval_module_expr",
    "jl_fptr_interpret_call",
    "jl_interpret_toplevel_thunk",
    "jl_toplevel_eval",
    "jl_toplevel_eval_flex",
    "jl_toplevel_eval_in",
    // Entry points.
    task_entry,
    main_entry,
    "true_main",
});

// What Base runs on the way to a script: {file, function}.
constexpr auto start_up_functions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"client.jl", "_start"},
    {"client.jl", "exec_options"},
    {"client.jl", "include"},
    {"sysimg.jl", "include"},
    {"Base.jl", "include"},
    {"Base.jl", "IncludeInto"},
    {"loading.jl", "_include"},
    {"loading.jl", "include_string"},
    {"boot.jl", "eval"},
    {"essentials.jl", "invokelatest"},
});

bool is_start_up(const Call& call) {
  if (call.language != Language::Julia || !contains(call.file, "/julia/base/")) return false;
  const std::pair<std::string_view, std::string_view> place(file_name_of(call.file), call.name);
  const bool starts_threaded_loop =
      place.first == "threadingconstructs.jl" && call.name.ends_with(anonymous);
  return starts_threaded_loop || std::ranges::count(start_up_functions, place) > 0;
}

void hide_start_up(CallStack& stack, InternalCopies& internal) {
  auto& frames = stack.frames;
  const auto entry = std::ranges::find_if(frames, [](const StackFrame& frame) {
    return frame.call->internal &&
           (frame.call->name == main_entry || frame.call->name == task_entry);
  });
  if (entry == frames.end()) return;
  // What a walk finds below a task's entry is left over from the switch to its stack.
  if (entry->call->name == task_entry) stack.truncated = false;

  const auto first_shown = std::find_if(entry, frames.end(), [](const StackFrame& frame) {
    return !frame.call->internal && !is_start_up(*frame.call);
  });
  // Time spent in the start-up code itself stays under its name.
  const auto last_hidden = first_shown != frames.end() ? first_shown : entry;
  std::for_each(frames.begin(), last_hidden, [&](StackFrame& frame) { internal.hide(frame); });
}

void hide_keyword_sorters(CallStack& stack, InternalCopies& internal) {
  StackFrame* caller = nullptr;
  for (StackFrame& frame : stack.frames) {
    if (frame.call->internal) continue;
    if (caller != nullptr && caller->pc != frame.pc &&
        sorts_keywords_for(*caller->call, *frame.call)) {
      internal.hide(*caller);
    }
    caller = &frame;
  }
}

}  // namespace

bool is_plumbing(std::string_view function) {
  // Most exported functions also go by a name for Julia's internal use, with an i in front.
  if (function.starts_with("ijl_")) function.remove_prefix(1);
  return std::ranges::count(plumbing_functions, function) > 0;
}

void hide_plumbing(CallStack& stack, InternalCopies& internal) {
  hide_start_up(stack, internal);
  hide_keyword_sorters(stack, internal);
}

}  // namespace hotline::julia
