#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/wait.h>

#include <random>
#include <thread>

#include <gmock/gmock.h>

#include "access/direct_access.h"
#include "access/refusals.h"
#include "access/target_memory.h"

namespace hotline {
namespace {

using testing::HasSubstr;

constexpr uid_t some_user = 1000;

Permissions user_at_level(int paranoid) {
  return {.self = {.user = {some_user, some_user}}, .paranoid = paranoid};
}

TEST(Refusals, DebiansThirdLevelIsNamedWithItsCommand) {
  const Error error = explain_counter_refusal(EACCES, user_at_level(3));
  EXPECT_THAT(error.cause, HasSubstr("kernel.perf_event_paranoid is 3"));
  EXPECT_THAT(error.fix, HasSubstr("sudo sysctl kernel.perf_event_paranoid=2"));
  EXPECT_EQ(error.system_code, EACCES);
}

TEST(Refusals, PerfmonIsNotEnoughAtTheThirdLevel) {
  Permissions permissions = user_at_level(3);
  permissions.self.capabilities = uint64_t{1} << CAP_PERFMON;
  EXPECT_THAT(explain_counter_refusal(EACCES, permissions).cause, HasSubstr("CAP_SYS_ADMIN"));
}

TEST(Refusals, TheLevelIsNotBlamedWhenItAllowsProfiling) {
  EXPECT_THAT(explain_counter_refusal(EACCES, user_at_level(2)).cause,
              HasSubstr("security module"));
}

TEST(Refusals, AFilterIsToldFromAKernelWithoutPerfEvents) {
  Permissions permissions = user_at_level(3);
  permissions.self.has_seccomp_filter = true;
  EXPECT_THAT(explain_counter_refusal(EPERM, permissions).fix, HasSubstr("--cap-add PERFMON"));
  EXPECT_THAT(explain_counter_refusal(ENOSYS, permissions).cause, HasSubstr("seccomp"));
  EXPECT_THAT(explain_counter_refusal(EACCES, permissions).cause, HasSubstr("paranoid is 3"));
  permissions.paranoid.reset();
  EXPECT_THAT(explain_counter_refusal(ENOSYS, permissions).fix, HasSubstr("CONFIG_PERF_EVENTS"));
}

TEST(Refusals, YamaIsNamedWithWhatHelpsAtEachScope) {
  Permissions permissions = user_at_level(2);
  const auto at_scope = [&](int scope) {
    permissions.ptrace_scope = scope;
    return explain_memory_refusal(EACCES, 42, permissions);
  };
  EXPECT_THAT(at_scope(0).cause, testing::Not(HasSubstr("yama")));
  EXPECT_THAT(at_scope(1).cause, HasSubstr("ptrace_scope is 1"));
  EXPECT_THAT(at_scope(1).fix, HasSubstr("hotline record -- COMMAND"));
  EXPECT_THAT(at_scope(2).fix, testing::EndsWith("with sudo."));
  EXPECT_THAT(at_scope(3).fix, HasSubstr("next boot"));
}

TEST(Refusals, AnotherUsersProcessIsToldFromASetuidOne) {
  const auto owned_by = [](uid_t user) {
    return explain_process_refusal(EACCES, {.pid = 42, .user = {user}}, user_at_level(2));
  };
  EXPECT_THAT(owned_by(7).cause, HasSubstr("another user (uid 7)"));
  EXPECT_THAT(owned_by(some_user).cause, HasSubstr("setuid"));
  EXPECT_THAT(owned_by(7).fix, HasSubstr("sudo hotline record -p 42"));
}

TEST(Refusals, BpfNamesWhatItLacks) {
  Permissions permissions = user_at_level(2);
  EXPECT_THAT(explain_bpf_refusal(EPERM, true, permissions).cause, HasSubstr("takes root"));
  permissions.self.capabilities = ~uint64_t{0};
  EXPECT_THAT(explain_bpf_refusal(ESRCH, false, permissions).fix, HasSubstr("DEBUG_INFO_BTF"));
  EXPECT_THAT(explain_bpf_refusal(EPERM, true, permissions).cause, HasSubstr("seccomp"));
  EXPECT_THAT(explain_bpf_refusal(EINVAL, true, permissions).fix, HasSubstr("Linux 6.1"));
}

TEST(Refusals, BpfIsKeptFromTheKernelsThatItCanFreeze) {
  for (const char* release : {"5.19.0-46-generic", "6.0.18", "6.1.35", "6.1.0-1035-oem",
                              "6.1.27-43.48.amzn2023.x86_64", "6.2.0-39-generic", "6.3.9-arch1"}) {
    EXPECT_TRUE(bpf_freeze_risk(release, "#1 SMP")) << release;
  }
  for (const char* release : {"4.18.0-553.el8_10.x86_64", "5.14.0-427.el9.x86_64", "5.18.19",
                              "6.1.36", "6.1.140+", "6.3.10", "6.4", "6.12.48+deb13-amd64", ""}) {
    EXPECT_FALSE(bpf_freeze_risk(release, "#1 SMP")) << release;
  }
  EXPECT_FALSE(bpf_freeze_risk("6.1.0-37-amd64", "#1 SMP Debian 6.1.140-1 (2025-05-22)"));
  EXPECT_THAT(bpf_freeze_risk("6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)")->cause,
              HasSubstr("Linux 6.1.27"));
}

TEST(CounterRequest, NoBytesAskForMoreThanOurEventsOnOneThread) {
  std::mt19937 random(1);
  const auto small = [&] { return static_cast<uint32_t>(random() % 12); };
  int accepted = 0;
  for (int i = 0; i < 20'000; ++i) {
    const CounterRequest request{.tid = static_cast<pid_t>(small()) - 2,
                                 .flags = static_cast<uint32_t>(random()),
                                 .frequency = small(),
                                 .pmu = small(),
                                 .type = small(),
                                 .config = small()};
    perf_event_attr attributes{};
    if (!fill_attributes(request, attributes)) continue;
    ++accepted;
    ASSERT_GT(request.tid, 0);
    ASSERT_THAT(attributes.type,
                testing::AnyOf(PERF_TYPE_HARDWARE, PERF_TYPE_SOFTWARE, PERF_TYPE_HW_CACHE));
    ASSERT_TRUE(attributes.disabled && !attributes.sigtrap && attributes.config1 == 0);
  }
  EXPECT_GT(accepted, 1000);
}

TEST(CounterRequest, GivesCyclesAFixedPeriodAndOtherEventsAFrequency) {
  const auto sampling_of = [](uint32_t event, uint32_t clock_khz) {
    perf_event_attr attributes{};
    EXPECT_TRUE(fill_attributes({.tid = 1,
                                 .frequency = 500,
                                 .type = PERF_TYPE_HARDWARE,
                                 .config = event,
                                 .clock_khz = clock_khz},
                                attributes));
    return std::pair<bool, uint64_t>(attributes.freq != 0, attributes.sample_period);
  };
  EXPECT_THAT(sampling_of(PERF_COUNT_HW_CPU_CYCLES, 3'000'000), testing::Pair(false, 6'000'000));
  EXPECT_THAT(sampling_of(PERF_COUNT_HW_CPU_CYCLES, 1), testing::Pair(false, 400'000));
  EXPECT_THAT(sampling_of(PERF_COUNT_HW_CACHE_MISSES, 3'000'000), testing::Pair(true, 500));
}

TEST(CounterRequest, NamesTheKindOfCoreInTheHighBits) {
  perf_event_attr attributes{};
  ASSERT_TRUE(fill_attributes({.tid = 1,
                               .frequency = 9,
                               .pmu = 8,
                               .type = PERF_TYPE_HARDWARE,
                               .config = PERF_COUNT_HW_INSTRUCTIONS},
                              attributes));
  EXPECT_EQ(attributes.config, uint64_t{8} << 32 | PERF_COUNT_HW_INSTRUCTIONS);
}

TEST(DirectAccess, RefusesWhatCouldRevealOthersOrExhaustTheKernel) {
  DirectAccess access;
  EXPECT_EQ(access
                .open_cgroup_counter(
                    {.tid = ::getpid(), .cpu = 0, .flags = CounterRequest::side_band}, -1)
                .error()
                .system_code,
            EINVAL);
  EXPECT_EQ(access.open_bpf({.ring_bytes = 2 * max_bpf_ring_bytes}).error().system_code, EINVAL);
}

TEST(DirectAccess, OpensTheMemoryOfAProcess) {
  const uint64_t value = 0x600d;
  auto files = DirectAccess().open_process(::getpid());
  ASSERT_TRUE(files) << files.error().cause;
  EXPECT_EQ(TargetMemory(std::move(files->memory))
                .read<uint64_t>(Address(reinterpret_cast<uint64_t>(&value))),
            value);
}

TEST(DirectAccess, TellsAZombieFromNoProcess) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(0);
  siginfo_t info{};
  ::waitid(P_PID, child, &info, WEXITED | WNOWAIT);
  EXPECT_THAT(DirectAccess().open_process(child).error().cause, HasSubstr("zombie"));
  ::waitpid(child, nullptr, 0);
  EXPECT_THAT(DirectAccess().open_process(child).error().cause, HasSubstr("there is no process"));
}

TEST(DirectAccess, NamesTheProcessOfAThread) {
  std::jthread([] {
    EXPECT_THAT(DirectAccess().open_process(::gettid()).error().fix,
                HasSubstr(fmt::format("-p {}", ::getpid())));
  }).join();
}

TEST(ProcessStatus, ReadsTheFieldsAndSurvivesAnyCut) {
  const std::string_view text =
      "Name:\tUid: 5\nState:\tS (sleeping)\nTgid:\t7\nPPid:\t3\nUid:\t10\t11\t12\t13\n"
      "Gid:\t20\t21\t22\t23\nNStgid:\t7\t4\t1\n"
      "VmSize:\t 4 kB\nCapEff:\t00000000000000a0\nSeccomp:\t2\n"
      "voluntary_ctxt_switches:\t5\nnonvoluntary_ctxt_switches:\t2\n";
  EXPECT_THAT(
      parse_process_status(text),
      testing::FieldsAre(7, 1, 3, testing::FieldsAre(10, 11, 12, 13),
                         testing::FieldsAre(20, 21, 22, 23), 0xa0, 7, true, false, true, true));
  EXPECT_FALSE(parse_process_status("Uid:\t0\t0\n").user.are_known());
  for (size_t size = 0; size < text.size(); ++size) {
    EXPECT_LE(parse_process_status(text.substr(0, size)).switches, 7);
  }
}

}  // namespace
}  // namespace hotline
