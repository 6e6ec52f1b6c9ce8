#include "recorder/marker_tally.h"

#include <gmock/gmock.h>

namespace hotline {
namespace {

size_t notes_for(int truncated, int samples) {
  MarkerTally tally;
  for (int i = 0; i < samples; ++i) {
    tally.count({.truncated = i < truncated}, /*outran_copy=*/false, 1000);
  }
  return tally.advice().size();
}

TEST(MarkerTally, NotesACauseFromTwoPercentOfALongRun) {
  EXPECT_EQ(notes_for(190, 10'000), 0);
  EXPECT_EQ(notes_for(210, 10'000), 1);
}

TEST(MarkerTally, IsSilentWithinTheSamplingErrorOfAShortRun) {
  EXPECT_EQ(notes_for(14, 500), 0);
  EXPECT_EQ(notes_for(25, 500), 1);
  EXPECT_EQ(notes_for(10, 20), 1);
}

}  // namespace
}  // namespace hotline
