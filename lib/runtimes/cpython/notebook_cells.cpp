#include "runtimes/cpython/notebook_cells.h"

#include <ranges>

#include "base/text.h"
#include "runtimes/cpython/objects/containers.h"
#include "runtimes/cpython/objects/frames.h"
#include "sampling/interpreter/interpreter_threads.h"

namespace hotline {
namespace {

// The outer frames of a thread are in modules that import sys, such as runpy and threading.
Address find_loaded_modules(ObjectReader& reader, const InterpreterLayout& walk) {
  constexpr size_t frames_tried = 4;
  for (const InterpreterThread& thread : list_interpreter_threads(reader.memory(), walk, {})) {
    const std::vector<Address> frames = frames_of_thread(reader, thread.state);
    for (const Address frame : frames | std::views::reverse | std::views::take(frames_tried)) {
      for (const std::string_view name : {"sys", "_sys"}) {
        const Address sys = dict_item(reader, globals_of_frame(reader, frame), name);
        if (const Address modules = attribute_of(reader, sys, "modules")) return modules;
      }
    }
  }
  return {};
}

// An entry of linecache is the tuple (size, time, lines, name). From 3.14 on, a tuple has one more
// word before its items.
Address lines_in_cache_entry(ObjectReader& reader, Address entry) {
  const Address lines = reader.member(entry, reader.layout().minor_version >= 14 ? 4 : 3);
  return reader.type_name_of(lines) == "list" ? lines : Address();
}

}  // namespace

std::string notebook_cell_text(const PythonHeap& heap, const InterpreterLayout& walk,
                               std::string_view path) {
  constexpr uint64_t most_lines = 10'000;
  constexpr size_t largest_cell = size_t{1} << 20;
  if (!contains(path, "/ipykernel_")) return {};
  ObjectReader reader(heap);
  const Address linecache = dict_item(reader, find_loaded_modules(reader, walk), "linecache");
  const Address entry = dict_item(reader, attribute_of(reader, linecache, "cache"), path);
  const Address lines = lines_in_cache_entry(reader, entry);
  const uint64_t count = reader.member(lines).value();
  if (count > most_lines) return {};

  std::string text;
  for (uint64_t index = 0; index < count && text.size() < largest_cell; ++index) {
    const auto line =
        reader.string(reader.pointer(reader.member(lines, 1) + index * sizeof(Address), 0));
    if (!line) return {};
    text += *line;
    if (!line->ends_with('\n')) text += '\n';  // A very long line has been cut.
  }
  return text;
}

}  // namespace hotline
