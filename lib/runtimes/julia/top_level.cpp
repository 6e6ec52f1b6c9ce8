#include "runtimes/julia/top_level.h"

#include <algorithm>
#include <array>
#include <climits>

#include "runtimes/julia/calls.h"
#include "runtimes/julia/names.h"
#include "runtimes/julia/statement_extent.h"
#include "unwind/stack_copy.h"

namespace hotline::julia {
namespace {

constexpr size_t largest_script = size_t{4} << 20;

bool is_evaluator(const StackFrame& frame) {
  return frame.call->symbol.starts_with("jl_toplevel_eval_flex");
}

// Whether the frame at `index` calls the evaluator with a statement from a source file. The
// interpreter calls it too, for parts of a statement, with a line that any thread may have set.
bool passes_statement(const std::vector<StackFrame>& frames, size_t index) {
  if (!is_evaluator(frames[index + 1]) || frames[index].stack == frames[index + 1].stack) {
    return false;
  }
  size_t outer = index;
  while (outer > 0 && frames[outer].stack == frames[index].stack) --outer;
  return !frames[outer].call->symbol.starts_with("eval_body");
}

// Empty unless the string ends within the length of a path.
std::string read_path(const TargetMemory& memory, Address address) {
  std::array<std::byte, PATH_MAX> buffer{};
  const std::string_view text = text_of(Bytes(buffer).first(memory.read_some(address, buffer)));
  const size_t end = text.find('\0');
  return std::string(text.substr(0, end == std::string_view::npos ? 0 : end));
}

// `compiled` if its line can be believed, and else its statement. That is null where the stack does
// not tell it, as before Julia 1.12.
SharedCall with_true_line(const TargetFiles& files, const SharedCall& compiled,
                          SharedCall statement) {
  if (statement && statement->file != compiled->file) return statement;
  const std::string source = files.read(compiled->file, largest_script).value_or("");
  if (!statement) {
    if (!starts_macro_statement(source, compiled->function_line)) return compiled;
    Call first_line = *compiled;
    first_line.line = compiled->function_line;
    statement = std::make_shared<const Call>(std::move(first_line));
  }
  return is_line_of_statement(source, statement->line, compiled->line) ? compiled : statement;
}

}  // namespace

std::optional<StatementSlots> TopLevelStatements::slots_in(const Process& process,
                                                           const StackFrame& caller) {
  const CodeRegion* region = process.code.find(caller.pc);
  if (region == nullptr || !region->image) return std::nullopt;
  CodeImage& image = *region->image;
  const ImageAddress site = region->to_image(caller.pc);
  return slots_.get({image.id(), site}, [&]() -> std::optional<StatementSlots> {
    const auto function = image.function_at(site);
    if (!function) return std::nullopt;
    return find_statement_slots(image.code_in(function->range), site - function->range.start + 1);
  });
}

SharedCall TopLevelStatements::statement_of(const Process& process, std::string_view share_folder,
                                            const UnwoundSample& sample, const StackFrame& caller) {
  const auto slots = slots_in(process, caller);
  if (!slots) return nullptr;
  const StackCopy copy(sample.sample().registers.sp(), sample.stack);
  const auto name = copy.word_at(caller.stack.end + slots->file);
  const auto word = copy.word_at(caller.stack.end + slots->line);
  const auto line = static_cast<int32_t>(word.value_or(0));
  if (!name || line <= 0) return nullptr;

  return statements_.get({Address(*name), line}, [&]() -> SharedCall {
    const std::string& file =
        file_names_.get(Address(*name), [&] { return read_path(process.memory, Address(*name)); });
    // "none" is where eval() starts, until its argument says better.
    if (file.empty() || file == "none") return nullptr;
    Call call{.name = std::string(top_level_scope),
              .file = file,
              .line = static_cast<uint32_t>(line),
              .function_line = static_cast<uint32_t>(line),
              .language = Language::Julia,
              .jit = true};
    locate_source(call, *process.files, share_folder);
    return std::make_shared<const Call>(std::move(call));
  });
}

void TopLevelStatements::weave(const Process& process, std::string_view share_folder,
                               const UnwoundSample& sample, CallStack& stack) {
  std::vector<StackFrame>& frames = stack.frames;
  SharedCall statement;  // In a module, the innermost one that the plumbing so far has passed on.
  for (size_t index = 0; index < frames.size(); ++index) {
    const Call& call = *frames[index].call;
    const bool is_compiled = call.language == Language::Julia && call.name == top_level_scope;
    if (is_compiled) {
      // It is internal if the code of a macro's argument is shown in its place, whose line is
      // right.
      SharedCall& compiled = frames[index].call;
      const auto correct = [&] { return with_true_line(*process.files, compiled, statement); };
      if (!call.internal) compiled = corrected_.get({compiled, statement}, correct);
      statement = nullptr;
    } else if (statement && !call.internal) {
      frames.insert(frames.begin() + static_cast<ptrdiff_t>(index), {std::exchange(statement, {})});
    } else if (index + 1 < frames.size() && passes_statement(frames, index)) {
      if (auto inner = statement_of(process, share_folder, sample, frames[index]))
        statement = inner;
    }
  }
  if (statement) frames.push_back({statement});
}

}  // namespace hotline::julia
