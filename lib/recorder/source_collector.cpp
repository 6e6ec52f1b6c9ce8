#include "recorder/source_collector.h"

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

void SourceCollector::collect(const Process& process, const std::string& path, const Frame& frame,
                              bool is_new, Profile& profile) {
  if (frame.line == 0 || frame.hides_line || !path.starts_with('/')) return;
  ShownFile& shown = shown_files_[frame.file];
  const bool is_new_path = shown.paths.insert(path).second;
  if (!is_new && !is_new_path) return;
  std::string_view rest =
      files_.get({process.pid, path}, [&] { return read_source(process, path); });
  if (rest.empty()) return;
  if (is_new_path) shown.text_hashes.insert(std::hash<std::string_view>()(rest));
  if (shown.text_hashes.size() > 1) {
    profile.sources.erase(frame.file);
    return;
  }

  SourceText& kept = profile.sources[frame.file];
  const uint64_t last = uint64_t{frame.line} + context_lines;
  for (uint32_t number = 1; number <= last && !rest.empty(); ++number) {
    std::string_view line = take_until(rest, '\n');
    if (number + context_lines < frame.line && number != frame.function_line) continue;
    consume_suffix(line, "\r");
    kept.try_emplace(number, line.substr(0, longest_source_line));
  }
}

void SourceCollector::forget_files() {
  files_.clear();
  shown_files_.clear();
}

}  // namespace hotline
