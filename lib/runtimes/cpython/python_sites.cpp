#include "runtimes/cpython/python_sites.h"

#include <algorithm>
#include <chrono>

#include "base/text.h"
#include "runtimes/cpython/objects/line_table.h"

namespace hotline {
namespace {

// For each process. Importing SciPy and Numba is sampled in a few hundred functions.
constexpr size_t remembered_code_objects = 2048;
constexpr size_t remembered_python_sites = 8192;

// For how long code counts as short-lived after it has taken another's address. That happens once
// to many a lasting function, since a module's own code is freed after its import.
constexpr Duration doubt_after_a_change = std::chrono::milliseconds(100);
constexpr Duration doubt_after_changes = std::chrono::seconds(1);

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

CodeId code_of(const InterpreterFrame& frame) { return {Address(frame.code), frame.code_identity}; }

// Up to 3.10 a frame's position is an index: of a byte, and in 3.10 of a code unit.
uint64_t bytes_per_index(const PythonLayout& layout) {
  return layout.minor_version == 10 ? code_unit_size : 1;
}

bool has_returned_at(const PythonHeap& heap, Address instruction) {
  const auto units =
      heap.memory.read<std::array<uint8_t, code_unit_size + 1>>(instruction - code_unit_size);
  if (!units) return false;
  const std::array opcodes{units->front(), units->back()};  // The one before, and its own.
  return std::ranges::count(heap.layout.returns, opcodes[1]) > 0 ||
         opcodes == heap.layout.after_making_generator;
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
    : PythonSites({std::move(memory), parent.heap_.layout, parent.heap_.host},
                  parent.working_directory_) {
  const MutexLock lock(parent.mutex_);
  code_type_ = parent.code_type_;
  codes_ = parent.codes_;
}

void PythonSites::capture(const InterpreterStack& stack) {
  const MutexLock lock(mutex_);
  for (const InterpreterFrame& frame : stack.frames) {
    if (!stack.copies.empty()) code_object(code_of(frame), stack.copies);
    find(code_of(frame), frame.instruction);
  }
}

uint32_t PythonSites::line_of(const InterpreterFrame& frame) {
  const MutexLock lock(mutex_);
  return find(code_of(frame), frame.instruction).line();
}

std::vector<PythonFrame> PythonSites::frames_of(const InterpreterStack& stack) {
  const MutexLock lock(mutex_);
  std::vector<PythonFrame> frames;
  frames.reserve(stack.frames.size());
  for (size_t index = stack.frames.size(); index-- > 0;) {
    const InterpreterFrame& frame = stack.frames[index];
    PythonSite site = find(code_of(frame), frame.instruction);
    // Between reading which frame is innermost and reading that frame, a running thread can return
    // from it and put another function in its caller's place.
    if (site.finished && stack.delay != Duration::zero() && !frames.empty()) break;
    frames.push_back({std::move(site), Address(frame.anchor),
                      index < stack.addresses.size() ? stack.addresses[index] : Address()});
  }
  return frames;
}

SharedCall PythonSites::call_of(const InterpreterFrame& frame) {
  const MutexLock lock(mutex_);
  return find(code_of(frame), frame.instruction).call;
}

PythonSite PythonSites::site_at(CodeId code, Address instruction) {
  const MutexLock lock(mutex_);
  if (!heap_.layout.has_one_frame_a_loop()) return find(code, instruction.value());
  const std::shared_ptr<const CodeObject> object = code_object(code);
  if (!object || !object->instructions.contains(instruction)) return {};
  return find(code, (instruction - object->instructions.start) / bytes_per_index(heap_.layout));
}

Address PythonSites::code_type() const {
  const MutexLock lock(mutex_);
  return code_type_;
}

const std::shared_ptr<const CodeObject>& PythonSites::code_object(
    CodeId id, std::span<const CopiedBlock> copies) {
  auto& code = codes_.get(id, [] { return nullptr; });
  // One that was freed too soon may be compiled to the same place again.
  if (auto read = code ? std::nullopt : read_code_object(heap_, id, copies)) {
    code_type_ = read->type;
    code = std::make_shared<const CodeObject>(std::move(*read));
  }
  return code;
}

PythonSite PythonSites::find(CodeId id, uint64_t position) {
  PythonSite& site = sites_.get({id, position}, [] { return PythonSite(); });
  if (!site.call) site = locate(id, position);
  CodeAddress& address = code_addresses_.get(id.address, [&] { return CodeAddress{id.identity}; });
  if (std::exchange(address.identity, id.identity) != id.identity) {
    const Timestamp now = heap_.host->now();
    const bool keeps_changing = now - std::exchange(address.changed, now) < doubt_after_changes;
    address.short_lived_until = now + (keeps_changing ? doubt_after_changes : doubt_after_a_change);
  }
  site.is_short_lived =
      address.short_lived_until != Timestamp() && heap_.host->now() < address.short_lived_until;
  return site;
}

PythonSite PythonSites::locate(CodeId id, uint64_t position) {
  const auto& code = code_object(id);
  if (!code) return {.code = id};

  const PythonLayout& layout = heap_.layout;
  const uint64_t size = code->instructions.size();
  Address start = code->instructions.start;
  Address instruction(position);
  if (layout.has_one_frame_a_loop()) {
    instruction = start + bytes_per_index(layout) * static_cast<int32_t>(position);
  } else if (layout.code_thread_copies != no_field && !code->instructions.contains(instruction)) {
    start = find_thread_copy(heap_, id.address, size, instruction).value_or(start);
  }
  PythonSite site{.code = id, .instructions = {start, start + size}, .known_since = code->read_at};
  // A frame that has yet to start points just before its code.
  if (start - instruction <= code_unit_size) instruction = start;
  if (!site.instructions.contains(instruction)) {
    site.call = call_in(*code, 0);
    site.finished = true;
    return site;
  }

  const uint32_t line = code->line_table ? python_line_at(layout.minor_version, *code->line_table,
                                                          code->first_line, instruction - start)
                                               .value_or(code->first_line)
                                         : 0;
  site.call = call_in(*code, line);
  site.finished = has_returned_at(heap_, instruction);
  return site;
}

SharedCall PythonSites::call_in(const CodeObject& code, uint32_t line) const {
  std::string file = code.file;
  if (!file.starts_with('/') && !file.starts_with('<') && !working_directory_.empty()) {
    std::string_view relative = code.file;
    consume_prefix(relative, "./");
    file = fmt::format("{}/{}", working_directory_ == "/" ? "" : working_directory_, relative);
  }
  return std::make_shared<const Call>(Call{
      .name = code.name,
      .file = file,
      .module = python_module_of(file),
      .line = line,
      .function_line = code.first_line,
      .language = Language::Python,
      // The interpreter's own: "<shim>" in 3.12, and later the frame that runs an __init__.
      .internal = code.file == "<shim>" || (code.name == "__init__" && code.file == code.name)});
}

}  // namespace hotline
