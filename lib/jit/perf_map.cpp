#include "jit/perf_map.h"

#include "base/text.h"
#include "code/announced_image.h"

namespace hotline {

PerfMap::PerfMap(const Process& process)
    : file_(fmt::format("/tmp/perf-{}.map", process.own_pid)) {}

void PerfMap::poll(const Poll& poll) {
  if (!file_.is_open() && !poll.seeks_new_sources) return;
  file_.read_new(poll, [&](const GrowingFile::Chunk& chunk) {
    if (chunk.starts_file) parser_ = {};
    parser_.feed(text_of(chunk.bytes), [&](const PerfMapParser::Entry& entry) {
      auto image = std::make_shared<AnnouncedImage>(std::string(entry.name), entry.range,
                                                    std::string(module));
      poll.announce(jit_region(std::move(image), entry.range, CodeRegion::Detail::Name),
                    chunk.written);
    });
  });
}

std::vector<Advice> PerfMap::advice() const {
  std::vector<Advice> result = file_.advice();
  if (parser_.bad_lines() == 0) return result;
  result.push_back(
      {.problem =
           fmt::format("skipped {} of the lines of {} (the first is line {})",
                       with_commas(parser_.bad_lines()), file_.path(), parser_.first_bad_line()),
       .fix = fmt::format("A line is a start and a size in hex, then a name, in at most {} KiB.",
                          PerfMapParser::max_line_length >> 10)});
  return result;
}

}  // namespace hotline
