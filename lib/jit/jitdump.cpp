#include "jit/jitdump.h"

#include <utility>

#include "base/text.h"

namespace hotline {

bool Jitdump::is_marker(const CodeRegion& mapping) {
  std::string_view name = file_name_of(mapping.path);
  return !mapping.image && consume_prefix(name, "jit-") && consume_suffix(name, ".dump") &&
         !name.empty() && is_digit(name.front());
}

void Jitdump::poll(const Poll& poll) {
  file_.read_new(poll, [&](const GrowingFile::Chunk& chunk) {
    if (chunk.starts_file) parser_ = {};
    parser_.feed(chunk.bytes, [&](JitdumpParser::Record record) {
      // A timestamp in the future must come from another clock than ours, so ignore it.
      const Timestamp time =
          record.time && *record.time <= poll.process.host->now() ? *record.time : chunk.written;
      if (auto* load = std::get_if<JitdumpParser::Load>(&record.what)) {
        auto image = std::make_shared<AnnouncedImage>(
            std::move(load->name), load->range, std::string(module), std::move(load->details));
        announce(jit_region(std::move(image), load->range, CodeRegion::Detail::Record), time, poll);
      } else {
        move(std::get<JitdumpParser::Move>(record.what), time, poll);
      }
    });
  });
}

void Jitdump::announce(const CodeRegion& region, Timestamp time, const Poll& poll) {
  functions_.get(region.range.start, [] { return LoadedFunction{}; }) = {
      region.image, {region.image_start, region.to_image(region.range.end)}};
  poll.announce(region, time);
}

void Jitdump::move(const JitdumpParser::Move& move, Timestamp time, const Poll& poll) {
  const LoadedFunction old =
      std::exchange(functions_.get(move.from, [] { return LoadedFunction{}; }), {});
  CodeRegion region = jit_region(old.image.lock(), old.range, CodeRegion::Detail::Record);
  if (!region.image) return;
  region.range = {move.from, move.from + old.range.size()};
  poll.withdraw(region, time);
  region.range = move.to;
  announce(region, time, poll);
}

std::vector<Advice> Jitdump::advice() const {
  std::vector<Advice> result = file_.advice();
  if (parser_.bad_records() > 0) {
    result.push_back({.problem = fmt::format("skipped {} of the records of {} as damaged",
                                             with_commas(parser_.bad_records()), file_.path()),
                      .fix = "Their code has no names; the rest is not affected."});
  }
  if (const auto& error = parser_.error()) {
    result.push_back({.problem = fmt::format("stopped reading {}: {}", file_.path(), error->cause),
                      .fix = "Later code has no names. Check that the disk is not full, and that "
                             "only one process writes the file."});
  }
  return result;
}

}  // namespace hotline
