#include "sampling/sampler.h"

#include <sys/prctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <latch>
#include <mutex>
#include <numeric>
#include <set>
#include <thread>

#include <gmock/gmock.h>

#include "access/direct_access.h"
#include "sampling/backend/kernel_symbols.h"
#include "sampling/counters/machine.h"
#include "sampling/sleep/sleep_reader.h"
#include "tests/unit/sampling/child.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

template <class What>
auto count_of(const std::vector<Event>& events) {
  return std::ranges::count_if(
      events, [](const Event& event) { return std::holds_alternative<What>(event.what); });
}

// By a hypervisor, from all CPUs since boot.
double stolen_milliseconds() {
  std::ifstream stat("/proc/stat");
  std::string column;
  for (int i = 0; i <= 8; ++i) stat >> column;
  return 1000 * std::stod(column) / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

// cpu-clock runs on while time is stolen, whereas the clock that spin_for() reads stands still.
class CpuTimeMatcher {
 public:
  auto about(double milliseconds, double tolerance) const {
    // Capped, so that a thread that is counted twice always fails.
    const double stolen = std::min(stolen_milliseconds() - stolen_before_, milliseconds / 2);
    return testing::AllOf(testing::Ge(milliseconds - tolerance),
                          testing::Le(milliseconds + tolerance + stolen));
  }

 private:
  double stolen_before_ = stolen_milliseconds();
};

class SamplerTest : public testing::TestWithParam<SamplerKind> {
 protected:
  void SetUp() override {
    const auto trial = start_sampler(access, options);
    if (!trial) GTEST_SKIP() << trial.error().cause;
  }

  std::vector<Event> record(Child& child) {
    sampler = start_sampler(access, options, machine).value();
    for (int twice = 0; twice < 2; ++twice) {
      const auto followed = sampler->follow(child.pid(), FollowFrom::Now);
      EXPECT_TRUE(followed) << followed.error().cause;
    }
    child.run_to_end();
    return sampler->finish();
  }

  // Two threads before the attach and two after it each spin for 100 ms.
  void expect_four_like_threads() {
    Child child([](const Child::Pause& pause) {
      std::latch go(1);
      const auto work = [&] {
        go.wait();
        std::this_thread::sleep_for(100ms);
        spin_for(100ms);
      };
      const std::array before{std::jthread(work), std::jthread(work)};
      pause();
      const std::array after{std::jthread(work), std::jthread(work)};
      go.count_down();
    });
    const CpuTimeMatcher cpu_time;
    const std::vector<Event> events = record(child);
    auto sums = milliseconds_by_thread(events);
    sums.erase(child.pid());
    EXPECT_EQ(sums.size(), 4);
    for (const auto& [tid, milliseconds] : sums) EXPECT_THAT(milliseconds, cpu_time.about(100, 30));
    EXPECT_EQ(count_of<ThreadStarted>(events), 2);
    EXPECT_TRUE(std::ranges::is_sorted(events, {}, &Event::time));
    const double counted = static_cast<double>(sampler->totals().counted_weight) / 1e6;
    EXPECT_THAT(counted, cpu_time.about(400, 80));
  }

  DirectAccess access;
  Machine machine = Machine::read();
  SamplerOptions options{.event = "cpu-clock", .frequency = 499, .kind = GetParam()};
  std::unique_ptr<Sampler> sampler;
};

TEST_P(SamplerTest, SamplesEachThreadOnce) { expect_four_like_threads(); }

// The rings that this process has mapped, with their pages of positions.
size_t bytes_in_rings() {
  size_t bytes = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const size_t size =
        std::stoul(line.substr(line.find('-') + 1), nullptr, 16) - std::stoul(line, nullptr, 16);
    if (line.ends_with("[perf_event]")) bytes += size;
    if (line.ends_with("bpf-map")) bytes += size / 2;  // Its data is mapped twice in a row.
  }
  return bytes;
}

TEST_P(SamplerTest, LocksLittleForARankOnOneOfManyCpus) {
  const int cpu = own_cpus().front();
  machine.cpus.resize(128);
  std::iota(machine.cpus.begin(), machine.cpus.end(), cpu);
  for (const uint32_t frequency : {19, 199, 999, 9999}) {
    const Child rank([&](const Child::Pause& pause) {
      bind_to(cpu);
      pause();
    });
    options.frequency = frequency;
    options.expected_targets = {rank.pid()};
    const auto own = start_sampler(access, options, machine).value();
    ASSERT_TRUE(own->follow(rank.pid(), FollowFrom::Now));
    EXPECT_THAT(bytes_in_rings(), testing::AllOf(testing::Ge(256 << 10), testing::Le(4 << 20)));
    EXPECT_THAT(own->setup().advice, testing::IsEmpty());
  }
}

TEST_P(SamplerTest, FollowsThreadsThatBindThemselvesToOtherCpus) {
  const std::vector<int> cpus = own_cpus();
  if (cpus.size() < 2) GTEST_SKIP() << "needs two CPUs";
  Child child([&](const Child::Pause& pause) {
    const auto work_on = [](int cpu) {
      bind_to(cpu);
      std::this_thread::sleep_for(300ms);
      spin_for(100ms);
    };
    bind_to(cpus[0]);
    pause();
    const std::array threads{std::jthread(work_on, cpus[0]), std::jthread(work_on, cpus[1])};
  });
  const CpuTimeMatcher cpu_time;
  auto sums = milliseconds_by_thread(record(child));
  sums.erase(child.pid());
  const auto worker = testing::Pair(testing::_, cpu_time.about(100, 30));
  EXPECT_THAT(sums, testing::ElementsAre(worker, worker));
}

TEST_P(SamplerTest, GivesEachThreadARingWhenThereAreManyCpus) {
  machine.cpus.assign(4096, own_cpus().front());
  expect_four_like_threads();
  EXPECT_THAT(sampler->setup().advice.back().problem, testing::HasSubstr("too many threads"));
}

TEST_P(SamplerTest, FindsWhatNewThreadsStartBeforeTheyHaveTheirRings) {
  machine.cpus.assign(4096, own_cpus().front());
  Child child([](const Child::Pause& pause) {
    const auto work = [] {
      std::this_thread::sleep_for(500ms);
      spin_for(100ms);
    };
    pause();
    std::jthread([&] {
      if (::fork() == 0) {
        if (::fork() == 0) work();
        ::wait(nullptr);
        ::_exit(0);
      }
      std::jthread(work).join();
      ::wait(nullptr);
    }).join();
  });
  const CpuTimeMatcher cpu_time;
  auto sums = milliseconds_by_thread(record(child));
  // The others only fork and exit, which takes over 20 ms under AddressSanitizer.
  std::erase_if(sums, [](const auto& sum) { return sum.second < 60; });
  const auto worker = testing::Pair(testing::_, cpu_time.about(100, 30));
  EXPECT_THAT(sums, testing::ElementsAre(worker, worker));
}

TEST_P(SamplerTest, ReportsTheExitOfThreadsTooBriefToGetARing) {
  machine.cpus.assign(4096, own_cpus().front());
  Child child([](const Child::Pause& pause) {
    pause();
    // Some end before they are heard of, and some while their rings are being made.
    for (int i = 0; i < 200; ++i) std::jthread([] { spin_for(1ms); }).join();
  });
  const std::vector<Event> events = record(child);
  std::set<pid_t> live;
  for (const Event& event : events) {
    if (std::holds_alternative<ThreadStarted>(event.what)) live.insert(event.tid);
    if (std::holds_alternative<ThreadExited>(event.what)) live.erase(event.tid);
  }
  EXPECT_EQ(count_of<ThreadStarted>(events), 200);
  EXPECT_THAT(live, testing::IsEmpty());
}

TEST_P(SamplerTest, SaysWhoseCountersAFollowedChildHas) {
  sampler = start_sampler(access, options).value();
  Child child([](const Child::Pause& pause) { pause(); });
  ASSERT_EQ(sampler->follow(child.pid(), FollowFrom::Now).value(), child.pid());
  ASSERT_EQ(sampler->follow(::getpid(), FollowFrom::Now).value(), ::getpid());
  Child inheritor([](const Child::Pause& pause) { pause(); });
  EXPECT_EQ(sampler->follow(inheritor.pid(), FollowFrom::Now).value(), ::getpid());
}

TEST_P(SamplerTest, SamplesHaveRegistersAndTheStack) {
  static constexpr uint64_t mark = 0x1122334455667788;
  Child child([](const Child::Pause& pause) {
    pause();
    const volatile uint64_t on_stack = mark;
    spin_for(50ms);
    static_cast<void>(on_stack);
  });
  int marked = 0;
  for (const Event& event : record(child)) {
    const auto* sample = std::get_if<Sample>(&event.what);
    if (sample == nullptr || !sample->registers.sp()) continue;
    marked += !std::ranges::search(sample->stack, std::as_bytes(std::span(&mark, 1))).empty();
  }
  EXPECT_GE(marked, 15);
}

TEST_P(SamplerTest, ReportsMappingsForksAndExecs) {
  Child child([](const Child::Pause& pause) {
    pause();
    std::this_thread::sleep_for(150ms);
    if (::fork() == 0) ::execl("/bin/true", "true", nullptr);
    ::wait(nullptr);
  });
  const std::vector<Event> events = record(child);
  EXPECT_EQ(count_of<ThreadStarted>(events), 1);
  EXPECT_EQ(count_of<Executed>(events), 1);
  EXPECT_EQ(count_of<ThreadExited>(events), 2);
  EXPECT_TRUE(std::ranges::any_of(events, [](const Event& event) {
    const auto* mapping = std::get_if<CodeMapped>(&event.what);
    return mapping != nullptr && mapping->path.ends_with("/true") && mapping->inode != 0;
  }));
}

TEST_P(SamplerTest, CountsWhatAFullQueueDrops) {
  options.queue_bytes = 64 << 10;
  Child child([](const Child::Pause& pause) {
    pause();
    spin_for(200ms);
  });
  const CpuTimeMatcher cpu_time;
  const std::vector<Event> events = record(child);
  EXPECT_GT(sampler->totals().lost_records, 40);
  const auto taken = static_cast<double>(count_of<Sample>(events) + sampler->totals().lost_records);
  EXPECT_THAT(1000 * taken / options.frequency, cpu_time.about(200, 60));
  EXPECT_EQ(count_of<ThreadExited>(events), 1);
}

TEST_P(SamplerTest, CountsSleepThatBeganBeforeTheAttachAndOutlastsIt) {
  options.wall = true;
  Child child([](const Child::Pause& pause) { pause(); });
  while (!is_asleep(child.pid())) std::this_thread::yield();
  sampler = start_sampler(access, options).value();
  ASSERT_TRUE(sampler->follow(child.pid(), FollowFrom::Now));
  std::this_thread::sleep_for(100ms);
  const std::vector<Event> events = sampler->finish();
  EXPECT_GE(milliseconds_by_thread(events)[child.pid()], 95);
  for (const Event& event : events) {
    const auto& sample = std::get<Sample>(event.what);
    EXPECT_TRUE(sample.off_cpu && !sample.stack.empty());
  }
}

// Hands a byte to and fro between this thread and a new one, until this one has used `cpu_time`.
void play_ping_pong(Duration cpu_time) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) ::_exit(1);
  const std::jthread echo([far = UniqueFd(ends[1])] {
    for (char byte = 0; ::read(far.get(), &byte, 1) == 1 && ::write(far.get(), &byte, 1) == 1;) {
    }
  });
  const UniqueFd near(ends[0]);
  for (const Duration end = thread_cpu_time() + cpu_time; thread_cpu_time() < end;) {
    char byte = 0;
    if (::write(near.get(), &byte, 1) != 1 || ::read(near.get(), &byte, 1) != 1) ::_exit(1);
  }
}

TEST_P(SamplerTest, CountsALongSleepOnceThoughAStormOfSwitchesComesAndGoes) {
  options.wall = true;
  Child child([](const Child::Pause& pause) {
    pause();
    std::jthread([] {
      play_ping_pong(200ms);
      std::this_thread::sleep_for(400ms);
    }).join();
  });
  const Timestamp began = Clock::now();
  const std::vector<Event> events = record(child);
  const double slept = milliseconds_by_thread(events)[child.pid()];
  EXPECT_GT(slept, 590);
  EXPECT_LT(slept, 1000 * seconds_in(Clock::now() - began));
}

TEST_P(SamplerTest, CountsTheSleepOfNewThreadsFromTheirStart) {
  options.wall = true;
  Child child([](const Child::Pause& pause) {
    pause();
    for (int i = 0; i < 50; ++i) std::jthread([] { std::this_thread::sleep_for(1ms); }).join();
  });
  const auto all_threads = static_cast<double>(count_of<ThreadStarted>(record(child)));
  // Each of them sleeps, and the first thread waits for it.
  EXPECT_GE(static_cast<double>(sampler->totals().counted_weight) / 1e6, 1.9 * all_threads);
  EXPECT_EQ(all_threads, 50);
}

TEST_P(SamplerTest, CountsTheSecondSleepOfAThreadThatGetsItsRingLate) {
  options.wall = true;
  machine.cpus.assign(4096, own_cpus().front());
  Child child([](const Child::Pause& pause) {
    pause();
    std::jthread([] {
      std::this_thread::sleep_for(200us);
      std::this_thread::sleep_for(1s);
    }).join();
  });
  auto sums = milliseconds_by_thread(record(child));
  sums.erase(child.pid());
  ASSERT_EQ(sums.size(), 1);
  EXPECT_GT(sums.begin()->second, 700);
}

TEST_P(SamplerTest, NamesKernelFunctionsAsTheKernelsListDoes) {
  const KernelSymbols listed = KernelSymbols::load(access);
  if (listed.empty()) GTEST_SKIP() << "the kernel hides its addresses";
  Child child([](const Child::Pause& pause) {
    pause();
    while (thread_cpu_time() < 200ms) ::getppid();
  });
  int frames = 0;
  int alike = 0;
  for (const Event& event : record(child)) {
    const auto* sample = std::get_if<Sample>(&event.what);
    for (const Address pc : sample != nullptr ? sample->kernel_frames : std::vector<Address>()) {
      ++frames;
      alike += sampler->kernel_function_at(pc).value_or("") == listed.name_at(pc);
    }
  }
  EXPECT_GT(2 * alike, frames);  // Some functions have several names.
  EXPECT_EQ(sampler->kernel_function_at(Address(0x1000)), std::nullopt);
}

TEST_P(SamplerTest, TakesASnapshotOfASleepingThread) {
  Child child([](const Child::Pause& pause) { pause(); });
  while (!is_asleep(child.pid())) std::this_thread::yield();
  sampler = start_sampler(access, options).value();
  ASSERT_TRUE(sampler->follow(child.pid(), FollowFrom::Now));
  std::this_thread::sleep_for(20ms);
  sampler->request_snapshot(child.pid(), child.pid());
  std::atomic<pid_t> running = 0;
  const std::jthread spinner([&](const std::stop_token& stop) {
    const pid_t tid = ::gettid();
    while (!stop.stop_requested()) running = tid;
  });
  while (running == 0) std::this_thread::yield();
  sampler->request_snapshot(::getpid(), running);
  const std::vector<Event> events = sampler->finish();
  ASSERT_EQ(events.size(), 1);
  const auto& sample = std::get<Sample>(events[0].what);
  EXPECT_TRUE(sample.off_cpu && sample.weight == 0 && !sample.stack.empty());
}

TEST_P(SamplerTest, RepeatsASnapshotDuringALongBatch) {
  Child child([](const Child::Pause& pause) {
    std::thread([] {
      while (true) asm volatile("");
    }).detach();
    pause();
  });
  sampler = start_sampler(access, options).value();
  ASSERT_TRUE(sampler->follow(child.pid(), FollowFrom::Now));
  const auto is_snapshot = [](const Event& event) {
    const auto* sample = std::get_if<Sample>(&event.what);
    return sample != nullptr && sample->off_cpu;
  };
  // An interrupt can end a batch early.
  ptrdiff_t snapshots = 0;
  for (int batch = 0; batch < 200 && snapshots < 5; ++batch) {
    sampler->request_snapshot(child.pid(), child.pid());
    snapshots = std::ranges::count_if(
        sampler->is_repetitive() ? sampler->take_repetitions(200ms, 10ms) : sampler->take(1s, {}),
        is_snapshot);
  }
  EXPECT_GE(snapshots, 5);
}

constexpr int crowd_size = 40;

// Starts threads one by one, which each spin for 20 ms once `meanwhile` has returned. A thread
// renames itself as its turn begins and ends, which puts both times among the events.
void run_crowd(Duration between_starts, const std::function<void()>& meanwhile) {
  std::latch go(1);
  std::mutex turn;  // All at once could keep the sampler's thread off the CPU, and lose samples.
  const std::jthread starter([&] {
    std::vector<std::jthread> threads;
    for (int i = 0; i < crowd_size; ++i) {
      threads.emplace_back([&] {
        go.wait();
        const std::scoped_lock lock(turn);
        ::prctl(PR_SET_NAME, "spinning");
        spin_for(20ms);
        ::prctl(PR_SET_NAME, "done");
      });
      std::this_thread::sleep_for(between_starts);
    }
  });
  meanwhile();
  go.count_down();
}

// A turn lasts over 20 ms if a hypervisor steals time, and cpu-clock counts that time too.
void expect_each_of_crowd_once(const std::vector<Event>& events) {
  std::map<pid_t, std::vector<Timestamp>> turns;
  for (const Event& event : events) {
    if (std::holds_alternative<ThreadRenamed>(event.what)) turns[event.tid].push_back(event.time);
  }
  EXPECT_EQ(turns.size(), crowd_size);
  for (const auto& [tid, turn] : turns) {
    std::vector<Event> during;
    std::ranges::copy_if(events, std::back_inserter(during), [&](const Event& event) {
      return event.tid == tid && event.time >= turn.front() && event.time <= turn.back();
    });
    const double lasted = 1000 * seconds_in(turn.back() - turn.front());
    EXPECT_THAT(milliseconds_by_thread(during)[tid],
                testing::AllOf(testing::Gt(10), testing::Lt(lasted + 12)))
        << "losses: " << count_of<RecordsLost>(events);
  }
}

TEST_P(SamplerTest, NeitherMissesNorDoublesThreadsThatStartDuringTheAttach) {
  sampler = start_sampler(access, options).value();
  Child child([](const Child::Pause& pause) {
    run_crowd(100us, [&] {
      pause();
      std::this_thread::sleep_for(200ms);
    });
  });
  ASSERT_TRUE(sampler->follow(child.pid(), FollowFrom::Now));
  child.run_to_end();
  expect_each_of_crowd_once(sampler->finish());
}

// Leaves time for threads to start between the listing of a process's threads and their counters.
class SlowAccess : public DirectAccess {
 public:
  Result<UniqueFd> open_counter(const CounterRequest& request) override {
    std::this_thread::sleep_for(2ms);
    return DirectAccess::open_counter(request);
  }
};

TEST_P(SamplerTest, NeitherMissesNorDoublesTheThreadsOfAChildForkedAtTheAttach) {
  SlowAccess slow_access;
  const auto slow_sampler = start_sampler(slow_access, options).value();
  Child child([](const Child::Pause& pause) {
    pause();
    if (::fork() == 0) run_crowd(1ms, [] { std::this_thread::sleep_for(1s); });
    ::wait(nullptr);
  });
  ASSERT_TRUE(slow_sampler->follow(child.pid(), FollowFrom::Now));
  child.run_to_end();
  expect_each_of_crowd_once(slow_sampler->finish());
}

// Asks for BPF samplers as the daemon's supervisor does for a worker.
class OneUsersAccess : public DirectAccess {
 public:
  static constexpr uid_t user = 61001;

  Result<BpfFiles> open_bpf(const BpfRequest& request) override {
    BpfRequest restricted = request;
    restricted.user = user;
    return DirectAccess::open_bpf(restricted);
  }
};

TEST(BpfSampler, SamplesATaskOnlyWhileItIsItsUsersAndDumpable) {
  OneUsersAccess access;
  const auto sampler =
      start_sampler(access, {.event = "cpu-clock", .frequency = 999, .kind = SamplerKind::Bpf});
  if (!sampler || ::geteuid() != 0) GTEST_SKIP() << "needs root and BPF";
  Child child([](const Child::Pause& pause) {
    pause();
    spin_for(100ms);
    if (::setuid(OneUsersAccess::user) != 0) ::_exit(1);
    spin_for(100ms);
    ::prctl(PR_SET_DUMPABLE, 1);
    spin_for(50ms);
    ::prctl(PR_SET_DUMPABLE, 0);
    spin_for(100ms);
  });
  ASSERT_TRUE((*sampler)->follow(child.pid(), FollowFrom::Now));
  const CpuTimeMatcher cpu_time;
  child.run_to_end();
  const double sampled = milliseconds_by_thread((*sampler)->finish())[child.pid()];
  EXPECT_THAT(sampled, cpu_time.about(50, 20));
}

INSTANTIATE_TEST_SUITE_P(Each, SamplerTest, testing::Values(SamplerKind::Perf, SamplerKind::Bpf),
                         [](const auto& test) {
                           return test.param == SamplerKind::Bpf ? "Bpf" : "Perf";
                         });

}  // namespace
}  // namespace hotline
