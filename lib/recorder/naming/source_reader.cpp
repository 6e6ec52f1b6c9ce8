#include "recorder/naming/source_reader.h"

#include "base/text.h"

namespace hotline {
namespace {

constexpr uint32_t context_lines = 2;
constexpr size_t largest_source_file = size_t{4} << 20;
constexpr size_t longest_source_line = 400;

std::string read_source(const Process& process, const std::string& path) {
  std::string text = process.files->read_for(process.uid, path, largest_source_file).value_or("");
  if (text.find('\0') != std::string::npos) return {};
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return text;
}

}  // namespace

SourceExcerpt SourceReader::excerpt(const Process& process, const std::string& path,
                                    const Frame& frame) {
  if (frame.line == 0 || frame.hides_line || !path.starts_with('/')) return {};
  const File& file = files_.get({process.pid, path}, [&] {
    File read{read_source(process, path)};
    for (const auto& runtime : runtimes_) {
      if (read.text.empty()) read.text = runtime->source_in_memory(process, path);
    }
    read.hash = std::hash<std::string>()(read.text);
    return read;
  });
  if (file.text.empty()) return {};

  SourceExcerpt excerpt{.file_hash = file.hash,
                        .first_line = frame.line > context_lines ? frame.line - context_lines : 1};
  const uint64_t last = uint64_t{frame.line} + context_lines;
  std::string_view rest = file.text;
  for (uint32_t number = 1; number <= last && !rest.empty(); ++number) {
    std::string_view line = take_until(rest, '\n');
    consume_suffix(line, "\r");
    line = line.substr(0, longest_source_line);
    if (number == frame.function_line) excerpt.function_heading = line;
    if (number >= excerpt.first_line) excerpt.lines.append(line).push_back('\n');
  }
  return excerpt;
}

}  // namespace hotline
