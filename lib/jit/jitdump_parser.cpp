#include "jit/jitdump_parser.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace hotline {
namespace {

// The layouts are those of the Linux kernel's tools/perf/Documentation/jitdump-specification.txt.
struct DumpHeader {
  uint32_t magic;
  uint32_t version;
  uint32_t size;
  uint32_t machine;
  uint32_t padding;
  uint32_t pid;
  uint64_t time;
  uint64_t flags;
};

enum class RecordId : uint32_t { Load = 0, Move = 1, Lines = 2, Unwind = 4 };

struct RecordHeader {
  RecordId id;
  uint32_t size;
  uint64_t time;
};

struct LoadFields {
  uint32_t pid;
  uint32_t tid;
  uint64_t virtual_address;
  ImageAddress address;
  uint64_t size;
  uint64_t index;
};

struct MoveFields {
  uint32_t pid;
  uint32_t tid;
  uint64_t virtual_address;
  Address from;
  Address to;
  uint64_t size;
  uint64_t index;
};

struct LineFields {
  ImageAddress address;
  uint32_t line;
  uint32_t discriminator;
};

struct UnwindFields {
  uint64_t size;
  uint64_t header_size;
  uint64_t mapped_size;
};

static_assert(sizeof(DumpHeader) == 40 && sizeof(RecordHeader) == 16 && sizeof(LoadFields) == 40 &&
              sizeof(MoveFields) == 48 && sizeof(LineFields) == 16 && sizeof(UnwindFields) == 24);

constexpr uint32_t dump_magic = 0x4A695444;
constexpr uint64_t flag_counts_cycles = 1;

// perf makes an ELF file of each function. LLVM and V8 add the size of that file's header to the
// address of each line, and .eh_frame is written to follow the code there.
constexpr uint64_t line_address_excess = 0x40;
constexpr uint64_t eh_frame_alignment = 8;

// In place of a file name, this means the same file as in the entry before.
constexpr std::string_view same_file = "\xFF";

// Leaves out a table that does not fit its function: node writes some with garbled file names.
void read_lines(Bytes record, ImageRange range, AnnouncedImage::Details& details) {
  ByteReader body(record);
  body.skip(sizeof(ImageAddress));
  std::vector<AnnouncedImage::Line> lines;
  std::vector<std::string> files;
  StringMap<uint32_t> file_numbers;
  for (auto count = body.read<uint64_t>(); count > 0; --count) {
    const auto fields = body.read<LineFields>();
    const std::string_view file = body.read_string();
    const bool fits =
        fields.address >= range.start && fields.address <= range.end + line_address_excess;
    if (!body.ok() || !fits) return;
    if (file == same_file && !lines.empty()) {
      lines.push_back({fields.address, fields.line, lines.back().file});
      continue;
    }
    const auto [number, is_new] = file_numbers.emplace(file, files.size());
    if (is_new) files.emplace_back(file);
    lines.push_back({fields.address, fields.line, number->second});
  }
  if (!std::ranges::all_of(files, [](const auto& file) { return printable(file) == file; })) return;

  const auto has_excess = [&](const auto& line) {
    return line.start - range.start >= line_address_excess;
  };
  if (std::ranges::all_of(lines, has_excess)) {
    for (auto& line : lines) line.start = line.start - line_address_excess;
  }
  details.lines = std::move(lines);
  details.files = std::move(files);
}

void read_eh_frame(Bytes record, ImageRange range, AnnouncedImage::Details& details) {
  ByteReader body(record);
  const auto fields = body.read<UnwindFields>();
  const Bytes data = body.take(fields.size);
  // The data must open with a CIE, whose id is 0. LLVM puts .eh_frame_hdr first, and then its
  // pointers are relative to an address that the record does not give.
  if (fields.header_size >= data.size() || load<uint32_t>(data, sizeof(uint32_t)) != 0U) return;
  const Bytes eh_frame = data.first(data.size() - fields.header_size);
  details.eh_frame.assign(eh_frame.begin(), eh_frame.end());
  details.eh_frame_address = range.start + (range.size() + eh_frame_alignment - 1) /
                                               eh_frame_alignment * eh_frame_alignment;
}

std::optional<JitdumpParser::Move> read_move(Bytes body) {
  const auto fields = load<MoveFields>(body);
  if (!fields || fields->to + fields->size < fields->to) return std::nullopt;
  return JitdumpParser::Move{fields->from, {fields->to, fields->to + fields->size}};
}

}  // namespace

void JitdumpParser::feed(Bytes bytes, const Visitor& visit) {
  if (error_) return;
  unfinished_.insert(unfinished_.end(), bytes.begin(), bytes.end());
  Bytes rest = unfinished_;
  while (true) {
    const Result<size_t> taken = has_header_ ? take_record(rest, visit) : take_header(rest);
    if (!taken) error_ = taken.error();
    if (!taken || *taken == 0) break;
    rest = rest.subspan(*taken);
  }
  unfinished_.erase(unfinished_.begin(), unfinished_.end() - std::ssize(rest));
}

Result<size_t> JitdumpParser::take_header(Bytes bytes) {
  const auto header = load<DumpHeader>(bytes);
  if (!header) return 0;
  if (header->magic != dump_magic) return failure("it does not start like a jitdump file");
  if (header->size < sizeof(DumpHeader) || header->size > max_record_size) {
    return failure("its header claims {} bytes", with_commas(header->size));
  }
  if (bytes.size() < header->size) return 0;
  has_header_ = true;
  counts_cycles_ = (header->flags & flag_counts_cycles) != 0;
  return header->size;
}

Result<size_t> JitdumpParser::take_record(Bytes bytes, const Visitor& visit) {
  const auto header = load<RecordHeader>(bytes);
  if (!header) return 0;
  if (header->size < sizeof(RecordHeader) || header->size > max_record_size) {
    return failure("a record claims {} bytes, where {} bytes to {} MiB are allowed",
                   with_commas(header->size), sizeof(RecordHeader), max_record_size >> 20);
  }
  if (bytes.size() < header->size) return 0;

  std::optional<Timestamp> time;
  if (!counts_cycles_ && std::in_range<Duration::rep>(header->time)) {
    time = Timestamp(Duration(header->time));
  }
  const auto pass_on = [&](auto what) {
    if (what) return visit({time, *std::move(what)});
    ++bad_records_;
  };
  const Bytes body = bytes.first(header->size).subspan(sizeof(RecordHeader));
  if (header->id == RecordId::Load) pass_on(read_load(ByteReader(body)));
  if (header->id == RecordId::Move) pass_on(read_move(body));
  if (header->id == RecordId::Lines) keep_lines(body);
  if (header->id == RecordId::Unwind) unwind_.assign(body.begin(), body.end());
  return header->size;
}

std::optional<JitdumpParser::Load> JitdumpParser::read_load(ByteReader body) {
  const std::vector<std::byte> unwind = std::exchange(unwind_, {});
  const auto fields = body.read<LoadFields>();
  const std::string_view name = body.read_string();
  const Bytes code = body.take(fields.size);
  const ImageRange range{fields.address, fields.address + fields.size};
  if (!body.ok() || range.end < range.start) return std::nullopt;

  Load result{std::string(name), range, {.code = {code.begin(), code.end()}}};
  if (const auto lines = lines_.extract(range.start)) {
    lines_size_ -= lines.mapped().size();
    read_lines(lines.mapped(), range, result.details);
  }
  read_eh_frame(unwind, range, result.details);
  return result;
}

void JitdumpParser::keep_lines(Bytes body) {
  const auto address = load<ImageAddress>(body);
  if (!address) {
    ++bad_records_;
    return;
  }
  // So much accumulates only if the load records that these lines belong to never arrive.
  if (lines_size_ > max_record_size) {
    lines_.clear();
    lines_size_ = 0;
  }
  lines_size_ += body.size();
  lines_[*address].assign(body.begin(), body.end());
}

}  // namespace hotline
