#include "report/source/source_lines.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

SourceText read_source_file(const std::string& path) {
  constexpr size_t largest = size_t{16} << 20;
  // A profile can name any path, and a pipe or a device must not even be opened.
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
    return {};
  }
  const auto content = read_file(path, largest);
  return content ? numbered_lines(*content) : SourceText();
}

std::string displayable(std::string_view line) {
  constexpr size_t longest = 240;
  constexpr size_t tab_width = 8;
  line = line.substr(0, line.find_last_not_of(" \t\r\f") + 1);
  std::string text;
  for (const char c : line.substr(0, longest)) {
    text.append(c == '\t' ? tab_width - text.size() % tab_width : 1, c == '\t' ? ' ' : c);
  }
  return printable(text) + (line.size() > longest ? "..." : "");
}

}  // namespace

SourceText numbered_lines(std::string_view content) {
  constexpr uint32_t most_lines = 1'000'000;  // Each takes some 80 bytes, even if it is empty.
  consume_prefix(content, "\xef\xbb\xbf");
  SourceText text;
  for (uint32_t number = 1; number <= most_lines && !content.empty(); ++number) {
    std::string_view line = take_until(content, '\n');
    consume_suffix(line, "\r");
    text.emplace_hint(text.end(), number, line);
  }
  return text;
}

std::optional<std::string> SourceLines::line(const std::string& file, uint32_t number) {
  const SourceText& text = text_of_file(file);
  const auto found = text.find(number);
  if (found == text.end()) return std::nullopt;
  return displayable(found->second);
}

std::string SourceLines::quote(const Frame& frame, const TextStyle& style) {
  const auto code = frame.mine && frame.shows_line() ? line(frame.file, frame.line) : std::nullopt;
  if (!code || code->empty()) return style.frame(frame);
  return fmt::format("{}   {}", style.frame(frame), trim(*code));
}

const SourceText& SourceLines::text_of_file(const std::string& file) {
  if (const auto recorded = profile_.sources.find(file); recorded != profile_.sources.end()) {
    return recorded->second;
  }
  if (file != disk_file_) {
    disk_file_ = file;
    disk_text_ = read_source_file(file);
  }
  return disk_text_;
}

}  // namespace hotline
