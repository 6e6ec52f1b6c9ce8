#include "flamegraph/page_data.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <span>
#include <vector>

#include <fmt/core.h>

#include "base/text.h"
#include "flamegraph/markup.h"

namespace hotline {
namespace {

// libxml2, and so xmllint and librsvg, refuses a text node of over 10 MB.
constexpr size_t chunk_size = 1 << 20;
// How many lines a tooltip shows on either side of a frame's own.
constexpr uint32_t context_lines = 2;
// Source lines are cut to this length, as a tooltip has no room for more.
constexpr size_t max_source_bytes = 200;

// ",123", in a buffer of fixed size, which is much faster to copy than a string.
struct LabelNumber {
  std::array<char, 15> text{','};
  uint8_t size = 0;
};

std::vector<LabelNumber> label_numbers(size_t count) {
  std::vector<LabelNumber> numbers(count);
  for (size_t i = 0; i < count; ++i) {
    auto& [text, size] = numbers[i];
    size = static_cast<uint8_t>(std::to_chars(&text[1], text.end(), i).ptr - text.begin());
  }
  return numbers;
}

template <class Items, class ToJson>
std::string json_array(const Items& items, ToJson to_json) {
  std::string json = "[";
  for (const auto& item : items) {
    if (json.size() > 1) json += ',';
    json += to_json(item);
  }
  return json + ']';
}

// Writes a long JSON array as several elements of one class.
template <class Item, class Append>
void append_chunks(std::string& svg, std::string_view name, std::span<const Item> items,
                   Append append_item) {
  for (auto item = items.begin(); item != items.end();) {
    svg += fmt::format(R"(<metadata class="{}">[)", name);
    const size_t limit = svg.size() + chunk_size;
    for (; item != items.end() && svg.size() < limit; ++item) {
      append_item(*item);
      svg += ',';
    }
    svg.back() = ']';
    svg += "</metadata>\n";
  }
}

std::string paint_json(Colour colour) {
  return fmt::format(R"(["{}","{}"])", colour.hex(), colour.ink().hex());
}

std::string swatch_json(const Swatch& swatch) {
  return fmt::format("[{},{}]", json_string(swatch.label), paint_json(swatch.colour));
}

std::string settings_json(const Graph& graph, const Header& header,
                          const FlameGraphOptions& options) {
  const std::optional<SampleLengths>& lengths = graph.sample_lengths();
  return fmt::format(
      R"({{"title":{},"subtitle":{},"facts":{},"loss":{},"legend":{},"categories":{},)"
      R"("changeScale":{},"background":{},"countName":{},"nameType":{},"rowHeight":{},)"
      R"("minShare":{},"reversed":{},"inverted":{},"keepsOrder":{},"sampleLengths":{},)"
      R"("fullWidth":{},"letterWidth":{},"whole":{{"before":{},"after":{}}}}})",
      json_string(header.title), json_string(header.subtitle), json_string(header.facts),
      json_string(header.loss), json_array(header.legend, swatch_json),
      json_array(categories, swatch_json),
      graph.before() == nullptr ? "null" : json_array(change_scale(options.negate), paint_json),
      paint_json(options.background), json_string(options.unit()), json_string(options.name_type),
      options.row_height, options.min_share.value_or(0), options.reverse, options.inverted,
      options.flame_chart,
      lengths ? fmt::format(R"({{"before":{},"after":{}}})", lengths->before, lengths->after)
              : "null",
      graph.full_width(), options.font_width * options.font_size, graph.whole().before,
      graph.whole().after);
}

std::string source_line_json(const SourceText::value_type& line) {
  std::string text;
  for (const char c : std::string_view(line.second).substr(0, max_source_bytes)) {
    text.append(c == '\t' ? 4 : 1, c == '\t' ? ' ' : c);
  }
  return fmt::format("[{},{}]", line.first, json_string(text));
}

// Null where the profile lacks the frame's line.
std::string source_json(const Graph::Label& label) {
  const uint32_t line = label.frame->line;
  const auto file = label.profile->sources.find(label.frame->file);
  if (label.frame->hides_line || file == label.profile->sources.end()) return "null";
  const SourceText& text = file->second;
  if (!text.contains(line)) return "null";
  const uint32_t last = line + std::min(context_lines, UINT32_MAX - line);
  const std::ranges::subrange lines(text.lower_bound(line - std::min(line, context_lines)),
                                    text.upper_bound(last));
  return fmt::format("[{},{}]", line, json_array(lines, source_line_json));
}

std::string_view role_of(const Graph::Label& label) {
  if (label.is_fold()) return "fold";
  if (label.frame->kind == FrameKind::Root) return "process";
  return label.frame->mine ? "mine" : "";
}

std::string label_json(const Graph::Label& label, const FlameGraphOptions& options) {
  const Frame& frame = *label.frame;
  // A C++ name can hold " (" itself, so the page is told where the place is.
  std::string_view place = label.text;
  if (!consume_suffix(place, "_[j]")) consume_suffix(place, "_[k]");
  const bool has_place =
      consume_prefix(place, frame_text({.name = frame.name}) + " (") && consume_suffix(place, ")");
  const Colour colour = label.colour(options);
  const FrameAttributes& given = attributes_of(options.attributes, label.text);
  return fmt::format(R"([{},{},{},{},"{}",{},{},{},{}])", json_string(label.text),
                     json_string(has_place ? place : ""), frame.shows_line() ? frame.line : 0,
                     category_of(frame), role_of(label),
                     colour == categories[category_of(frame)].colour ? "null" : paint_json(colour),
                     source_json(label), json_string(given.title), json_string(given.href));
}

// Sorting leaves the paths scattered in memory, so most of the time would go to waiting for them.
// Unless this is inlined, GCC takes it for a function without effect and drops the call.
[[gnu::always_inline]] inline void prefetch_path(const Graph::Stack& stack) {
  constexpr size_t labels_per_cache_line = 16;
  for (size_t i = stack.shared; i < stack.path.size(); i += labels_per_cache_line) {
    __builtin_prefetch(&stack.path[i]);
  }
  __builtin_prefetch(stack.path.data() + stack.path.size());
}

// A stack is [count before, count after, labels shared with the last stack, its other labels...].
// Only a differential has the first. Millions of numbers pass through here, so it avoids fmt.
void append_stacks(std::string& svg, const Graph& graph) {
  constexpr size_t longest_number = 32;
  constexpr size_t prefetch_distance = 8;
  const std::vector<LabelNumber> numbers = label_numbers(graph.labels().size());
  std::vector<char> buffer;
  append_chunks(svg, "stacks", graph.stacks(), [&](const Graph::Stack& stack) {
    const size_t ahead = &stack - graph.stacks().data() + prefetch_distance;
    if (ahead < graph.stacks().size()) prefetch_path(graph.stacks()[ahead]);
    const std::span<const uint32_t> labels = stack.path.subspan(stack.shared);
    buffer.resize(std::max(buffer.size(), (labels.size() + 4) * longest_number));
    char* end = buffer.data();
    const auto write = [&](char separator, auto number) {
      *end++ = separator;
      end = std::to_chars(end, end + longest_number, number).ptr;
    };
    if (graph.before() != nullptr) write('[', stack.counts.before);
    write(graph.before() != nullptr ? ',' : '[', stack.counts.after);
    write(',', stack.shared);
    for (const uint32_t label : labels) {
      const LabelNumber number = numbers[label];
      std::memcpy(end, &number, sizeof number);
      end += number.size;
    }
    *end++ = ']';
    svg.append(buffer.data(), end - buffer.data());
  });
}

}  // namespace

size_t estimated_page_data_size(const Graph& graph) {
  constexpr size_t bytes_around_each = 24;
  const size_t number_size = std::to_string(graph.labels().size()).size() + 1;
  size_t size = 0;
  for (const Graph::Label& label : graph.labels()) size += bytes_around_each + label.text.size();
  for (const Graph::Stack& stack : graph.stacks()) {
    size += bytes_around_each + number_size * (stack.path.size() - stack.shared);
  }
  return size;
}

void append_page_data(std::string& svg, const Graph& graph, const Header& header,
                      const FlameGraphOptions& options) {
  svg += fmt::format("<metadata class=\"settings\">[{}]</metadata>\n",
                     settings_json(graph, header, options));
  append_chunks(svg, "frames", graph.labels(),
                [&](const Graph::Label& label) { svg += label_json(label, options); });
  append_stacks(svg, graph);
}

}  // namespace hotline
