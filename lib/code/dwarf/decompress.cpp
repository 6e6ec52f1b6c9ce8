#include "code/dwarf/decompress.h"

#include <endian.h>
#include <libdeflate.h>
#include <lzma.h>
#include <sys/mman.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

namespace hotline {
namespace {

constexpr uint32_t zstd_codec = 2;  // ELFCOMPRESS_ZSTD, which glibc 2.36 lacks.

// libdw wants a section whole. Beyond this, lines are not worth the memory of a compute node.
constexpr uint64_t largest_inflated_section = uint64_t{512} << 20;

// The symbols of the largest programs take about 30 MB. `xz -9` needs 65 MiB to decode.
constexpr size_t largest_xz_content = size_t{128} << 20;
constexpr uint64_t most_xz_memory = uint64_t{128} << 20;

bool inflate_zlib(Bytes input, std::span<std::byte> output) {
  // libdeflate is faster than zlib. That matters, as nearly every profile needs libc's debug file.
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return state && libdeflate_zlib_decompress(state.get(), input.data(), input.size(), output.data(),
                                             output.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

bool inflate_zstd(Bytes input, std::span<std::byte> output) {
  return ZSTD_decompress(output.data(), output.size(), input.data(), input.size()) == output.size();
}

Elf64_Chdr read_compression_header(const Section& section, ByteReader& in) {
  if ((section.header.sh_flags & SHF_COMPRESSED) != 0) return in.read<Elf64_Chdr>();
  const uint32_t codec = text_of(in.take(4)) == "ZLIB" ? ELFCOMPRESS_ZLIB : 0;
  return {.ch_type = codec, .ch_size = be64toh(in.read<uint64_t>())};
}

}  // namespace

bool is_compressed(const Section& section) {
  return (section.header.sh_flags & SHF_COMPRESSED) != 0 || section.name.starts_with(".zdebug_");
}

Result<MemoryMap> decompress(const Section& section) {
  ByteReader in(section.bytes);
  const Elf64_Chdr header = read_compression_header(section, in);
  if (header.ch_type != ELFCOMPRESS_ZLIB && header.ch_type != zstd_codec) {
    return failure("{} is compressed with the unknown codec {}", section.name, header.ch_type)
        .with_fix("Build it with -gz=zlib, or run objcopy --decompress-debug-sections on it.");
  }
  if (header.ch_size > largest_inflated_section) {
    return failure("{} inflates to over the limit of {} MiB", section.name,
                   largest_inflated_section >> 20)
        .with_fix("Run objcopy --decompress-debug-sections on it: plain sections have no limit.");
  }
  auto output =
      MemoryMap::create(-1, header.ch_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
  const auto inflate = header.ch_type == zstd_codec ? inflate_zstd : inflate_zlib;
  if (!output || !inflate(in.rest(), output->bytes())) {
    return failure("{} is damaged", section.name).with_fix("Rebuild or reinstall it.");
  }
  return output;
}

Result<std::vector<std::byte>> decompress_xz(const Section& section) {
  lzma_stream stream{};
  const std::unique_ptr<lzma_stream, decltype(&lzma_end)> closer(&stream, lzma_end);
  lzma_ret state = lzma_stream_decoder(&stream, most_xz_memory, 0);
  stream.next_in = reinterpret_cast<const uint8_t*>(section.bytes.data());
  stream.avail_in = section.bytes.size();

  std::vector<std::byte> content;
  while (state == LZMA_OK) {
    if (stream.total_out > largest_xz_content) {
      return failure("{} inflates to over the limit of {} MiB", section.name,
                     largest_xz_content >> 20)
          .with_fix("Install the binary's debug package.");
    }
    content.resize(std::min(2 * stream.total_out + page_size(), largest_xz_content + 1));
    stream.next_out = reinterpret_cast<uint8_t*>(content.data()) + stream.total_out;
    stream.avail_out = content.size() - stream.total_out;
    state = lzma_code(&stream, LZMA_FINISH);
  }
  if (state != LZMA_STREAM_END) {
    return failure("{} is damaged", section.name).with_fix("Rebuild or reinstall it.");
  }
  content.resize(stream.total_out);
  content.shrink_to_fit();
  return content;
}

}  // namespace hotline
