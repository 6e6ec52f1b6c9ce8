#include "process/image_store.h"

#include <elf.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include <absl/hash/hash.h>

#include "base/file.h"
#include "base/text.h"
#include "process/loaded_file.h"

namespace hotline {
namespace {

// A generous bound on the time from taking a sample to naming it.
constexpr Duration max_sample_delay = std::chrono::minutes(1);

constexpr std::string_view keep_each_build = "Give each build a name of its own, and keep it.";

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

Duration duration_of(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

struct stat status_of(const UniqueFd& file) {
  struct stat status{};
  ::fstat(file.get(), &status);
  return status;
}

size_t version_of(const struct stat& status) {
  return absl::HashOf(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size);
}

// A time since which the file has not changed; zero if that is before any sample still to be named.
// It uses ctime, because `cp -p` and `tar` set mtime back.
Timestamp unchanged_since(const struct stat& status, const Host& host) {
  // File times come from a clock that lags by up to two ticks, and Lustre keeps whole seconds.
  timespec tick{};
  ::clock_getres(CLOCK_REALTIME_COARSE, &tick);
  const Duration lag =
      status.st_ctim.tv_nsec == 0 ? std::chrono::seconds(1) : 2 * duration_of(tick);

  const Duration age = host.wall_now().time_since_epoch() - duration_of(status.st_ctim) - lag;
  if (age > max_sample_delay) return {};
  return host.now() - std::max(age, Duration::zero());  // A file server's clock may be ahead.
}

Error overwritten_in_use(const std::string& path) {
  return failure("{} was overwritten while in use", path).with_fix(std::string(keep_each_build));
}

FileOpener opener_for(const Process& process) {
  return [files = process.files](const std::string& path) { return files->open(path); };
}

bool starts_like_elf(const UniqueFd& file) {
  std::array<std::byte, SELFMAG> magic{};
  return read_at(file.get(), FileOffset(0), magic) && text_of(magic) == ELFMAG;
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
    return by_name.error().with_fix("Make it readable.");
  }
  return failure("{} was deleted or replaced while in use", path)
      .with_fix("Restart the program, or keep the file in place while it runs.");
}

Result<ImageStore::DatedImage> ImageStore::image_from_memory(const Process& process,
                                                             const ProcDirectory& proc,
                                                             const Mapping& mapping,
                                                             const Error& file_error) {
  const auto loaded = LoadedFile::find(process.memory, mapping, proc.mappings_of_file(mapping));
  if (!loaded) return file_error;
  if (loaded->size() > copy_budget_ / 2) {
    return failure("{}, and copies from memory are at their limit of {} MiB", file_error.cause,
                   most_copied_bytes >> 20)
        .with_fix(file_error.fix);
  }
  auto copy = loaded->copy();
  if (!copy) return file_error;
  // Before now, another file with the same inode may have been mapped at this address.
  const Timestamp copied = process.host->now();

  const std::string path(path_of(mapping));
  const Key key(0, 0, absl::HashOf(copy->hash, path));
  if (!images_.contains(key)) {
    auto image = ElfImage::from_bytes(std::move(copy->file), path, opener_for(process));
    if (!image) return image.error().within(path);
    images_[key] = {.dated = {*image}, .copied_bytes = loaded->size()};
    copy_budget_ -= loaded->size();
    advice_.add({file_error.cause + ", so only its exported functions have names", file_error.fix});
  }
  images_[key].idle = false;
  return DatedImage{images_[key].dated.image, copied};
}

void ImageStore::note_if_rebuilt(uint64_t device, const std::string& path) {
  const bool had_another_build = std::ranges::any_of(images_, [&](const auto& each) {
    return std::get<0>(each.first) == device && each.second.path == path;
  });
  if (!had_another_build) return;
  advice_.add(
      {fmt::format("{} was rebuilt during the recording, so its code shows as offsets where "
                   "the build that ran is not certain",
                   path),
       std::string(keep_each_build)});
}

Result<ImageStore::DatedImage> ImageStore::image_for(const Process& process,
                                                     const ProcDirectory& proc,
                                                     const Mapping& mapping,
                                                     const std::string& path) {
  if (path == vdso_path) {
    if (!vdso_) vdso_ = ElfImage::from_bytes(process.host->vdso(), "vdso").value_or(nullptr);
    const bool is_32_bit = mapping.range.start.value() <= UINT32_MAX;
    return DatedImage{is_32_bit ? nullptr : vdso_};
  }
  if (is_anonymous_memory(path)) return DatedImage();

  const auto file = open_file(process, proc, mapping, path);
  const size_t version = file ? version_of(status_of(*file)) : 0;
  const Key key(mapping.device, mapping.inode, 0);
  const auto stored = images_.find(key);
  if (stored != images_.end()) {
    Entry& entry = stored->second;
    if (entry.dated.image->is_intact() && (!file || version == entry.version)) {
      entry.idle = false;
      return entry.dated;
    }
    advice_.add_all(entry.dated.image->advice());
  }
  if (!file && !path.starts_with("/memfd:")) {
    return image_from_memory(process, proc, mapping, file.error());
  }
  if (!file || !starts_like_elf(*file)) {
    if (stored != images_.end()) return overwritten_in_use(path);  // It is half written.
    return DatedImage();
  }

  auto image = ElfImage::open(*file, path, opener_for(process));
  if (!image) return image.error();
  const struct stat status = status_of(*file);
  if (version_of(status) != version) return overwritten_in_use(path);
  DatedImage dated{*image, unchanged_since(status, *process.host)};
  if (dated.valid_from != Timestamp()) note_if_rebuilt(mapping.device, path);
  images_[key] = {dated, version, path};
  return dated;
}

MappedCode ImageStore::code_of(const Process& process, const ProcDirectory& proc,
                               const Mapping& mapping) {
  CodeRegion region{.range = mapping.range,
                    .image_start = ImageAddress(mapping.offset.value()),
                    .path = std::string(path_of(mapping)),
                    .inode = mapping.inode};
  const auto found = image_for(process, proc, mapping, region.path);
  if (!found) {
    advice_.add({found.error().cause + ", so its code has no names", found.error().fix});
    region.origin = CodeRegion::Origin::File;
  } else if (found->image) {
    region.origin = CodeRegion::Origin::File;
    if (const auto start = found->image->address_of_mapping(mapping.offset, mapping.range.size())) {
      region.image = found->image;
      region.image_start = *start;
      return {std::move(region), found->valid_from};
    }
  } else if (is_anonymous_memory(region.path)) {
    region.path.clear();
  }
  return {std::move(region)};
}

void ImageStore::release_idle() {
  for (auto next = images_.begin(); next != images_.end();) {
    Entry& entry = next->second;
    const bool was_idle = std::exchange(entry.idle, entry.dated.image.use_count() == 1);
    if (was_idle && entry.idle) {
      advice_.add_all(entry.dated.image->advice());
      copy_budget_ += entry.copied_bytes;
      next = images_.erase(next);
    } else {
      ++next;
    }
  }
}

std::vector<Advice> ImageStore::advice() const {
  AdviceList all = advice_;
  for (const auto& [key, entry] : images_) all.add_all(entry.dated.image->advice());
  return all.points();
}

}  // namespace hotline
