// CPython's frames, which are read from the captured memory and woven into the native stacks.

#include <gtest/gtest.h>

#include "tests/replay/support/edits.h"
#include "tests/replay/support/replay.h"
#include "tests/replay/support/runs.h"

namespace hotline {
namespace {

TEST(Python, EachThreadAndForkedChildHasItsOwnFrames) {
  const Capture& capture = capture_named("python");
  const std::vector<Event> started = events_of<ThreadStarted>(capture);
  const Stacks stacks(replay(capture));
  SCOPED_TRACE(stacks);
  const std::string work = R"(^work \(job\.py:1[01]\)$)";
  expect_step(stacks.of_thread(capture.pid).through({"^<module> ", "^alone ", work}));
  expect_step(stacks.of_thread(started[0].tid).through({"^Thread.run ", "^in_thread ", work}));
  expect_step(stacks.of_process(started[1].pid).through({"^in_child ", work}));
  EXPECT_EQ(stacks.through({"^work ", "^_?Py"}).samples(), 0);
}

TEST(Python, InternalsAreKeptOnRequest) {
  const Stacks stacks(replay(capture_named("python"), {.internals = true}));
  expect_step(stacks.through({"^_PyEval_EvalFrameDefault ", "^alone ", "^work "}));
}

TEST(Python, TheSampledLinesOfTheSourceAreKept) {
  const Profile profile = replay(capture_named("python"));
  EXPECT_EQ(profile.sources.at("job.py").at(11), "        sum(range(500_000))");
  EXPECT_TRUE(replay(capture_named("python"), {.keep_source = false}).sources.empty());
}

}  // namespace
}  // namespace hotline
