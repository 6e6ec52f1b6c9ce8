// The main() of every unit test program. A test that outgrows its memory fails by std::bad_alloc,
// and one that outruns its CPU time ends the program.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <new>
#include <vector>

#include <gmock/gmock.h>

namespace hotline {
namespace {

constexpr rlim_t test_memory_bytes = rlim_t{512} << 20;  // Heap and threads' stacks.
constexpr rlim_t test_cpu_seconds = 20;

void set_cap(decltype(RLIMIT_DATA) resource, rlim_t value) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  limit.rlim_cur = std::min(value, limit.rlim_max);
  ASSERT_EQ(::setrlimit(resource, &limit), 0);
}

class Caps : public testing::EmptyTestEventListener {
 public:
  Caps() { std::signal(SIGXCPU, name_test_and_end); }

  void OnTestStart(const testing::TestInfo& test) override {
    running_test = test.name();
    set_cap(RLIMIT_DATA, test_memory_bytes);
    set_cap(RLIMIT_CPU, std::clock() / CLOCKS_PER_SEC + test_cpu_seconds);
  }

 private:
  static void name_test_and_end(int /*signal*/) {
    for (const char* text : {running_test, " is over its cap on CPU time\n"}) {
      if (::write(STDERR_FILENO, text, std::strlen(text)) < 0) break;
    }
    ::_exit(EXIT_FAILURE);
  }

  static inline const char* running_test = "";
};

TEST(Caps, AreInForce) {
  EXPECT_THROW(std::vector<char>{}.reserve(test_memory_bytes), std::bad_alloc);
  rlimit cpu{};
  ::getrlimit(RLIMIT_CPU, &cpu);
  EXPECT_LE(cpu.rlim_cur, std::clock() / CLOCKS_PER_SEC + test_cpu_seconds);
}

}  // namespace
}  // namespace hotline

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new hotline::Caps);
  const int status = RUN_ALL_TESTS();
  const char* const ci = std::getenv("CI");
  if (ci != nullptr && std::strcmp(ci, "true") == 0 &&
      testing::UnitTest::GetInstance()->skipped_test_count() > 0) {
    std::puts("CI may skip nothing.");
    return EXIT_FAILURE;
  }
  return status;
}
