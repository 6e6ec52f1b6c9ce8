#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <random>

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/text.h"
#include "flamegraph/flamegraph.h"
#include "profile/ownership/ownership.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/profile_input.h"

namespace hotline {
namespace {

// Takes a number from `least` to `most`.
template <class Number>
CommandLine::Parser bounded_into(Number& target, double least, double most) {
  return [&target, least, most](const std::string& value) -> Result<void> {
    const std::optional<double> number = parse_decimal(value);
    if (!number || *number < least || *number > most) {
      return failure("'{}' is not a number from {} to {}", value, least, most);
    }
    target = static_cast<Number>(*number);
    return {};
  };
}

struct MinWidth {
  double value = 0;
  bool is_percentage = false;
};

Result<MinWidth> parse_min_width(std::string_view text) {
  std::string_view number = text;
  const bool is_percentage = consume_suffix(number, "%");
  const std::optional<double> value = parse_decimal(number);
  if (!value || *value < 0) return failure("'{}' is not a width such as 0.5 or 1%", text);
  return MinWidth{*value, is_percentage};
}

Result<bool> is_latin1(std::string_view encoding) {
  std::string name;
  for (const char c : encoding) {
    if (c != '-' && c != '_') name += static_cast<char>(std::tolower(static_cast<uint8_t>(c)));
  }
  if (name == "iso88591" || name == "latin1") return true;
  if (name == "utf8" || name == "utf16" || name == "ascii" || name == "usascii") return false;
  return failure("'{}' is not UTF-8, UTF-16, ASCII or ISO-8859-1", encoding)
      .with_fix("Convert the input first: iconv -f ENCODING -t UTF-8 FILE | hotline flamegraph");
}

// Whether the frames are bare names, as from stackcollapse-perf.pl. Those do not say whose code
// they are.
bool has_only_names(const Profile& profile) {
  return std::ranges::all_of(profile.frames(), [](const Frame& frame) {
    return !can_be_mine(frame) || has_unknown_owner(frame);
  });
}

class FlameGraphCommand final : public Command {
 public:
  std::string_view usage() const override { return "[OPTIONS] [PROFILE...]"; }

  void declare(CommandLine& line) override {
    line.option("output,o", "FILE", output_, "write the SVG here, not to stdout");
    input_.declare(line);
    declare_words(line);
    declare_looks(line);
    line.option("total", "COUNT", options_.total, "what widths and shares are parts of");
    line.option("factor", "N", bounded_into(options_.factor, 1e-12, 1e12), "multiply every count");
    line.option("encoding", "NAME", parsed_into(input_.options.is_latin1, is_latin1),
                "of folded input: UTF-8 (default) or ISO-8859-1");
    line.flag_against("no-fold", options_.folds, "draw the frames inside imports and compilation");
    line.flag("reverse", options_.reverse, "merge stacks from their leaves");
    line.flag("inverted", options_.inverted, "draw an icicle graph, with the root at the top");
    line.flag("flamechart", options_.flame_chart, "keep folded stacks in the order of their lines");
    line.flag("negate", options_.negate, "swap the colours of a differential");
  }

  Result<int> run() override {
    if (input_.operands.empty() && ::isatty(STDIN_FILENO) == 0) input_.operands = {"-"};
    if (const auto writable = check_output(output_); !writable) return writable.error();
    input_.options.keep_order = options_.flame_chart;
    input_.sets_idle_threads_aside = true;
    const auto loaded = input_.load();
    if (!loaded) return loaded.error();

    if (const auto read = read_attributes(); !read) return read.error();
    if (const auto chosen = choose_colours(loaded->profile); !chosen) return chosen.error();
    if (options_.total > 0 && options_.total < loaded->profile.whole().samples) {
      print_advice({"--total is less than the sum of the counts, and is ignored", ""});
      options_.total = 0;
    }
    if (min_width_) {
      const double whole = min_width_->is_percentage ? 100 : options_.nominal_width();
      options_.min_share = min_width_->value / whole;
    }
    const std::string svg =
        loaded->before ? render_differential_flame_graph(*loaded->before, loaded->profile, options_)
                       : render_flame_graph(loaded->profile, options_);
    if (const auto written = write_output(output_, svg); !written) return written.error();
    return 0;
  }

 private:
  Result<void> read_attributes() {
    if (attributes_path_.empty()) return {};
    const auto text = read_file(attributes_path_);
    if (!text) return text.error().within("--nameattr");
    std::vector<Advice> advice;
    auto attributes = parse_name_attributes(*text, advice);
    if (!attributes) return attributes.error().within(attributes_path_);
    std::ranges::for_each(advice, print_advice);
    options_.attributes = std::move(*attributes);
    return {};
  }

  Result<void> choose_colours(const Profile& profile) {
    const bool is_by_name = hash_ || random_ || keeps_palette_ || has_only_names(profile);
    options_.palette = palette_.value_or(is_by_name ? Palette::Hot : Palette::Ownership);
    if (!random_ && !keeps_palette_) return {};

    const std::string map_path = "palette.map";
    if (keeps_palette_) {
      const auto text = read_file(map_path);
      if (!text && text.error().system_code != ENOENT) return text.error().within("--cp");
      options_.fixed_colours = parse_palette_map(text.value_or(""));
    }
    const uint32_t seed = random_ ? std::random_device()() : 0;
    for (const Frame& frame : profile.frames()) {
      options_.fixed_colours.try_emplace(frame_text(frame),
                                         colour_of(frame, options_.palette, seed));
    }
    if (!keeps_palette_) return {};
    return write_output(map_path, palette_map_text(options_.fixed_colours));
  }

  void declare_words(CommandLine& line) {
    line.option("title", "TEXT", options_.title, "default: the recorded command");
    line.option("subtitle", "TEXT", options_.subtitle, "a line under the title");
    line.option("countname", "TEXT", options_.count_name, "what is counted (default: samples)");
    line.option("nametype", "TEXT", options_.name_type, "a word before each name in tooltips");
    line.option("notes", "TEXT", options_.notes, "kept in the file, not drawn");
    line.option("nameattr", "FILE", attributes_path_,
                "a frame on each line, then its title=, href=, target=, id= or class=, after tabs");
  }

  void declare_looks(CommandLine& line) {
    line.option("width", "PIXELS", bounded_into(options_.width, 100, 100'000),
                "default: that of the window");
    line.option("height", "PIXELS", bounded_into(options_.row_height, 2, 1000),
                "of each frame (default: 20)");
    line.option("minwidth", "PIXELS", parsed_into(min_width_, parse_min_width),
                "leave out narrower frames; also as N% (default: 0.1)");
    line.option("fonttype", "FONT", options_.font_family, "default: the system's");
    line.option("fontsize", "PIXELS", bounded_into(options_.font_size, 1, 1000), "default: 12");
    line.option("fontwidth", "N", bounded_into(options_.font_width, 0.01, 100),
                "a letter's width over the font's size; a box needs room for three to get a label "
                "(default: 0.59)");
    line.option("colors", "PALETTE", parsed_into(palette_, parse_palette),
                "mine (default: by owner and kind of code), hot, mem, io, wakeup, chain, java, js, "
                "perl, red, green, blue, aqua, yellow, purple or orange");
    line.option("color", "PALETTE", parsed_into(palette_, parse_palette), "the same");
    line.option("bgcolors", "COLOR", parsed_into(options_.background, parse_background),
                "white (default), yellow, blue, green, grey or #rrggbb");
    line.flag("hash", hash_, "colour by name, as every palette but mine does");
    line.flag("random", random_, "other colours of the palette each time");
    line.flag("cp", keeps_palette_, "keep each frame's colour from graph to graph, in palette.map");
  }

  ProfileInput input_;
  FlameGraphOptions options_;
  std::string output_ = "-";
  std::optional<Palette> palette_;
  std::optional<MinWidth> min_width_;
  std::string attributes_path_;
  bool hash_ = false;
  bool random_ = false;
  bool keeps_palette_ = false;
};

}  // namespace

std::unique_ptr<Command> make_flamegraph_command() { return std::make_unique<FlameGraphCommand>(); }

}  // namespace hotline
