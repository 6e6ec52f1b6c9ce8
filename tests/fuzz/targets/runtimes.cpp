// CPython's structures, and the names that compilers make.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "code/native_names.h"
#include "runtimes/cpython/late_read/bytecode_pointer.h"
#include "runtimes/cpython/objects/containers.h"
#include "runtimes/cpython/objects/frames.h"
#include "runtimes/cpython/python_sites.h"
#include "runtimes/cpython/threads/asyncio_tasks.h"
#include "runtimes/cython/generated_c.h"
#include "runtimes/cython/names.h"
#include "runtimes/julia/names.h"
#include "runtimes/julia/statement_extent.h"
#include "runtimes/julia/statement_slots.h"
#include "runtimes/numba/symbol.h"
#include "runtimes/v8/code_name.h"
#include "sampling/interpreter/interpreter_reader.h"
#include "tests/fuzz/target.h"

namespace hotline::fuzz {
namespace {

// The input is the memory of a Python, from _PyRuntime on, and this byte of it is the version.
constexpr size_t version_byte = 8;

std::optional<PythonLayout> layout_in(Bytes memory) {
  return python_layout(load<uint8_t>(memory, version_byte).value_or(0), memory);
}

bool run_cpython(Bytes input) {
  auto layout = layout_in(input);
  if (!layout) return false;
  layout->walk.interpreters += memory_start.value();
  const TargetMemory memory = memory_of(input);
  Sample sample;
  sample.registers.set(arch::stack_pointer, memory_start.value());
  const pid_t no_process = -1;  // So that all reads go through `memory`.
  InterpreterReader(no_process, {layout->walk, memory}).read(no_process, Clock::now(), sample);
  InterpreterStack& stack = sample.interpreter;
  require(stack.frames.size() <= max_interpreter_frames);

  // The same bytes serve as what the BPF program has copied.
  for (size_t at = 0; at < input.size() && at < 16UL * copied_block_bytes;
       at += copied_block_bytes) {
    CopiedBlock& block = stack.copies.emplace_back(CopiedBlock{(memory_start + at).value()});
    memory.read_some(memory_start + at, std::as_writable_bytes(std::span(block.bytes)));
  }
  PythonSites sites({memory, *layout}, "/home");
  sites.capture(stack);
  if (const auto code =
          find_code_before(sites.heap(), sites.code_type(), memory_start + input.size())) {
    sites.site_at(*code, memory_start + input.size() / 2);
  }
  return std::ranges::any_of(sites.frames_of(stack),
                             [](const PythonFrame& frame) { return frame.site.call != nullptr; });
}

// One thread in one function.
std::string python_memory(int version) {
  constexpr int first_with_offsets = 13;
  const size_t object_size = version < first_with_offsets ? 256 : debug_offsets_size;
  enum Object { runtime, interpreter, thread, cframe, frame, shim, code, type, name, lines, count };
  std::string memory(count * object_size, '\0');
  const auto put = [&](Object object, uint64_t field, auto value) {
    memory.replace(object * object_size + field, sizeof value, packed(value));
  };
  const auto address_of = [&](Object object) { return memory_start + object * object_size; };
  const auto link = [&](Object from, int32_t field, Object to) {
    if (field != no_field) put(from, field, address_of(to));
  };

  // Falling offsets pass for a table of any version: each lies within its structure's size.
  for (size_t at = 24; version >= first_with_offsets && at < debug_offsets_size; at += 8) {
    put(runtime, at, debug_offsets_size - at);
  }
  memory.replace(0, version_byte + 1, "xdebugpy" + packed(static_cast<uint8_t>(version)));
  const PythonLayout layout = layout_in(bytes_of(memory)).value();
  const InterpreterLayout& walk = layout.walk;

  put(runtime, walk.interpreters, address_of(interpreter));
  link(interpreter, walk.interpreter_threads, thread);
  link(thread, walk.thread_pthread, thread);
  link(thread, walk.thread_frame, frame);
  link(thread, walk.thread_cframe, cframe);
  link(cframe, walk.cframe_frame, frame);
  if (walk.entry_mark == entry_is_shim) {
    link(frame, walk.frame_previous, shim);
    put(shim, walk.frame_entry, uint8_t{first_shim_owner});
  }
  link(frame, walk.frame_code, code);
  if (version > 10) put(frame, walk.frame_instruction, address_of(code) + layout.code_instructions);
  put(code, 0, 1UL);
  put(code, layout.object_size, 4UL);
  link(code, layout.object_type, type);
  link(code, walk.code_name, name);
  link(code, walk.code_file, name);
  link(code, walk.code_lines, lines);
  link(code, layout.code_instructions, lines);
  put(type, 0, std::to_array("code"));
  link(type, layout.object_size + 8, type);
  put(name, layout.string_length, 4UL);
  put(name, layout.string_state, 0b1'1'001'00);  // ASCII, compact, one byte each.
  put(name, layout.ascii_data, std::to_array("a.py"));
  put(lines, layout.object_size, 4UL);
  put(lines, layout.bytes_data, std::to_array("\xe8\2\xf1\3"));
  return memory;
}

Seeds cpython_seeds() {
  Seeds seeds;
  for (int version = oldest_python; version <= newest_python; ++version) {
    seeds.push_back(python_memory(version));
  }
  return seeds;
}

// The same memory, with its first words taken for the addresses of objects of every kind.
bool run_python_objects(Bytes input) {
  const auto layout = layout_in(input);
  if (!layout) return false;
  const PythonHeap heap{memory_of(input), *layout};
  ObjectReader reader(heap);
  for (size_t offset = 0; offset < 64; offset += sizeof(Address)) {
    const Address object = load<Address>(input, offset).value_or(memory_start);
    attribute_of(reader, object, "_name");
    require(set_items(reader, object).size() <= max_set_slots);
    require(awaiting_frames_of(reader, object).size() <= max_awaiting_frames);
    AsyncioTasks::coroutine_of(reader, object);
    AsyncioTasks().list(reader, memory_start, object);
  }
  return true;
}

// The input is the machine code of an evaluation loop.
bool run_bytecode_pointer(Bytes input) {
  const MachineCode code = [&](Address at) {
    const Bytes rest = input.subspan(std::min<uint64_t>(at - memory_start, input.size()));
    return std::vector(rest.begin(), rest.begin() + std::min<ptrdiff_t>(std::ssize(rest), 16));
  };
  const auto pointers = find_bytecode_pointers(code, memory_start, input.size() % 2 == 1);
  for (const BytecodePointer& pointer : pointers) require(pointer.next.base < arch::register_count);
  find_stored_bytecode_pointer(memory_of(input), memory_start + input.size(), 56);
  return !pointers.empty();
}

// A fetch through a register that calls preserve, and a jump.
Seeds bytecode_pointer_seeds() {
#ifdef __aarch64__
  return {packed(std::array<uint32_t, 2>{0x79400260, 0xd61f0020})};  // ldrh w0, [x19]; br x1
#else
  return {"\x0f\xb7\x03\xff\xe0"};  // movzwl (%rbx), %eax; jmp *%rax
#endif
}

bool run_names(Bytes input) {
  const std::string_view symbol = text_of(input);
  python_module_of(symbol);
  julia::function_name(symbol);
  native_name(SourceLocation{.name = std::string(symbol), .scope = "scope"});
  const std::array decoded{native_name(symbol) != symbol, parse_numba_symbol(symbol).has_value(),
                           julia::decode_symbol(symbol).has_value(),
                           v8::parse_code_name(symbol).has_value()};
  return decoded != decltype(decoded){};
}

Seeds name_seeds() {
  return {"_ZZNKSt6vectorIdSaIdEE5solveB5cxx11EdENKUliE0_clEi.cold",
          "_RNvCs1234_4core5write",
          "__heat_MOD_step._omp_fn.0@plt",
          "cfunc._ZN3fit4Grid12_3clocals_3e8gr_c3_b6B2v1B3abcEd",
          "__gufunc__._ZN13_3cdynamic_3e6methodB2v2EN8instance8jitclass9Grid_237fE",
          "_ZN8__main__3gen4nextE31int64_20generator_28func_3d_29",
          "julia_YY.escapeNOT.YY.441_46185.1",
          "JS:*get size file:///a%20b.js:3:14"};
}

// The input is a symbol, a NUL, and what serves as both its module's file and its C source.
bool run_cython(Bytes input) {
  std::string_view content = text_of(input);
  const std::string_view symbol = take_until(content, '\0');
  cython_layer(symbol);
  if (const auto source = GeneratedC::parse(content)) {
    for (uint32_t line = 0; line < 8; ++line) {
      source->origin_of(line, line / 2);
      source->starts_source_function(line);
    }
  }
  return CythonNames("/sim/mesh.so", content).decode(symbol).has_value();
}

Seeds cython_seeds() {
  using namespace std::string_literals;
  return {"__pyx_gb_3sim_4mesh_10generator\0__pyx_pw_3sim_4mesh_9walk\0sim.mesh.walk"s,
          "__pyx_pw_3sim_4mesh_29__pyx_fuse_0__pyx_f_3sim_4mesh_4Grid_dot",
          "__pyx_Upf_3sim_4mesh_14gre_jbc43d",
          "_ZL28__pyx_memoryview___getitem__P7_object\0/* Generated by Cython */\n"
          "/* \"mesh.pyx\":20\n  /* \"mesh.pyx\":21\n__Pyx_PyMODINIT_FUNC PyInit_mesh(void)\n"s};
}

// The input serves as both a script and machine code that ends in a call.
bool run_julia_statement(Bytes input) {
  const auto slots = julia::find_statement_slots(input, input.size());
  require(!slots || (slots->file < 0 && slots->line < 0));
  julia::starts_macro_statement(text_of(input), 4);
  return julia::is_line_of_statement(text_of(input), 2, 4) || slots;
}

Seeds julia_statement_seeds() {
  Seeds seeds = {"f()\n@time if x\n  # why\n  g()\nend\n"};
#ifdef __x86_64__
  seeds.emplace_back("\x55\x48\x89\xe5\x4c\x8d\x45\xf0\x74\x02\xc9\xc3\x4c\x8d\x4d\xec\xff\xd0");
#endif
  return seeds;
}

}  // namespace

std::vector<Target> runtime_targets() {
  return {{"cpython", run_cpython, cpython_seeds},
          {"python_objects", run_python_objects, cpython_seeds},
          {"bytecode_pointer", run_bytecode_pointer, bytecode_pointer_seeds},
          {"names", run_names, name_seeds},
          {"cython", run_cython, cython_seeds},
          {"julia_statement", run_julia_statement, julia_statement_seeds}};
}

}  // namespace hotline::fuzz
