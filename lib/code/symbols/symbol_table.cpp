#include "code/symbols/symbol_table.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <string>
#include <tuple>

namespace hotline {
namespace {

// How far back to look for a function that encloses later labels, and how many aliases to weigh.
constexpr ptrdiff_t symbols_to_weigh = 64;

bool is_code_symbol(const ElfFile& file, const Elf64_Sym& symbol) {
  const unsigned type = ELF64_ST_TYPE(symbol.st_info);
  if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) return false;
  const Section& home = file.section(symbol.st_shndx);
  return symbol.st_name != 0 && home.is_code() && home.range().contains(file.address_of(symbol));
}

// On Arm, "$x" and "$d" mark where code and data begin.
bool is_mapping_symbol(const Section& names, const Elf64_Sym& symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_NOTYPE &&
         names.string_at(symbol.st_name).starts_with('$');
}

// Ranks aliases, lowest first: `malloc` before `__libc_malloc`, and `free` before `cfree`.
auto alias_rank(std::string_view name, const Elf64_Sym& symbol) {
  return std::tuple(name.find_first_not_of('_'), ELF64_ST_BIND(symbol.st_info) == STB_LOCAL,
                    name.size(), name);
}

// Where `name` may start in a string table. Linkers let a name share the end of a longer one.
std::vector<uint32_t> offsets_of(std::string_view name, Bytes strings) {
  const std::string wanted(name);
  std::vector<uint32_t> offsets;
  for (size_t from = 0; from < strings.size(); ++from) {
    const void* hit =
        ::memmem(&strings[from], strings.size() - from, wanted.c_str(), wanted.size() + 1);
    if (hit == nullptr) break;
    from = static_cast<const std::byte*>(hit) - strings.data();
    offsets.push_back(static_cast<uint32_t>(from));
  }
  return offsets;
}

std::optional<Elf64_Sym> first_defined(const Section& symbols, const auto& is_wanted) {
  for (size_t i = 0; i < symbols.count<Elf64_Sym>(); ++i) {
    const auto symbol = symbols.entry<Elf64_Sym>(i);
    if (symbol.st_shndx != SHN_UNDEF && is_wanted(symbol)) return symbol;
  }
  return std::nullopt;
}

// `search` takes a symbol table and its names.
std::optional<Symbol> search_tables(const ElfFile& file, const auto& search) {
  for (const uint32_t type : {SHT_DYNSYM, SHT_SYMTAB}) {
    const Section& symbols = file.section_of_type(type);
    const Section& names = file.section(symbols.header.sh_link);
    const std::optional<Elf64_Sym> found = search(symbols, names);
    file.evict(symbols.bytes);
    file.evict(names.bytes);
    if (!found) continue;
    const ImageAddress start = file.address_of(*found);
    return Symbol{names.string_at(found->st_name), {start, start + found->st_size}};
  }
  return std::nullopt;
}

bool stays_writable(const Section& section) {
  return (section.header.sh_flags & SHF_WRITE) != 0 && section.name != ".data.rel.ro";
}

}  // namespace

SymbolTable::SymbolTable(const ElfFile& file, const ElfFile& full) : file_(&file) {
  add(0, file, SHT_DYNSYM);
  add(1, full, SHT_SYMTAB);
  std::ranges::sort(entries_, [](const Entry& a, const Entry& b) {
    return a.start != b.start ? a.start < b.start : a.size > b.size;
  });
  entries_.shrink_to_fit();
}

void SymbolTable::add(uint32_t table, const ElfFile& file, uint32_t type) {
  const Section& symbols = file.section_of_type(type);
  const Section& names = file.section(symbols.header.sh_link);
  tables_[table] = {&symbols, &names};
  const size_t count = std::min<size_t>(symbols.count<Elf64_Sym>(), INT32_MAX);
  for (uint32_t i = 0; i < count; ++i) {
    const auto symbol = symbols.entry<Elf64_Sym>(i);
    if (!is_code_symbol(file, symbol) || symbol.st_size > UINT32_MAX) continue;
    if (is_mapping_symbol(names, symbol)) continue;
    entries_.push_back(
        {file.address_of(symbol), static_cast<uint32_t>(symbol.st_size), table & 1, i & INT32_MAX});
  }
  file.evict(symbols.bytes);
}

SymbolTable::Iterator SymbolTable::first_after(ImageAddress address) const {
  return std::ranges::upper_bound(entries_, address, {}, &Entry::start);
}

std::optional<Symbol> SymbolTable::covering(ImageAddress address) const {
  auto entry = first_after(address);
  const auto earliest = entry - std::min(symbols_to_weigh, entry - entries_.begin());
  while (entry != earliest) {
    --entry;
    const ImageRange range{entry->start, entry->start + entry->size};
    if (range.contains(address)) return Symbol{best_alias(entry), range};
  }
  return std::nullopt;
}

std::optional<Symbol> SymbolTable::label_before(ImageAddress address) const {
  const auto next = first_after(address);
  if (next == entries_.begin()) return std::nullopt;
  const ImageAddress start = std::prev(next)->start;
  if (covering(start)) return std::nullopt;
  ImageRange range{start, file_->code_section_at(start).range().end};
  if (next != entries_.end()) range.end = std::min(range.end, next->start);
  if (!range.contains(address)) return std::nullopt;
  return Symbol{best_alias(std::prev(next)), range};
}

// Aliases have the same start and size, so they are neighbours.
std::string_view SymbolTable::best_alias(Iterator last) const {
  std::optional<decltype(alias_rank({}, {}))> best;
  for (ptrdiff_t back = 0; back < symbols_to_weigh && back <= last - entries_.begin(); ++back) {
    const Entry& entry = *(last - back);
    if (entry.start != last->start || entry.size != last->size) break;
    const Table& table = tables_[entry.table];
    const auto symbol = table.symbols->entry<Elf64_Sym>(entry.index);
    const std::string_view versioned = table.names->string_at(symbol.st_name);
    const auto rank = alias_rank(versioned.substr(0, versioned.find('@')), symbol);
    if (!best || rank < *best) best = rank;
  }
  return std::get<std::string_view>(*best);
}

std::optional<Symbol> find_symbol_in(const ElfFile& file, std::string_view name) {
  if (name.empty()) return std::nullopt;
  return search_tables(file, [&](const Section& symbols, const Section& names) {
    const std::vector<uint32_t> offsets = offsets_of(name, names.bytes);
    const auto has_name = [&](const Elf64_Sym& symbol) {
      return ELF64_ST_TYPE(symbol.st_info) != STT_FILE &&
             std::ranges::binary_search(offsets, symbol.st_name);
    };
    return offsets.empty() ? std::nullopt : first_defined(symbols, has_name);
  });
}

std::optional<Symbol> find_variable_in(const ElfFile& file, std::string_view name, uint64_t size) {
  return search_tables(file, [&](const Section& symbols, const Section& names) {
    return first_defined(symbols, [&](const Elf64_Sym& symbol) {
      return symbol.st_size == size && stays_writable(file.section(symbol.st_shndx)) &&
             names.string_at(symbol.st_name) == name;
    });
  });
}

}  // namespace hotline
