#include "profile/formats/reader.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include <protozero/pbf_reader.hpp>

#include "profile/formats/folded/folded_reader.h"
#include "profile/formats/gzip.h"
#include "profile/formats/limits.h"
#include "profile/formats/pprof/pprof_reader.h"
#include "profile/formats/text_encoding.h"

namespace hotline {
namespace {

struct OtherFormat {
  std::string_view magic;
  std::string_view name;
  std::string_view fix;
};

constexpr std::string_view give_a_profile =
    "Give a .pb.gz or .folded file. `hotline record` takes -o more than once, so it can write one "
    "too.";
constexpr std::string_view unpack_it = "Unpack it first: of compressed files only gzip is read.";

// What people mistake for a profile.
constexpr auto other_formats = std::to_array<OtherFormat>({
    {"PERFILE2", "a perf.data file", "Fold it: perf script -i FILE | stackcollapse-perf.pl"},
    {"<?xml", "an SVG or XML file", give_a_profile},
    {"<svg", "an SVG file", give_a_profile},
    {"<!DOCTYPE", "an HTML file", give_a_profile},
    {"{\"", "a JSON file", give_a_profile},
    {"\177ELF", "a program", "To profile it: hotline record -- PROGRAM"},
    {"\x28\xb5\x2f\xfd", "a zstd file", unpack_it},
    {"\3757zXZ", "an xz file", unpack_it},
    {"BZh91AY", "a bzip2 file", unpack_it},
    {"PK\3\4", "a zip archive", unpack_it},
});

// Whether a file that starts with these bytes is pprof, whole or damaged, rather than text.
bool looks_like_pprof(std::string_view head) {
  // Text can pass for a field or two by chance, but never holds bytes as low as pprof's ids.
  if (std::ranges::none_of(head, [](char c) { return c > 0 && c < '\t'; })) return false;
  int fields = 0;
  try {
    constexpr int enough = 3;
    protozero::pbf_reader reader(head.data(), head.size());
    for (; fields < enough && reader.next(); ++fields) {
      const bool holds_bytes = reader.tag() <= 6 || reader.tag() == 11;
      if (reader.tag() > 15 ||
          (holds_bytes && reader.wire_type() != protozero::pbf_wire_type::length_delimited)) {
        return false;
      }
      reader.skip();
    }
    return true;
  } catch (const protozero::end_of_buffer_exception&) {
    return fields > 0 && !head.ends_with('\n');
  } catch (const protozero::exception&) {
    return false;
  }
}

// A source that yields `head`, a chunk that was already taken from `rest`, and then the rest.
ChunkSource starting_with(std::string_view head, const ChunkSource& rest) {
  return [head, &rest]() mutable -> Result<std::string_view> {
    if (head.empty()) return rest();
    return std::exchange(head, {});
  };
}

Result<LoadedProfile> read_pprof_chunks(const ChunkSource& source, const ReadOptions& options) {
  std::string bytes;
  while (true) {
    const auto chunk = source();
    if (!chunk) return chunk.error();
    if (chunk->empty()) break;
    if (bytes.size() + chunk->size() > profile_limits::pprof_bytes) {
      return failure("the pprof data is over the limit of {} MiB",
                     profile_limits::pprof_bytes >> 20);
    }
    bytes += *chunk;
  }
  auto profile = parse_pprof(bytes, options.with_timeline, options.most_intervals);
  if (!profile) return profile.error();
  return LoadedProfile{.profile = std::move(*profile)};
}

// `source` must fill its first chunk, which decides the format.
Result<LoadedProfile> read_any_format(const ChunkSource& source, const ReadOptions& options,
                                      bool is_inflated = false) {
  const auto head = source();
  if (!head) return head.error();
  if (head->empty()) return LoadedProfile{};
  const ChunkSource whole = starting_with(*head, source);

  if (is_gzip(*head)) {
    if (is_inflated) return failure("it is gzipped twice").with_fix("Run gunzip on it once.");
    return read_any_format(gunzip(whole), options, true);
  }
  for (const auto& [magic, name, fix] : other_formats) {
    if (!head->starts_with(magic)) continue;
    // The first frame of folded text could start with the same bytes, so try that before refusing.
    const ReadOptions strictly{.keep_order = options.keep_order, .refuse_bad_lines = true};
    if (auto stacks = read_folded(whole, strictly, is_inflated)) return stacks;
    return failure("this is {}, not a profile", name).with_fix(std::string(fix));
  }
  if (looks_like_pprof(*head)) return read_pprof_chunks(whole, options);
  return read_folded(options.is_latin1 ? from_latin1(whole) : as_utf8(*head, whole), options,
                     is_inflated);
}

}  // namespace

Result<LoadedProfile> read_profile(int fd, const ReadOptions& options) {
  std::string buffer(chunk_bytes, '\0');
  bool ended = false;  // A terminal would wait for more after its end of file.
  const auto fill_buffer = [&]() -> Result<std::string_view> {
    size_t filled = 0;
    while (filled < buffer.size() && !ended) {
      const ssize_t count = ::read(fd, buffer.data() + filled, buffer.size() - filled);
      if (count < 0 && errno != EINTR) return system_failure("cannot read");
      if (count > 0) filled += count;
      ended = count == 0;
    }
    return std::string_view(buffer).substr(0, filled);
  };
  return read_any_format(fill_buffer, options);
}

Result<LoadedProfile> parse_profile(std::string_view bytes, const ReadOptions& options) {
  const auto take_chunk = [&bytes]() -> Result<std::string_view> {
    const std::string_view chunk = bytes.substr(0, chunk_bytes);
    bytes.remove_prefix(chunk.size());
    return chunk;
  };
  return read_any_format(take_chunk, options);
}

}  // namespace hotline
