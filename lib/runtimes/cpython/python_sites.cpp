#include "runtimes/cpython/python_sites.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "runtimes/cpython/line_table.h"

namespace hotline {
namespace {

// For each process. Importing SciPy and Numba is sampled in a few hundred functions.
constexpr size_t remembered_code_objects = 2048;
constexpr size_t remembered_python_sites = 8192;

// What follows site-packages/, dist-packages/ or lib/python3.x/, if the path has one of them.
std::optional<std::string_view> path_in_python_library(std::string_view file) {
  for (const std::string_view folder : {"-packages/", "/lib/python3."}) {
    const size_t found = file.rfind(folder);
    if (found == std::string_view::npos) continue;
    file.remove_prefix(found + folder.size() - 1);
    take_until(file, '/');
    return file;
  }
  return std::nullopt;
}

}  // namespace

std::string python_module_of(std::string_view file) {
  if (consume_prefix(file, "<frozen ")) return std::string(take_until(file, '>'));
  consume_suffix(file, ".py");
  consume_suffix(file, "/__init__");
  std::string module(path_in_python_library(file).value_or(file_name_of(file)));
  std::ranges::replace(module, '/', '.');
  return module;
}

PythonSites::PythonSites(PythonHeap heap, std::string working_directory)
    : heap_(std::move(heap)),
      working_directory_(std::move(working_directory)),
      codes_(remembered_code_objects),
      sites_(remembered_python_sites) {}

PythonSites::PythonSites(const PythonSites& parent, TargetMemory memory)
    : PythonSites({std::move(memory), parent.heap_.layout}, parent.working_directory_) {
  const std::scoped_lock lock(parent.mutex_);
  codes_ = parent.codes_;
}

void PythonSites::capture(const InterpreterStack& stack) {
  const std::scoped_lock lock(mutex_);
  for (const InterpreterFrame& frame : stack.frames) find(frame);
}

std::vector<PythonFrame> PythonSites::frames_of(const InterpreterStack& stack) {
  const std::scoped_lock lock(mutex_);
  std::vector<PythonFrame> frames;
  frames.reserve(stack.frames.size());
  for (const InterpreterFrame& frame : stack.frames | std::views::reverse) {
    frames.push_back({find(frame), Address(frame.anchor)});
  }
  // Between reading which frame is innermost and reading that frame, a running thread can return
  // from it and put another function in its caller's place.
  if (stack.delay != Duration::zero()) {
    while (frames.size() > 1 && frames.back().site.finished) {
      const bool shares_callers_loop = heap_.layout.minor_version >= 11 && !frames.back().anchor;
      frames.pop_back();
      // Its instruction called Python, so it must not pass for the caller of native code.
      if (shares_callers_loop) frames.back().site.instruction = Address();
    }
  }
  return frames;
}

const PythonSite& PythonSites::find(const InterpreterFrame& frame) {
  const PythonSite& site = sites_.get({frame.code, frame.code_identity, frame.instruction},
                                      [&] { return locate(frame); });
  if (site.call) return site;
  // It was freed too soon, but the same code may be compiled to the same place again.
  sites_.erase({frame.code, frame.code_identity, frame.instruction});
  codes_.erase({frame.code, frame.code_identity});
  static const PythonSite unknown;
  return unknown;
}

PythonSite PythonSites::locate(const InterpreterFrame& frame) {
  const auto& code = codes_.get({frame.code, frame.code_identity}, [&] {
    auto read = read_code_object(heap_, frame);
    return read ? std::make_shared<const CodeObject>(std::move(*read)) : nullptr;
  });
  if (!code) return {};

  const PythonLayout& layout = heap_.layout;
  const uint64_t size = code->instructions.size();
  Address start = code->instructions.start;
  Address instruction(frame.instruction);
  if (layout.minor_version <= 10) {
    const int64_t index = static_cast<int32_t>(frame.instruction);
    instruction = start + (layout.minor_version == 10 ? code_unit_size * index : index);
  } else if (layout.code_thread_copies != no_field && !code->instructions.contains(instruction)) {
    start = find_thread_copy(heap_, Address(frame.code), size, instruction).value_or(start);
  }
  // A frame that has yet to start points just before its code.
  if (start - instruction <= code_unit_size) instruction = start;
  if (instruction - start >= size) return {.call = call_in(*code, 0), .finished = true};

  const uint32_t line = code->line_table ? python_line_at(layout.minor_version, *code->line_table,
                                                          code->first_line, instruction - start)
                                               .value_or(code->first_line)
                                         : 0;
  const auto opcode = heap_.memory.read<uint8_t>(instruction);
  return {.call = call_in(*code, line),
          .instruction = instruction,
          .code = Address(layout.minor_version <= 10 ? frame.code : 0),
          .finished = opcode && std::ranges::count(layout.returns, *opcode) > 0};
}

SharedCall PythonSites::call_in(const CodeObject& code, uint32_t line) const {
  std::string file = code.file;
  if (!file.starts_with('/') && !file.starts_with('<') && !working_directory_.empty()) {
    std::string_view relative = code.file;
    consume_prefix(relative, "./");
    file = fmt::format("{}/{}", working_directory_ == "/" ? "" : working_directory_, relative);
  }
  return std::make_shared<const Call>(
      Call{.name = code.name,
           .file = file,
           .module = python_module_of(file),
           .line = line,
           .function_line = code.first_line,
           .language = Language::Python,
           // From 3.13 on, a call of a class runs __init__ under a frame of the interpreter's own.
           .internal = code.name == "__init__" && code.file == code.name});
}

}  // namespace hotline
