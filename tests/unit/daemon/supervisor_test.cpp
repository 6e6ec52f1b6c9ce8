#include <sys/socket.h>

#include <array>
#include <thread>

#include <gmock/gmock.h>

#include "base/file.h"
#include "daemon/privilege/access_server.h"
#include "daemon/privilege/checked_access.h"
#include "daemon/supervisor/cpu_budget.h"
#include "daemon/supervisor/rate_limit.h"
#include "daemon/worker/remote_access.h"

namespace hotline {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

TEST(RateLimit, AllowsABurstAndThenOneForEachInterval) {
  RateLimit limit(2, seconds(1));
  const Timestamp now = Clock::now();
  EXPECT_TRUE(limit.allows(now) && limit.allows(now));
  EXPECT_FALSE(limit.allows(now));
  EXPECT_TRUE(limit.allows(now + seconds(1)));
  EXPECT_FALSE(limit.allows(now + seconds(1)));
  EXPECT_TRUE(limit.is_refilled(now + seconds(3)));
}

TEST(BudgetedRate, SlowsOnlyTheCostlyAndRecoversSlowly) {
  const Timestamp now = Clock::now();
  const CpuUse over{.allowed = 1, .total = 2.1, .users = 2};
  const CpuUse under{.allowed = 1, .total = 0.2, .users = 2};
  BudgetedRate rate(100);
  EXPECT_FALSE(rate.review(0.1, over, now));
  EXPECT_TRUE(rate.review(2, over, now));
  EXPECT_EQ(rate.hertz(), 25);
  EXPECT_FALSE(rate.review(0.1, under, now + minutes(1)));
  for (int step = 1; step <= 3; ++step) rate.review(0.1, under, now + step * minutes(5));
  EXPECT_EQ(rate.hertz(), 100);
}

// Both ends of the access protocol, for a worker of the given user. All targets are this process.
class ServedAccess {
 public:
  explicit ServedAccess(uid_t user) : checked_({user, ::getgid(), {::getgid()}}, 0) {
    std::array<int, 2> ends{};
    ::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data());
    remote_.emplace(UniqueFd(ends[0]));
    server_ = std::jthread([this, socket = UniqueFd(ends[1])] {
      while (serve_access(socket.get(), checked_)) std::this_thread::yield();
    });
  }

  RemoteAccess* operator->() { return &*remote_; }

 private:
  CheckedAccess checked_;
  std::jthread server_;
  std::optional<RemoteAccess> remote_;  // Closed first, which ends the server.
};

TEST(CheckedAccess, HandsAWorkerItsUsersProcess) {
  ServedAccess access(::getuid());
  const ProcessFiles files = access->open_process(::getpid()).value();
  EXPECT_TRUE(files.stat && files.memory && files.root);
  EXPECT_THAT(read_file_at(files.proc.get(), "comm").value(), testing::HasSubstr("daemon_test"));
  EXPECT_TRUE(access->open_process_entry(::getpid(), "maps"));
}

TEST(CheckedAccess, GivesNothingOfAnotherUsersProcess) {
  ServedAccess access(::getuid() + 61001);
  EXPECT_EQ(access->open_process(::getpid()).error().system_code, EACCES);
  EXPECT_EQ(access->open_process_entry(::getpid(), "environ").error().system_code, EACCES);
  EXPECT_EQ(access->open_mapped_file(::getpid(), {}).error().system_code, EACCES);
  EXPECT_EQ(access->open_counter({.tid = ::getpid()}).error().system_code, EACCES);
  EXPECT_THAT(access->take_denied(), testing::ElementsAre(::getpid()));
}

TEST(CheckedAccess, RefusesWhatNoRecorderAsksFor) {
  ServedAccess access(::getuid());
  EXPECT_EQ(access->open_process_entry(::getpid(), "../self/maps").error().system_code, EINVAL);
  EXPECT_EQ(access->open_counter({.tid = ::getpid(), .frequency = 10'001}).error().system_code,
            EINVAL);
  EXPECT_FALSE(access->open_counter({.tid = 0}));
  EXPECT_THAT(access->open_cgroup_counter({.tid = ::getpid(), .cpu = 0}, -1).error().cause,
              testing::HasSubstr("only with BPF"));
  EXPECT_EQ(access->open_bpf({.sleep_period = 1}).error().system_code, EINVAL);
  EXPECT_THAT(access->open_bpf({}).error().cause, testing::HasSubstr("one BPF sampler"));
}

}  // namespace
}  // namespace hotline
