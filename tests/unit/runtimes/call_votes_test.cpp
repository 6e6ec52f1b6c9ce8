#include "runtimes/cpython/late_read/call_votes.h"

#include <gtest/gtest.h>

#include "runtimes/cpython/late_read/call_tree.h"

namespace hotline {
namespace {

// One read in `interval` finds the call in progress, and always under `context`.
const CallContext* winner_of(const CallContext& context, int interval, bool has_volatile_caller) {
  CallVotes votes;
  const CallContext* winner = nullptr;
  for (int read = 0; read < 200; ++read) {
    winner = votes.decide({}, read % interval == 0 ? CallVotes::Vote{&context, has_volatile_caller}
                                                   : CallVotes::Vote{});
  }
  return winner;
}

TEST(CallVotes, AShortCallIsNotDecidedByACallerThatChangesLineDuringARead) {
  const CallContext context;
  EXPECT_EQ(winner_of(context, 4, /*has_volatile_caller=*/true), nullptr);
  EXPECT_EQ(winner_of(context, 4, /*has_volatile_caller=*/false), &context);
  EXPECT_EQ(winner_of(context, 1, /*has_volatile_caller=*/true), &context);
}

}  // namespace
}  // namespace hotline
