#include "flamegraph/flamegraph.h"

#include <array>
#include <cmath>
#include <map>
#include <random>

#include <gmock/gmock.h>

#include "base/text.h"
#include "flamegraph/header.h"
#include "flamegraph/layout.h"
#include "flamegraph/markup.h"

namespace hotline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

void add_stack(Profile& profile, std::string_view names, Cost cost) {
  StackId stack = StackId::Empty;
  for (const std::string_view name : split(names, ';')) {
    stack = profile.extend(stack, profile.intern(Frame{.name = std::string(name)}));
  }
  profile.add(stack, LabelsId::None, cost);
}

Profile profile_with(std::initializer_list<std::pair<std::string_view, double>> stacks) {
  Profile profile;
  for (const auto& [names, count] : stacks) add_stack(profile, names, {count, count});
  return profile;
}

// Each box but the root as "DEPTH TEXT LEFT+WIDTH".
std::vector<std::string> boxes_of(const Graph& graph, double min_share = 0) {
  std::vector<std::string> texts;
  for (const Box& box : lay_out(graph, min_share)) {
    if (box.depth == 0) continue;
    texts.push_back(fmt::format("{} {} {}+{}", box.depth, graph.labels()[box.label()].text,
                                box.left, box.counts.width()));
  }
  return texts;
}

TEST(Layout, MergesAFrameThatAnotherNameSortsInto) {
  const Profile profile = profile_with({{"a", 1}, {"a.cold", 1}, {"a;b", 1}});
  EXPECT_THAT(boxes_of(Graph(nullptr, profile, {})),
              ElementsAre("1 a 0+2", "1 a.cold 2+1", "2 b 1+1"));
}

TEST(Layout, OrdersLinesByNumberAndMergesHiddenOnes) {
  Profile profile;
  for (const bool hides_line : {false, true}) {
    for (const uint32_t line : {10, 9}) {
      const Frame frame{
          .name = "f", .file = "f.c", .module = "m", .line = line, .hides_line = hides_line};
      profile.add(profile.extend(StackId::Empty, profile.intern(frame)), LabelsId::None, {1, 1});
    }
  }
  EXPECT_THAT(boxes_of(Graph(nullptr, profile, {})),
              ElementsAre("1 f (f.c:9) 0+1", "1 f (f.c:10) 1+1", "1 f (m) 2+2"));
}

TEST(Layout, GoesByWeight) {
  Profile profile;
  add_stack(profile, "fast", {.samples = 6, .weight = 100});
  add_stack(profile, "slow", {.samples = 2, .weight = 300});
  EXPECT_THAT(boxes_of(Graph(nullptr, profile, {})), ElementsAre("1 fast 0+2", "1 slow 2+6"));
}

TEST(Layout, ReversesAndLeavesOutNarrowBoxes) {
  const Profile profile = profile_with({{"a;leaf", 1}, {"b;leaf", 9}});
  EXPECT_THAT(boxes_of(Graph(nullptr, profile, {.reverse = true}), 0.2),
              ElementsAre("1 leaf 0+10", "2 b 1+9"));
}

TEST(Layout, KeepsVanishedStacksAndCanNormalise) {
  const Profile before = profile_with({{"gone", 10}, {"kept", 30}});
  const Profile after = profile_with({{"kept", 3}, {"new", 1}});
  EXPECT_THAT(boxes_of(Graph(&before, after, {})),
              ElementsAre("1 gone 0+5", "1 kept 5+16.5", "1 new 21.5+0.5"));
  EXPECT_THAT(boxes_of(Graph(&before, after, {.normalise = true})),
              ElementsAre("1 gone 0+0.5", "1 kept 0.5+3", "1 new 3.5+0.5"));
}

TEST(Layout, HasOneBoxOfTheRightWidthForEachPathOfRandomStacks) {
  std::mt19937 random(1);
  Profile profile;
  std::map<std::string, double> expected;
  for (int count = 1; count <= 500; ++count) {
    std::string names;
    for (auto depth = random() % 6 + 1; depth > 0; --depth) {
      names += std::string(names.empty() ? 0 : 1, ';') + static_cast<char>('a' + random() % 3);
      expected[names] += count;
    }
    add_stack(profile, names, {1.0 * count, 1.0 * count});
  }

  const Graph graph(nullptr, profile, {});
  for (const Box& box : lay_out(graph, 0)) {
    if (box.depth == 0) continue;
    std::string names;
    for (const uint32_t label : std::span(box.stacks.front().path).first(box.depth)) {
      names += (names.empty() ? "" : ";") + graph.labels()[label].text;
    }
    EXPECT_EQ(box.counts.width(), std::exchange(expected[names], 0)) << names;
  }
  EXPECT_THAT(expected, testing::Each(testing::Pair(testing::_, 0)));
}

TEST(Picture, KeepsTheWidestTenThousandBoxesUnlessToldOtherwise) {
  Profile profile = profile_with({{"wide;child", 10}});
  for (int index = 0; index < 6000; ++index)
    add_stack(profile, fmt::format("f{};g", index), {1, 1});
  const auto count_boxes = [](std::string_view svg) {
    return std::ranges::count_if(
        split(svg, '\n'), [](std::string_view line) { return line.starts_with("<g><title>"); });
  };
  const std::string svg = render_flame_graph(profile);
  EXPECT_EQ(count_boxes(svg), 10'000);
  EXPECT_THAT(svg, HasSubstr("<title>child (10 samples"));
  EXPECT_EQ(count_boxes(render_flame_graph(profile, {.min_share = 0})), 12'003);
}

TEST(Picture, OfNoSamplesSaysSo) {
  const std::string svg = render_flame_graph({});
  EXPECT_THAT(svg, HasSubstr(">0 samples<"));
  EXPECT_THAT(svg, Not(HasSubstr("<g><title>")));
}

TEST(Header, StatesEventDurationSamplesAndLoss) {
  Profile profile = profile_with({{"a", 1900}});
  profile.metadata = {.event = "cycles",
                      .frequency = 199,
                      .duration = std::chrono::seconds(10),
                      .command = "/usr/bin/python src/fit.py",
                      .quality = {.lost_samples = 100, .truncated_samples = 1, .throttles = 2}};
  const Header header = make_header(Graph(nullptr, profile, {}), {});
  EXPECT_EQ(header.title, "python src/fit.py");
  EXPECT_EQ(header.facts, "cycles at 199 Hz · 10.0 s · 1,900 samples");
  EXPECT_EQ(header.loss, "5.0% lost · <0.1% truncated · throttled");
}

TEST(Markup, KeepsTextAsText) {
  EXPECT_EQ(xml_attribute("<&\">]]>\x1b\xff"), "&lt;&amp;&quot;&gt;]]&gt;\uFFFD\uFFFD");
  EXPECT_EQ(json_string(R"(</a>"\)"), R"("&lt;/a&gt;\"\\")");
}

TEST(Markup, WritesCounts) {
  EXPECT_EQ(decimal_with_commas(0), "0");
  EXPECT_EQ(decimal_with_commas(100), "100");
  EXPECT_EQ(decimal_with_commas(1234567.5), "1,234,567.5");
}

using Triple = std::array<double, 3>;

// CIE L*a*b* of a colour as it is seen through a matrix on linear RGB.
Triple seen_as(Colour colour, const std::array<Triple, 3>& vision) {
  const auto times = [](const std::array<Triple, 3>& matrix, Triple in) {
    Triple out{};
    for (size_t i = 0; i < 9; ++i) out[i / 3] += matrix[i / 3][i % 3] * in[i % 3];
    return out;
  };
  const auto linear = [&](int shift) {
    return std::pow((colour.rgb >> shift & 0xFF) / 255.0, 2.2);
  };
  const auto [x, y, z] =
      times({{{0.433, 0.376, 0.190}, {0.213, 0.715, 0.072}, {0.018, 0.109, 0.873}}},
            times(vision, {linear(16), linear(8), linear(0)}));
  return {116 * std::cbrt(y) - 16, 500 * (std::cbrt(x) - std::cbrt(y)),
          200 * (std::cbrt(y) - std::cbrt(z))};
}

TEST(Colours, DifferUnderEachKindOfColourBlindness) {
  // Protanopia, deuteranopia and tritanopia, after Machado, Oliveira and Fernandes (2009).
  const std::array<std::array<Triple, 3>, 3> visions = {{
      {{{0.152, 1.053, -0.205}, {0.115, 0.786, 0.099}, {-0.004, -0.048, 1.052}}},
      {{{0.367, 0.861, -0.228}, {0.280, 0.673, 0.047}, {-0.012, 0.043, 0.969}}},
      {{{1.256, -0.077, -0.179}, {-0.078, 0.931, 0.148}, {0.005, 0.691, 0.304}}},
  }};
  for (const auto& vision : visions) {
    for (const Swatch& first : categories) {
      for (const Swatch& second : std::span(categories.data(), &first)) {
        const Triple a = seen_as(first.colour, vision);
        const Triple b = seen_as(second.colour, vision);
        // About 2 can just be noticed.
        EXPECT_GT(std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]), 12)
            << first.label << " and " << second.label;
      }
    }
  }
}

}  // namespace
}  // namespace hotline
