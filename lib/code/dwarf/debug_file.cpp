#include "code/dwarf/debug_file.h"

#include <zlib.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "code/dwarf/decompress.h"

namespace hotline {
namespace {

constexpr std::string_view debug_root = "/usr/lib/debug";

// SHA-1, the longest kind that linkers compute, has 20 bytes.
constexpr size_t longest_build_id = 64;

// With its last slash.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

std::optional<std::string> path_by_build_id(Bytes id) {
  if (id.size() < 2 || id.size() > longest_build_id) return std::nullopt;
  std::string hex;
  for (const std::byte byte : id) hex += fmt::format("{:02x}", std::to_integer<int>(byte));
  return fmt::format("{}/.build-id/{}/{}.debug", debug_root, hex.substr(0, 2), hex.substr(2));
}

uint32_t checksum_of(const ElfFile& file) {
  constexpr size_t step = size_t{4} << 20;  // So that a large file is never resident as a whole.
  uLong sum = 0;
  for (Bytes rest = file.bytes(); !rest.empty();) {
    const Bytes part = rest.first(std::min(step, rest.size()));
    sum = ::crc32_z(sum, reinterpret_cast<const Bytef*>(part.data()), part.size());
    file.evict(part);
    rest = rest.subspan(part.size());
  }
  return static_cast<uint32_t>(sum);
}

}  // namespace

std::optional<DebugFile> open_debug_candidate(const std::string& path, const FileOpener& open) {
  if (!open) return std::nullopt;
  const auto fd = open(path);
  if (!fd) return std::nullopt;
  auto elf = ElfFile::map(fd->get());
  if (!elf) return std::nullopt;
  return DebugFile{std::move(*elf), path};
}

std::optional<DebugFile> find_debug_file(const ElfFile& file, const std::string& path,
                                         const FileOpener& open, std::vector<Advice>& advice) {
  const Bytes id = file.build_id();
  const Section& link = file.section_named(".gnu_debuglink");
  const std::string name(link.string_at(0));
  const auto checksum = load<uint32_t>(link.bytes, link.bytes.size() - sizeof(uint32_t));

  std::vector<std::string> candidates;
  if (auto by_id = path_by_build_id(id)) candidates.push_back(std::move(*by_id));
  if (!name.empty() && !contains(name, "/")) {
    const std::string folder = folder_of(path);
    candidates.insert(candidates.end(), {folder + name, folder + ".debug/" + name,
                                         std::string(debug_root) + folder + name});
  }

  std::optional<std::string> mismatch;
  for (const std::string& candidate : candidates) {
    auto debug = candidate == path ? std::nullopt : open_debug_candidate(candidate, open);
    if (!debug) continue;
    const Bytes its_id = debug->elf.build_id();
    const bool by_id = !id.empty() && !its_id.empty();
    if (by_id ? std::ranges::equal(id, its_id) : checksum == checksum_of(debug->elf)) return debug;
    mismatch = candidate;
  }
  if (mismatch) {
    advice.push_back({fmt::format("{} is from another build than {}, so it is not used", *mismatch,
                                  file_name_of(path)),
                      "Install or make the debug file of this very build."});
  }
  return std::nullopt;
}

std::optional<DebugFile> find_supplement(const ElfFile& file, const std::string& path,
                                         const FileOpener& open) {
  ByteReader link(file.section_named(".gnu_debugaltlink").bytes);
  const std::string name(link.read_string());
  const Bytes id = link.rest();
  const auto by_id = path_by_build_id(id);
  if (!by_id) return std::nullopt;
  for (const auto& candidate : {name.starts_with('/') ? name : folder_of(path) + name, *by_id}) {
    auto supplement = open_debug_candidate(candidate, open);
    if (supplement && std::ranges::equal(id, supplement->elf.build_id())) return supplement;
  }
  return std::nullopt;
}

std::optional<ElfFile> read_mini_debug_info(const ElfFile& file, const std::string& path,
                                            std::vector<Advice>& advice) {
  const Section& section = file.section_named(".gnu_debugdata");
  if (section.bytes.empty()) return std::nullopt;
  auto content = decompress_xz(section);
  file.evict(section.bytes);
  auto symbols = content ? ElfFile::adopt(std::move(*content)) : content.error();
  if (symbols) return std::move(*symbols);
  advice.push_back({fmt::format("names are missing for {}: {}", path, symbols.error().cause),
                    symbols.error().fix});
  return std::nullopt;
}

}  // namespace hotline
