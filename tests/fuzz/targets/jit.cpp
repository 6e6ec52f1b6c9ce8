// The ways in which a JIT announces its code: in files, and in tables in its memory.

#include <zlib.h>

#include <cstddef>
#include <utility>

#include "jit/gdb_jit_list.h"
#include "jit/jitdump_parser.h"
#include "jit/perf_map_parser.h"
#include "runtimes/julia/object_registry.h"
#include "tests/fuzz/target.h"
#include "tests/workloads/jit/fake_jit_object.h"

namespace hotline::fuzz {
namespace {

// A file must read the same whether it is found whole or as it grows.
template <class Read>
bool reads_alike_in_pieces(Bytes input, const Read& read) {
  const std::string whole = read(std::vector{input});
  const size_t third = input.size() / 3;
  require(whole == read(std::vector{input.first(third), input.subspan(third, third),
                                    input.subspan(2 * third)}));
  return !whole.empty();
}

bool run_perf_map(Bytes input) {
  return reads_alike_in_pieces(input, [](const std::vector<Bytes>& pieces) {
    std::string found;
    PerfMapParser parser;
    for (const Bytes piece : pieces) {
      parser.feed(text_of(piece), [&](const PerfMapParser::Entry& entry) {
        require(!entry.range.empty() && !entry.name.empty());
        found.append(packed(entry.range, parser.bad_lines())).append(entry.name);
      });
    }
    return found;
  });
}

Seeds perf_map_seeds() {
  return {
      "\xef\xbb\xbf"
      "7f00 40 JS:*work /a.js:3\r\nbad\n0x7f20\t0X1f py::f\n"};
}

std::string explore_record(JitdumpParser::Record record) {
  auto* const load = std::get_if<JitdumpParser::Load>(&record.what);
  if (load == nullptr) return packed(std::get<JitdumpParser::Move>(record.what));
  const size_t lines = load->details.lines.size();
  AnnouncedImage image(load->name, load->range, "jitdump", std::move(load->details));
  explore(image, load->range);
  return packed(load->range, lines) + load->name;
}

bool run_jitdump(Bytes input) {
  return reads_alike_in_pieces(input, [](const std::vector<Bytes>& pieces) {
    std::string found;
    JitdumpParser parser;
    for (const Bytes piece : pieces) {
      parser.feed(piece, [&](auto record) { found += explore_record(std::move(record)); });
    }
    return found;
  });
}

Seeds jitdump_seeds() {
  const auto record = [](uint32_t id, const std::string& body) {
    return packed(id, static_cast<uint32_t>(16 + body.size()), 1000UL) + body;
  };
  const std::string header = packed(0x4A695444U, 1U, 40U, 0U, 0U, 7U, 0UL, 0UL);
  const std::string name("a.js\0", 5);
  const std::string code(16, '\x90');
  // A CIE whose return address lies just under the CFA, and an FDE for the 16 bytes of code.
  const std::string cie("\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0", 20);
  const std::string fde = packed(28U, -48, 16U) + std::string("\0\x41\x0e\x10\x86\2\x0a\x0b", 8);
  const std::string eh_frame = packed(20U) + cie + packed(20U) + fde;
  return {header + record(2, packed(0x1000UL, 1UL, 0x1040UL, 3U, 0U) + name) +
          record(4, packed(eh_frame.size(), 0UL, 0UL) + eh_frame) +
          record(0, packed(7U, 7U, 0x1000UL, 0x1000UL, code.size(), 1UL) + name + code) +
          record(1, packed(7U, 7U, 0UL, 0x1000UL, 0x2000UL, code.size(), 1UL))};
}

// Each half of the input is the process's memory during one poll.
bool poll_twice(JitSource& source, Bytes input) {
  Process process;
  CodeTimeline timeline;
  Timestamp now;
  bool is_named = false;
  for (const Bytes content : {input.first(input.size() / 2), input.subspan(input.size() / 2)}) {
    process.memory = memory_of(content);
    const Timestamp since = std::exchange(now, now + Duration(1));
    source.poll({process, timeline, since, now, now, true});
    timeline.advance(now, process.code);
    for (const auto& [start, region] : process.code.jit_objects()) {
      is_named |= explore(*region.image, {region.image_start, region.to_image(region.range.end)});
    }
  }
  source.advice();
  return is_named;
}

constexpr AddressRange seed_code{Address(0x7000), Address(0x7040)};

std::string seed_object() {
  FakeJitObject object{};
  make_fake_jit_object(&object, "julia_f_1", seed_code.start.value());
  return packed(object);
}

bool run_gdb_jit_list(Bytes input) {
  GdbJitList list(memory_start);
  return poll_twice(list, input);
}

Seeds gdb_jit_list_seeds() {
  using Entry = GdbJitList::Entry;
  const Address first = memory_start + sizeof(GdbJitList::Descriptor);
  const Address second = first + sizeof(Entry);
  const Address data = second + sizeof(Entry);
  const std::string object = seed_object();
  const std::string entries =
      packed(Entry{second, {}, data, object.size()}, Entry{{}, first, data, object.size()}) +
      object;
  return {packed(GdbJitList::Descriptor{1, 1, first, first}) + entries +
          packed(GdbJitList::Descriptor{1, 2, first, second}) + entries};
}

bool run_julia_registry(Bytes input) {
  julia::ObjectRegistry registry(memory_start);
  return poll_twice(registry, input);
}

std::string registry_of(const std::string& stored, uint64_t inflated_size) {
  using Registry = julia::ObjectRegistry;
  const Address tree = memory_start + sizeof(Address);
  const Address node = tree + sizeof(Registry::Tree);
  const Address object = node + sizeof(Registry::Node);
  const std::string memory =
      packed(tree, Registry::Tree{.root = node, .size = 1},
             Registry::Node{.parent = tree + offsetof(Registry::Tree, color),
                            .code = seed_code.start,
                            .object = object,
                            .code_size = seed_code.size()},
             Registry::Object{object + sizeof(Registry::Object), stored.size(), 0, inflated_size}) +
      stored;
  return memory + memory;
}

Seeds julia_registry_seeds() {
  const std::string object = seed_object();
  uLongf size = ::compressBound(object.size());
  std::string compressed(size, '\0');
  ::compress(reinterpret_cast<Bytef*>(compressed.data()), &size,
             reinterpret_cast<const Bytef*>(object.data()), object.size());
  return {registry_of(object, 0), registry_of(compressed.substr(0, size), object.size())};
}

}  // namespace

std::vector<Target> jit_targets() {
  return {{"perf_map", run_perf_map, perf_map_seeds},
          {"jitdump", run_jitdump, jitdump_seeds},
          {"gdb_jit_list", run_gdb_jit_list, gdb_jit_list_seeds},
          {"julia_registry", run_julia_registry, julia_registry_seeds}};
}

}  // namespace hotline::fuzz
