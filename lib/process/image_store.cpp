#include "process/image_store.h"

#include <elf.h>
#include <sys/stat.h>

#include <array>

#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

// The kernel gives anonymous memory these paths, besides "" and names in brackets.
bool is_anonymous_memory(std::string_view path) {
  return !path.starts_with('/') || path == "//anon" || path == "/dev/zero" ||
         path == "/anon_hugepage" || path.starts_with("/SYSV");
}

// Devices are not compared, nor the inode's upper half: on overlayfs and btrfs, stat() and the
// kernel's record of a mapping disagree about them.
bool is_mapped_file(const Result<UniqueFd>& file, const Mapping& mapping) {
  struct stat status{};
  return file && ::fstat(file->get(), &status) == 0 && S_ISREG(status.st_mode) &&
         static_cast<uint32_t>(status.st_ino) == static_cast<uint32_t>(mapping.inode);
}

int64_t modification_time(const UniqueFd& file) {
  struct stat status{};
  ::fstat(file.get(), &status);
  return status.st_mtim.tv_sec * std::nano::den + status.st_mtim.tv_nsec;
}

bool starts_like_elf(const UniqueFd& file) {
  std::array<std::byte, SELFMAG> magic{};
  return read_at(file.get(), FileOffset(0), magic) && text_of(magic) == ELFMAG;
}

// Every 64-bit process has the same vDSO, and ours can be read after the target has gone.
Result<std::shared_ptr<ElfImage>> load_own_vdso() {
  for (const Mapping& own : parse_code_mappings(read_file("/proc/self/maps").value_or(""))) {
    if (own.path != vdso_path) continue;
    const auto* start = reinterpret_cast<const std::byte*>(own.range.start.value());
    return ElfImage::from_bytes({start, start + own.range.size()}, "vdso");
  }
  return failure("cannot find the vDSO");
}

}  // namespace

Result<UniqueFd> ImageStore::open_file(const Process& process, const ProcDirectory& proc,
                                       const Mapping& mapping, const std::string& path) {
  auto by_name = process.files->open(path);
  if (is_mapped_file(by_name, mapping)) return by_name;
  if (auto file = access_.open_mapped_file(process.pid, mapping.range);
      is_mapped_file(file, mapping)) {
    return file;
  }
  if (auto file = proc.open_executable(); is_mapped_file(file, mapping)) return file;

  if (!by_name && by_name.error().system_code != ENOENT) {
    return by_name.error().with_fix("Make it readable, or record as root.");
  }
  return failure("{} was deleted or replaced while in use", path)
      .with_fix("Restart the program, or record as root, who can still open the old file.");
}

Result<std::shared_ptr<ElfImage>> ImageStore::image_for(const Process& process,
                                                        const ProcDirectory& proc,
                                                        const Mapping& mapping,
                                                        const std::string& path) {
  if (path == vdso_path) {
    if (!vdso_) vdso_ = load_own_vdso().value_or(nullptr);
    const bool is_32_bit = mapping.range.start.value() <= UINT32_MAX;
    return is_32_bit ? nullptr : vdso_;
  }
  if (is_anonymous_memory(path)) return std::shared_ptr<ElfImage>();

  auto file = open_file(process, proc, mapping, path);
  const std::pair key(mapping.device, mapping.inode);
  // A stored image pins its inode, so the number cannot have passed to another file.
  const auto stored = images_.find(key);
  if (stored != images_.end() && (!file || modification_time(*file) == stored->second.modified)) {
    stored->second.idle = false;
    return stored->second.image;
  }
  if (!file && !path.starts_with("/memfd:")) return file.error();
  if (!file || !starts_like_elf(*file)) return std::shared_ptr<ElfImage>();

  const int64_t modified = modification_time(*file);
  auto image = ElfImage::open(
      std::move(*file), path,
      [files = process.files](const std::string& debug_file) { return files->open(debug_file); });
  if (image) images_[key] = {*image, modified};
  return image;
}

CodeRegion ImageStore::region_for(const Process& process, const ProcDirectory& proc,
                                  const Mapping& mapping) {
  std::string_view path = mapping.path;
  consume_suffix(path, " (deleted)");
  CodeRegion region{.range = mapping.range,
                    .image_start = ImageAddress(mapping.offset.value()),
                    .path = std::string(path)};

  const auto image = image_for(process, proc, mapping, region.path);
  if (!image) {
    advice_.add({image.error().cause + ", so its code has no names", image.error().fix});
    region.origin = CodeRegion::Origin::File;
  } else if (*image) {
    region.origin = CodeRegion::Origin::File;
    if (const auto start = (*image)->address_of_mapping(mapping.offset, mapping.range.size())) {
      region.image = *image;
      region.image_start = *start;
    }
  } else if (is_anonymous_memory(path)) {
    region.path.clear();
  }
  return region;
}

void ImageStore::release_idle() {
  for (auto next = images_.begin(); next != images_.end();) {
    Entry& entry = next->second;
    const bool was_idle = std::exchange(entry.idle, entry.image.use_count() == 1);
    if (was_idle && entry.idle) {
      advice_.add_all(entry.image->advice());
      next = images_.erase(next);
    } else {
      ++next;
    }
  }
}

std::vector<Advice> ImageStore::advice() const {
  AdviceList all = advice_;
  for (const auto& [key, entry] : images_) all.add_all(entry.image->advice());
  return all.points();
}

}  // namespace hotline
