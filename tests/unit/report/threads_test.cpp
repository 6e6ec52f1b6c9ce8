// Threads that idle, or that have a job of their own, must not distort what is said of the others.

#include <gmock/gmock.h>

#include "profile/formats/folded/folded_writer.h"
#include "profile/operations/gaps.h"
#include "profile/operations/idle_threads.h"
#include "profile/operations/rewrite.h"
#include "report/heading.h"
#include "report/summary.h"
#include "report/threads/balance.h"
#include "tests/unit/support/profiles.h"

namespace hotline {
namespace {

// A --wall recording of one process. Its threads have the ids 1, 2, ..., and these folded stacks.
Profile threads_with(const std::vector<std::string>& stacks) {
  Profile profile;
  profile.metadata = {.event = "cpu-clock", .unit = "nanoseconds", .wall = true};
  for (uint32_t tid = 1; tid <= stacks.size(); ++tid) {
    const Profile thread = profile_of(stacks[tid - 1]);
    const LabelsId labels = profile.intern(Labels{.thread = "py", .tid = tid, .pid = 1});
    StackCopier copier(thread, profile);
    profile.add_from(thread, [&](const Profile::Entry& entry) {
      return Profile::Key{copier.copy(entry.stack), labels};
    });
  }
  return profile;
}

const std::string user_sleeps = "py;main (a.py:1);[off-cpu] 100\n";
const std::string library_idles =
    "py;serve (libblas.so.3);[off-cpu] 98\npy;serve (libblas.so.3);yield (libc.so.6) 2\n";

TEST(IdleThreads, AreSetAsideInOneRow) {
  Profile profile = threads_with({user_sleeps, library_idles, library_idles});
  profile.metadata.quality.counted_weight = 300;
  const Profile rest = without_idle_threads(profile).value();
  EXPECT_EQ(to_folded(rest).value(),
            "py;main (a.py:1);[off-cpu] 100\npy;serve (libblas.so.3);yield (libc.so.6) 4\n");
  EXPECT_EQ(gaps_in(rest).uncovered, 0);
  const std::string row =
      "Set aside: the sleep of 2 idle threads (196 samples). Shares are of the rest.\n";
  EXPECT_THAT(legend_text(rest, "", {}), testing::StartsWith(row));
  EXPECT_THAT(summary_text(profile, 20, {}),
              testing::AllOf(testing::HasSubstr("96.2%  main (a.py:1)"), testing::EndsWith(row)));
}

TEST(IdleThreads, AreOnlyThoseKnownToDoNothingForTheUser) {
  for (const std::string other : {
           "py;run (stdlib/threading.py:1);poll (a.py:7);[off-cpu] 100\n",
           "py;[truncated];[off-cpu] 100\n",
           "py;[python?];read (libc.so.6);[off-cpu] 100\n",
           "py;run (stdlib/threading.py:1);[gil];[off-cpu] 100\n",
           "py;serve (libblas.so.3);[off-cpu] 80\npy;serve (libblas.so.3) 20\n",
       }) {
    EXPECT_FALSE(without_idle_threads(threads_with({user_sleeps, other}))) << other;
  }
  OwnerOverrides owners;
  owners.add("libblas.so.3", true);
  EXPECT_FALSE(without_idle_threads(threads_with({user_sleeps, library_idles}), owners));
}

TEST(IdleThreads, TakeTheirUnreadSleepWithThem) {
  const std::string attached =
      "py;[python?];read (libc.so.6);[off-cpu] 3\npy;run (stdlib/threading.py:1);[off-cpu] 97\n";
  EXPECT_EQ(without_idle_threads(threads_with({user_sleeps, attached})).value().total().samples,
            100);
}

TEST(IdleThreads, LeaveTheMainThreadOfAProgramThatIsNotTheUsers) {
  const Profile rest = without_idle_threads(threads_with({library_idles, library_idles})).value();
  EXPECT_EQ(rest.metadata.set_aside.count, 1);
  EXPECT_EQ(rest.total().samples, 102);
}

std::string verdict_on_threads(const std::vector<std::string>& stacks) {
  const Profile profile = threads_with(stacks);
  return imbalance_text(profile, rows_by(profile, Label::Thread), Label::Thread);
}

TEST(Balance, ComparesOnlyTheThreadsThatShareWork) {
  const std::string under_wait = "py;main (a.py:1);[meanwhile];";
  EXPECT_EQ(
      verdict_on_threads({user_sleeps, under_wait + "solve (a.py:5) 90\n",
                          under_wait + "solve (a.py:6);dot (libblas.so.3) 30\n" +
                              "py;get (stdlib/queue.py:1);[off-cpu] 70\n",
                          under_wait + "save (a.py:9) 95\n", under_wait + "deflate (libz.so.1) 5\n",
                          library_idles, library_idles}),
      "Thread py/2 has 1.50 times the mean of 2 threads that share work in solve (a.py), "
      "not counting sleep.\n");
}

TEST(Balance, CountsAPoolsThreadsWithTheOneThatLaunchedThem) {
  EXPECT_THAT(verdict_on_threads({"py;main (a.py:1);gemm (libblas.so.3) 60\n",
                                  "py;main (a.py:1);[worker];gemm (libblas.so.3) 59\n",
                                  "py;main (a.py:1);[worker];gemm (libblas.so.3) 1\n"}),
              testing::StartsWith("Thread py/1 has 1.50 times the mean of 3 threads"));
}

TEST(Balance, FindsNoImbalanceInIdleHelpers) {
  EXPECT_EQ(verdict_on_threads({"py;main (a.py:1) 100\n", library_idles, library_idles}),
            "No two threads share much work, so none are compared.\n");
}

}  // namespace
}  // namespace hotline
