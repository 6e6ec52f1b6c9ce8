#include "profile/operations/split.h"

#include <gtest/gtest.h>

#include "profile/formats/folded/folded_writer.h"

namespace hotline {
namespace {

TEST(Split, GivesEachPartItsOwnStacksSourceAndQuality) {
  Profile whole;
  const auto add = [&](uint32_t pid, const Frame& frame, double samples) {
    const StackId root =
        whole.extend({}, whole.intern(Frame{.name = "a", .kind = FrameKind::Root}));
    whole.add(whole.extend(root, whole.intern(frame)), whole.intern(Labels{.pid = pid}),
              {samples, samples});
  };
  add(1, {.name = "f", .file = "f.c", .line = 1}, 6);
  add(2, {.name = "[truncated]", .kind = FrameKind::Marker}, 3);
  add(3, {.name = "secret", .file = "s.c", .line = 1}, 3);
  whole.sources = {{"f.c", {{1, "f();"}}}, {"s.c", {{1, "secret();"}}}};
  whole.metadata.quality = {.lost_samples = 4, .truncated_samples = 3};

  const ProfileParts parts = split_profile(whole, [](const Labels& labels) {
    return labels.pid == 3 ? "" : std::to_string(labels.pid);
  });
  ASSERT_EQ(parts.size(), 2);
  EXPECT_EQ(to_folded(parts.at("1")).value(), "a;f (f.c:1) 6\n");
  EXPECT_EQ(parts.at("1").sources.size(), 1);
  EXPECT_EQ(parts.at("1").metadata.quality.lost_samples, 2);
  EXPECT_EQ(parts.at("1").metadata.quality.truncated_samples, 0);
  EXPECT_EQ(parts.at("2").metadata.quality.truncated_samples, 3);
  EXPECT_TRUE(parts.at("2").sources.empty());
}

}  // namespace
}  // namespace hotline
