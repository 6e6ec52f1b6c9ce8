// ELF images with their symbols, CFI and DWARF, and the walk of a stack through any machine code.

#include <algorithm>
#include <memory>
#include <utility>

#include "code/announced_image.h"
#include "code/dwarf/split_units.h"
#include "code/elf/dynamic_sections.h"
#include "code/elf/elf_file.h"
#include "code/elf_image.h"
#include "tests/fuzz/target.h"
#include "unwind/unwinder.h"

namespace hotline::fuzz {
namespace {

std::vector<std::byte> copy_of(Bytes bytes) { return {bytes.begin(), bytes.end()}; }

bool run_elf_image(Bytes input) {
  const auto image = ElfImage::from_bytes(copy_of(input), "jit").value_or(nullptr);
  if (!image) return false;
  image->find_symbol("main");
  image->find_variable("environ", sizeof(char**));
  image->address_of_mapping(FileOffset(0), input.size());
  bool is_named = false;
  for (const ImageRange range : image->code_ranges()) is_named |= explore(*image, range);
  image->advice();
  return is_named;
}

// As a JIT publishes an object: its sections have addresses, but nothing is relocated.
std::string with_addresses(std::string object) {
  const auto header = load<Elf64_Ehdr>(bytes_of(object)).value();
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const size_t offset = header.e_shoff + i * sizeof(Elf64_Shdr);
    auto section = load<Elf64_Shdr>(bytes_of(object), offset).value();
    if ((section.sh_flags & SHF_ALLOC) != 0) section.sh_addr = i << 12;
    object.replace(offset, sizeof section, packed(section));
  }
  return object;
}

Seeds elf_image_seeds() {
  return {with_addresses(read_file(SAMPLE_OBJECT).value()), read_file(SAMPLE_PROGRAM).value()};
}

// A file as it would be copied from a process's memory.
bool run_loaded_elf(Bytes input) {
  constexpr size_t most_segments = 64;
  const auto file = ElfFile::adopt(copy_of(input));
  if (!file || file->segments().size() > most_segments) return false;
  run_elf_image(with_dynamic_sections(copy_of(input), file->header(), file->segments(), 0));
  return true;
}

Seeds loaded_elf_seeds() { return {read_file(SAMPLE_PROGRAM).value()}; }

bool run_package_index(Bytes input) {
  DwarfSections::Contents sections;
  sections.fill(input);
  const auto parts = find_in_package(input, 1, sections);
  for (const Bytes part : parts.value_or(sections)) {
    require(part.empty() || (part.data() >= input.data() && &part.back() <= &input.back()));
  }
  return parts.has_value();
}

// One unit with the id 1, and the first 8 bytes of .debug_info for its own.
Seeds package_index_seeds() { return {packed(5U, 1U, 1U, 1U, 1UL, 1U, 1U, 0U, 8U)}; }

// The code follows it, then .eh_frame, and then a Word for each register and each word of stack.
struct WalkInput {
  // Counts from `memory_start`, so that most values point into the code or the stack.
  using Word = uint16_t;

  Word code_size;
  Word eh_frame_size;
  Word eh_frame;
  Word function;  // Where the code's one symbol starts. Without one, the code is anonymous.
  Word pc;
};

constexpr Address walked_stack = memory_start + 0x8000;

uint64_t take_word(ByteReader& in) {
  const auto word = in.read<WalkInput::Word>();
  return word == 0 ? 0 : (memory_start + word).value();
}

CodeRegion walked_region(const WalkInput& header, Bytes code, Bytes eh_frame) {
  const ImageAddress start(memory_start.value());
  CodeRegion region{.range = {memory_start, memory_start + code.size()}, .image_start = start};
  if (header.function == 0) return region;
  region.origin = CodeRegion::Origin::File;
  region.image = std::make_shared<AnnouncedImage>(
      "f", ImageRange{start + header.function, start + code.size()}, "jit",
      AnnouncedImage::Details{.eh_frame = copy_of(eh_frame),
                              .eh_frame_address = start + header.eh_frame});
  return region;
}

bool run_unwinder(Bytes input) {
  ByteReader in(input);
  const auto header = in.read<WalkInput>();
  const Bytes code = in.take(header.code_size);
  Process process;
  process.memory = memory_of(code);
  process.code.add(walked_region(header, code, in.take(header.eh_frame_size)));

  Registers registers;
  for (unsigned number = 0; number < arch::register_count; ++number) {
    if (const uint64_t value = take_word(in)) registers.set(number, value);
  }
  registers.set(arch::program_counter, (memory_start + header.pc).value());
  registers.set(arch::stack_pointer, walked_stack.value());
  std::vector<uint64_t> stack;
  while (!in.rest().empty()) stack.push_back(take_word(in));

  Unwinder unwinder;
  const NativeStack cold = unwinder.walk(process, registers, std::as_bytes(std::span(stack)));
  const NativeStack& warm = unwinder.walk(process, registers, std::as_bytes(std::span(stack)));
  require(cold.end == warm.end &&
          std::ranges::equal(cold.frames, warm.frames, {}, &NativeFrame::pc, &NativeFrame::pc));
  return cold.frames.size() > 1;
}

// A thread at the start of the sample program's main(), with return addresses everywhere.
Seeds unwinder_seeds() {
  const std::vector<std::byte> program = copy_of(bytes_of(read_file(SAMPLE_PROGRAM).value()));
  const ElfFile file = ElfFile::adopt(program).value();
  const Section& text = file.section_named(".text");
  const Section& eh_frame = file.section_named(".eh_frame");
  const ImageAddress start = text.range().start;
  const auto word = [](uint64_t value) { return static_cast<WalkInput::Word>(value); };

  // One word of padding, so that main() is never at 0.
  const std::string code = packed(0UL) + std::string(text_of(text.bytes));
  const auto offset_of = [&](ImageAddress address) { return word(address - start + 8); };
  const auto entry =
      offset_of(ElfImage::from_bytes(program, "").value()->find_symbol("main").value().range.start);
  size_t after_call = entry;
  while (!arch::ends_with_call(bytes_of(code).first(after_call))) ++after_call;
  std::string words;
  for (unsigned i = 0; i < arch::register_count + 32; ++i) words += packed(word(after_call));

  const auto seed = [&](Bytes frames, WalkInput::Word function) {
    const WalkInput header{word(code.size()), word(frames.size()),
                           offset_of(eh_frame.range().start), function, entry};
    return packed(header) + code + std::string(text_of(frames)) + words;
  };
  return {seed(eh_frame.bytes, entry), seed({}, entry), seed({}, 0)};
}

}  // namespace

std::vector<Target> image_targets() {
  return {{"elf_image", run_elf_image, elf_image_seeds},
          {"loaded_elf", run_loaded_elf, loaded_elf_seeds},
          {"package_index", run_package_index, package_index_seeds},
          {"unwinder", run_unwinder, unwinder_seeds}};
}

}  // namespace hotline::fuzz
