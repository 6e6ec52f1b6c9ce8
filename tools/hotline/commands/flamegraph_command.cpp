#include <unistd.h>

#include <algorithm>

#include "base/atomic_file.h"
#include "base/text.h"
#include "flamegraph/flamegraph.h"
#include "profile/ownership/ownership.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/profile_input.h"

namespace hotline {
namespace {

// Takes a length in pixels from `least` to `most`.
template <class Number>
CommandLine::Parser pixels_into(Number& target, double least, double most) {
  return [&target, least, most](const std::string& value) -> Result<void> {
    const std::optional<double> pixels = parse_decimal(value);
    if (!pixels || *pixels < least || *pixels > most) {
      return failure("'{}' is not a number from {} to {}", value, least, most);
    }
    target = static_cast<Number>(*pixels);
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

    options_.palette = palette_.value_or(
        hash_ || has_only_names(loaded->profile) ? Palette::Hot : Palette::Ownership);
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
  void declare_words(CommandLine& line) {
    line.option("title", "TEXT", options_.title, "default: the recorded command");
    line.option("subtitle", "TEXT", options_.subtitle, "a line under the title");
    line.option("countname", "TEXT", options_.count_name, "what is counted (default: samples)");
    line.option("nametype", "TEXT", options_.name_type, "a word before each name in tooltips");
    line.option("notes", "TEXT", options_.notes, "kept in the file, not drawn");
  }

  void declare_looks(CommandLine& line) {
    line.option("width", "PIXELS", pixels_into(options_.width, 100, 100'000),
                "default: that of the window");
    line.option("height", "PIXELS", pixels_into(options_.row_height, 2, 1000),
                "of each frame (default: 20)");
    line.option("minwidth", "PIXELS", parsed_into(min_width_, parse_min_width),
                "leave out narrower frames; also as N% (default: 0.1)");
    line.option("fonttype", "FONT", options_.font_family, "default: the system's");
    line.option("fontsize", "PIXELS", pixels_into(options_.font_size, 1, 1000), "default: 12");
    line.option("colors", "PALETTE", parsed_into(palette_, parse_palette),
                "mine (default: by owner and kind of code), hot, mem, io, wakeup, chain, java, js, "
                "perl, red, green, blue, aqua, yellow, purple or orange");
    line.option("color", "PALETTE", parsed_into(palette_, parse_palette), "the same");
    line.option("bgcolors", "COLOR", parsed_into(options_.background, parse_background),
                "white (default), yellow, blue, green, grey or #rrggbb");
    line.flag("hash", hash_, "colour by name, as every palette but mine does");
  }

  ProfileInput input_;
  FlameGraphOptions options_;
  std::string output_ = "-";
  std::optional<Palette> palette_;
  std::optional<MinWidth> min_width_;
  bool hash_ = false;
};

}  // namespace

std::unique_ptr<Command> make_flamegraph_command() { return std::make_unique<FlameGraphCommand>(); }

}  // namespace hotline
