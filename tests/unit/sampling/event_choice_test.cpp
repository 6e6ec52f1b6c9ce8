#include "sampling/counters/event_choice.h"

#include <linux/perf_event.h>

#include <set>

#include <gmock/gmock.h>

#include "access/direct_access.h"
#include "base/memory_map.h"
#include "sampling/rings/ring_sizes.h"
#include "tests/unit/sampling/child.h"
#include "tests/unit/support/scratch_directory.h"

namespace hotline {
namespace {

using testing::HasSubstr;

// Stands in for a PMU with the kernel's software events.
class MadeUpPmu : public DirectAccess {
 public:
  Result<UniqueFd> open_counter(const CounterRequest& request) override {
    if (request.frequency == 0) return DirectAccess::open_counter(request);
    if ((request.flags & CounterRequest::kernel) != 0) return failure("kernel").caused_by(EACCES);
    CounterRequest instead = request;
    if (request.type != PERF_TYPE_SOFTWARE) {
      if (refusal != 0) return failure("refused").caused_by(refusal);
      asked.emplace(request.cpu, request.pmu);
      instead.type = PERF_TYPE_SOFTWARE;
      instead.config = PERF_COUNT_SW_CPU_CLOCK;
      if (counts_zero) instead.frequency = 0;
    }
    return DirectAccess::open_counter(instead);
  }

  Result<BpfFiles> open_bpf(const BpfRequest& /*request*/) override {
    return failure("no BPF today").with_fix("Ask tomorrow.");
  }

  int refusal = 0;
  bool counts_zero = false;
  std::set<std::pair<int, uint32_t>> asked;  // CPU and PMU.
};

class EventChoice : public testing::Test {
 protected:
  void SetUp() override {
    const auto trial = choose({.event = "cpu-clock"});
    if (!trial) GTEST_SKIP() << trial.error().cause;
  }

  Result<SamplerSetup> choose(const SamplerOptions& options) {
    return choose_event(access, machine, options);
  }

  void expect_fallback(const std::string& reason) {
    const SamplerSetup setup = choose({}).value();
    EXPECT_EQ(setup.event, "cpu-clock");
    EXPECT_EQ(setup.unit, "nanoseconds");
    EXPECT_THAT(setup.fallbacks.at(0).problem, HasSubstr(reason));
    const Error error = choose({.event = "cycles"}).error();
    EXPECT_THAT(error.cause, HasSubstr(reason));
    EXPECT_THAT(error.fix, HasSubstr("-e cpu-clock"));
  }

  MadeUpPmu access;
  Machine machine{.cpus = Machine::read().cpus, .max_frequency = 4000};
};

TEST_F(EventChoice, TakesCyclesFromAPmuThatCounts) {
  const SamplerSetup setup = choose({}).value();
  EXPECT_EQ(setup.event, "cycles");
  EXPECT_EQ(setup.unit, "count");
  EXPECT_FALSE(setup.sees_kernel);
  EXPECT_THAT(setup.advice, testing::IsEmpty());
}

TEST_F(EventChoice, MeasuresHowFastCyclesPass) {
  // The made-up cycles are nanoseconds.
  EXPECT_NEAR(choose({})->clock_khz, 1'000'000, 20'000);
  machine.top_clock_khz = 5'000'000;
  EXPECT_EQ(choose({})->clock_khz, 2'500'000);
}

// The kernel reports a counter as enabled but not running while its thread is on another CPU, just
// as it does while other tools have the PMU.
TEST_F(EventChoice, SaysForHowMuchOfTheTimeItHadThePmu) {
  const std::vector<int> cpus = own_cpus();
  if (cpus.size() < 2) GTEST_SKIP() << "needs two CPUs";
  const auto sample_on = [&](std::vector<int> known_cpus) {
    machine.cpus = std::move(known_cpus);
    Child child([&](const Child::Pause& pause) {
      pause();
      for (const int cpu : {cpus[0], cpus[1], cpus[1], cpus[1]}) {
        bind_to(cpu);
        spin_for(std::chrono::milliseconds(50));
      }
    });
    auto sampler = start_sampler(access, {}, machine).value();
    EXPECT_TRUE(sampler->follow(child.pid(), FollowFrom::Now));
    child.run_to_end();
    sampler->finish();
    return std::pair(sampler->setup(), static_cast<double>(sampler->totals().counted_weight));
  };
  const auto [alone, counted] = sample_on(cpus);
  EXPECT_THAT(alone.advice, testing::IsEmpty());
  const auto [shared, estimated] = sample_on({cpus[0]});
  EXPECT_THAT(shared.advice.at(0).problem, testing::ContainsRegex("only [123][0-9]% of the time"));
  EXPECT_NEAR(estimated / counted, 1, 0.5);
}

TEST_F(EventChoice, FallsBackWithoutAPmu) {
  for (const int code : {ENOENT, EOPNOTSUPP}) {
    access.refusal = code;
    expect_fallback("no PMU");
  }
}

TEST_F(EventChoice, FallsBackFromAPmuThatCountsZero) {
  access.counts_zero = true;
  expect_fallback("counts nothing");
}

TEST_F(EventChoice, DoesNotTakeARefusalForAMissingPmu) {
  access.refusal = EACCES;
  EXPECT_EQ(choose({}).error().system_code, EACCES);
}

TEST_F(EventChoice, ClampsTheRateAndSaysSo) {
  const SamplerSetup setup = choose({.frequency = 9999}).value();
  EXPECT_EQ(setup.frequency, 4000);
  EXPECT_THAT(setup.advice.at(0).fix, HasSubstr("perf_event_max_sample_rate=9999"));
}

TEST_F(EventChoice, RefusesWhatMakesNoSense) {
  EXPECT_THAT(choose({.event = "cycels"}).error().fix, HasSubstr("cycles, cpu-clock"));
  EXPECT_TRUE(choose({.frequency = 0}).error().is_usage);
  EXPECT_TRUE(choose({.event = "cycles", .wall = true}).error().is_usage);
  EXPECT_EQ(choose({.wall = true})->event, "cpu-clock");
}

TEST_F(EventChoice, RefusesWallClockTimeUnderAShiftedClock) {
  const ScratchDirectory root;
  const auto is_shifted = [&](std::string_view offsets) {
    root.write("proc/self/timens_offsets", offsets);
    machine.is_clock_shifted = Machine::read(root / "").is_clock_shifted;
    return machine.is_clock_shifted;
  };
  EXPECT_FALSE(is_shifted("monotonic 0 0\nboottime 1000 0\n"));
  EXPECT_TRUE(is_shifted("monotonic -1000 0\nboottime 0 0\n"));
  EXPECT_THAT(choose({.wall = true}).error().cause, HasSubstr("time namespace"));
}

TEST_F(EventChoice, FallsBackFromBpfOnlyIfItMayAndSaysWhy) {
  const SamplerSetup setup = start_sampler(access, {}, machine).value()->setup();
  EXPECT_EQ(setup.kind, SamplerKind::Perf);
  EXPECT_THAT(setup.fallbacks.at(0).problem, HasSubstr("no BPF today"));
  EXPECT_THAT(start_sampler(access, {.kind = SamplerKind::Bpf}, machine).error().fix,
              HasSubstr("Ask tomorrow."));
}

TEST_F(EventChoice, CountsEachKindOfCoreWithItsOwnPmu) {
  const int cpu = own_cpus().front();
  machine.cpus = {cpu};
  machine.hybrid_pmus = {{.type = 4, .cpus = {cpu + 1}}, {.type = 10, .cpus = {cpu}}};
  const Child child([](const Child::Pause& pause) { pause(); });
  ASSERT_TRUE(start_sampler(access, {}, machine).value()->follow(child.pid(), FollowFrom::Now));
  EXPECT_THAT(access.asked,
              testing::ElementsAre(std::pair(-1, 4U), std::pair(-1, 10U), std::pair(cpu, 10U)));
}

TEST(Machine, FindsTheKindsOfCore) {
  const ScratchDirectory root;
  const auto write = [&](const std::string& name, const std::string& text) {
    root.write("sys/" + name, text + '\n');
  };
  write("devices/system/cpu/online", "0-2,5");
  write("bus/event_source/devices/cpu_core/cpus", "0-1");
  write("bus/event_source/devices/cpu_core/type", "4");
  write("bus/event_source/devices/uncore/type", "12");
  EXPECT_EQ(Machine::read(root.path()).pmu_of(0), 0);

  write("bus/event_source/devices/cpu_atom/cpus", "2,5");
  write("bus/event_source/devices/cpu_atom/type", "10");
  const Machine machine = Machine::read(root.path());
  EXPECT_THAT(machine.cpus, testing::ElementsAre(0, 1, 2, 5));
  EXPECT_EQ(machine.pmu_of(1), 4);
  EXPECT_EQ(machine.pmu_of(5), 10);
  EXPECT_THAT(machine.pmus_for(*find_counted_event("cpu-clock")), testing::ElementsAre(0));
}

TEST(RingSizes, ARingIsReadWhileItHasRoomForALongStallOrElseIsAQuarterFull) {
  const RingTraffic traffic{.stack_copies_per_second = 1000};  // 64 KiB in each millisecond.
  EXPECT_EQ(traffic.time_until_full(8 << 20), std::chrono::milliseconds(128));
  EXPECT_EQ(traffic.time_until_full(2 << 20), std::chrono::milliseconds(32));
  EXPECT_EQ(RingTraffic{.stack_copies_per_second = 2000}.time_until_full(128 << 10),
            std::chrono::milliseconds(2));
  EXPECT_EQ(RingTraffic().time_until_full(128 << 10), Duration::max());
}

TEST(RingSizes, CopiesAreShortenedOnlyForTinyRingsAndForHighRatesOnCrowdedCpus) {
  const auto copy_bytes = [](uint32_t rate, size_t ring_kib, bool is_crowded) {
    const RingTraffic traffic{.stack_copies_per_second = rate, .is_crowded = is_crowded};
    return traffic.stack_copy_bytes(ring_kib << 10);
  };
  EXPECT_EQ(copy_bytes(999, 512, true), max_stack_copy);
  EXPECT_EQ(copy_bytes(1999, 512, true), 16 << 10);
  EXPECT_EQ(copy_bytes(1999, 512, false), max_stack_copy);
  EXPECT_EQ(copy_bytes(199, 128, true), 32 << 10);
  EXPECT_EQ(copy_bytes(9999, 16, true), 4 << 10);
  EXPECT_EQ(copy_bytes(0, 128, true), 0);
}

TEST(RingSizes, FollowTheRateWithinTheLimits) {
  const auto ring_kib = [](uint32_t rate, size_t rings, size_t lockable) {
    return RingTraffic{.stack_copies_per_second = rate}.ring_bytes(rings, {}, lockable) >> 10;
  };
  EXPECT_EQ(ring_kib(19, 2, SIZE_MAX), 256);
  EXPECT_EQ(ring_kib(99'999, 2, SIZE_MAX), 8192);
  EXPECT_EQ(ring_kib(999, 128, SIZE_MAX), 1024);
  EXPECT_EQ(ring_kib(999, 2, 2 * ((512 << 10) + page_size())), 512);
  EXPECT_EQ(ring_kib(999, 600, 1 << 20), 0);
  EXPECT_EQ(bpf_ring_bytes(999, {256, 256}, {}), max_bpf_ring_bytes);
}

}  // namespace
}  // namespace hotline
