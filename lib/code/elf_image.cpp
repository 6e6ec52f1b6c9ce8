#include "code/elf_image.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "code/cfi/frame_table.h"
#include "code/dwarf/debug_file.h"
#include "code/dwarf/debug_info.h"
#include "code/elf/elf_file.h"
#include "code/outlined_regions.h"
#include "code/symbols/function_index.h"

namespace hotline {
namespace {

// Start-up code makes its last call within this distance of the entry point.
constexpr uint64_t longest_entry_code = 128;

// The kernel maps 64 KiB or more around each page that we touch. Left alone, the scattered reads of
// DWARF would make all of it resident, which is 60 MB for Julia's sys.so.
constexpr uint64_t lookups_between_evictions = 256;

bool has_own_name(const SourceLocation& location) {
  return !is_outlined(location) && !(location.name.empty() && location.linkage_name.empty());
}

// Builds each index when it is first needed. Most libraries of a process never need one.
class LazyElfImage final : public ElfImage {
 public:
  LazyElfImage(ElfFile file, std::string module, std::string path, FileOpener open)
      : ElfImage(std::move(module)),
        file_(std::move(file)),
        path_(std::move(path)),
        open_(std::move(open)),
        frames_(FrameTable::of(file_)) {}

  std::optional<Function> function_at(ImageAddress address) override {
    if (!is_intact()) return std::nullopt;
    if (!functions_) functions_.emplace(file_, file_with_function_symbols(), frames_);
    auto function = functions_->at(address);
    if (!function) return std::nullopt;
    // The name is copied before the last check, as the file may be overwritten at any moment.
    function->symbol = *names_.emplace(outlined_.symbol_for(*function)).first;
    return is_intact() ? function : std::nullopt;
  }

  std::vector<SourceLocation> locations_at(ImageAddress address) override {
    if (!is_intact()) return {};
    if (!std::exchange(sought_debug_info_, true)) open_debug_info();
    if (!debug_info_) return {};
    if (lookups_++ % lookups_between_evictions == 0) evict_files();
    std::vector<SourceLocation> locations = debug_info_->locations_at(address);
    merge_outlined_levels(locations);
    if (!locations.empty() && !has_own_name(locations[0])) {
      const auto function = function_at(address);
      if (!function || function->symbol.empty()) return {};
      locations[0].name = locations[0].linkage_name = function->symbol;
    }
    if (!is_intact()) return {};
    return locations;
  }

  std::optional<UnwindRule> unwind_rule_at(ImageAddress address) override {
    if (!is_intact()) return std::nullopt;
    if (auto rule = frames_.rule_at(address)) return rule;
    if (is_entry_code(address)) return UnwindRule{.kind = UnwindRule::Kind::Outermost};
    return std::nullopt;
  }

  Bytes code_in(ImageRange range) override {
    return is_intact() ? slice(file_.bytes_from(range.start), 0, range.size()) : Bytes();
  }

  std::vector<Advice> advice() const override {
    std::vector<Advice> all = advice_;
    if (file_.is_damaged()) {
      all.push_back({fmt::format("{} is cut short or damaged, so names may be missing", path_),
                     "Rebuild or reinstall it."});
    }
    if (debug_info_ && debug_info_->has_refused_lines()) {
      all.push_back({fmt::format(
          "some lines of {} are missing: its line tables are over the limit "
          "of {} MiB each, or of {} rows in use",
          path_, LineBudget::largest_table >> 20, with_commas(LineBudget::most_rows))});
    }
    if (debug_info_ && debug_info_->split_units().advice()) {
      all.push_back(*debug_info_->split_units().advice());
    }
    return all;
  }

  std::optional<ImageAddress> address_of_mapping(FileOffset offset, uint64_t size) override {
    return address_of_mapping_in(file_.segments(), offset, size);
  }

  std::vector<ImageRange> code_ranges() override {
    std::vector<ImageRange> ranges;
    for (const Section& section : file_.sections()) {
      if (!section.is_code() || section.header.sh_addr == 0 || section.range().empty()) continue;
      ranges.push_back(section.range());
    }
    return ranges;
  }

  std::optional<Symbol> find_symbol(std::string_view name) override {
    return search_files([&](const ElfFile& file) { return find_symbol_in(file, name); });
  }

  std::optional<Symbol> find_variable(std::string_view name, uint64_t size) override {
    return search_files([&](const ElfFile& file) { return find_variable_in(file, name, size); });
  }

  bool is_intact() override {
    if (changed_) return false;
    changed_ = file_.has_changed() || (debug_file_ && debug_file_->elf.has_changed());
    if (changed_) {
      advice_.push_back(
          {fmt::format("{} was overwritten while in use, so names are missing", path_),
           "Replace a binary with mv or install, which leave the old one intact."});
    }
    return !changed_;
  }

 private:
  std::optional<Symbol> search_files(const auto& search) {
    if (!is_intact()) return std::nullopt;
    if (auto symbol = search(file_)) return symbol;
    const ElfFile& full = file_with_all_symbols();
    return &full != &file_ ? search(full) : std::nullopt;
  }

  // The dynamic linker's _start has no CFI, nor has musl's. A plain library's entry point is a
  // linker's default and means nothing.
  bool is_entry_code(ImageAddress address) {
    const ImageAddress entry(file_.header().e_entry);
    if (!entry || address - entry >= longest_entry_code) return false;
    const auto previous = frames_.extent_at_or_before(address);
    if (previous && previous->end > entry) return false;
    return file_.header().e_type == ET_EXEC || !file_.section_named(".interp").bytes.empty() ||
           find_symbol_in(file_, "_rtld_global");
  }

  void evict_files() const {
    file_.evict(file_.bytes());
    if (debug_file_) debug_file_->elf.evict(debug_file_->elf.bytes());
  }

  const DebugFile* debug_file() {
    if (!std::exchange(sought_debug_file_, true)) {
      debug_file_ = find_debug_file(file_, path_, open_, advice_);
    }
    return debug_file_ ? &*debug_file_ : nullptr;
  }

  const ElfFile& file_with_all_symbols() {
    const bool is_stripped = file_.section_of_type(SHT_SYMTAB).bytes.empty();
    const DebugFile* debug = is_stripped ? debug_file() : nullptr;
    return debug != nullptr ? debug->elf : file_;
  }

  const ElfFile& file_with_function_symbols() {
    const ElfFile& full = file_with_all_symbols();
    if (!full.section_of_type(SHT_SYMTAB).bytes.empty()) return full;
    mini_debug_info_ = read_mini_debug_info(file_, path_, advice_);
    return mini_debug_info_ ? *mini_debug_info_ : full;
  }

  void open_debug_info() {
    const DebugFile* debug = DwarfSections::are_in(file_) ? nullptr : debug_file();
    const ElfFile& file = debug != nullptr ? debug->elf : file_;
    const std::string& path = debug != nullptr ? debug->path : path_;
    if (!DwarfSections::are_in(file)) return;
    auto dwarf = open_dwarf(file, path);
    if (!dwarf) return;
    supplement_ = find_supplement(file, path, open_);
    debug_info_.emplace(std::move(dwarf),
                        supplement_ ? open_dwarf(supplement_->elf, supplement_->path) : nullptr,
                        SplitUnits(path_, open_));
  }

  std::unique_ptr<DwarfHandle> open_dwarf(const ElfFile& file, const std::string& path) {
    auto dwarf = DwarfHandle::open(file);
    if (dwarf) return std::move(*dwarf);
    advice_.push_back(
        {fmt::format("no lines for {}: {}", path, dwarf.error().cause), dwarf.error().fix});
    return nullptr;
  }

  ElfFile file_;
  std::string path_;
  FileOpener open_;
  std::optional<DebugFile> debug_file_;
  std::optional<DebugFile> supplement_;
  std::optional<ElfFile> mini_debug_info_;

  FrameTable frames_;
  std::optional<FunctionIndex> functions_;
  std::optional<DebugInfo> debug_info_;
  OutlinedRegions outlined_{*this};
  std::unordered_set<std::string> names_;  // At most one for each function.

  std::vector<Advice> advice_;
  uint64_t lookups_ = 0;
  bool sought_debug_file_ = false;
  bool sought_debug_info_ = false;
  bool changed_ = false;
};

}  // namespace

Result<std::shared_ptr<ElfImage>> ElfImage::open(const UniqueFd& file, const std::string& path,
                                                 FileOpener open_debug_file) {
  auto elf = ElfFile::map(file.get());
  if (!elf) return elf.error().within(path);
  return std::shared_ptr<ElfImage>(std::make_shared<LazyElfImage>(
      std::move(*elf), std::string(file_name_of(path)), path, std::move(open_debug_file)));
}

Result<std::shared_ptr<ElfImage>> ElfImage::from_bytes(std::vector<std::byte> bytes,
                                                       const std::string& path,
                                                       FileOpener open_debug_file) {
  auto elf = ElfFile::adopt(std::move(bytes));
  if (!elf) return elf.error();
  return std::shared_ptr<ElfImage>(std::make_shared<LazyElfImage>(
      std::move(*elf), std::string(file_name_of(path)), path, std::move(open_debug_file)));
}

}  // namespace hotline
