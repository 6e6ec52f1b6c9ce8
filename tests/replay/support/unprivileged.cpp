// Takes from the test program all that a replay must do without: root, perf events and BPF.

#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>

#include <gtest/gtest.h>

#include "access/direct_access.h"
#include "tests/replay/support/replay.h"

namespace hotline {
namespace {

void become_nobody() {
  constexpr uid_t nobody = 65534;
  ASSERT_EQ(::setgroups(0, nullptr), 0);
  ASSERT_EQ(::setgid(nobody), 0);
  ASSERT_EQ(::setuid(nobody), 0);
  ASSERT_EQ(::prctl(PR_SET_DUMPABLE, 1), 0);  // Or /proc/self would stay root's.
  ::unsetenv("TMPDIR");
}

void forbid_sampling() {
  std::array<sock_filter, 5> steps = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_bpf, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
  }};
  const sock_fprog filter{steps.size(), steps.data()};
  ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
}

class Unprivileged : public testing::Environment {
  void SetUp() override {
    all_captures();  // Read them first: the checkout may be closed to other users.
    if (::geteuid() == 0) become_nobody();
    forbid_sampling();
  }
};

const auto* const unprivileged = testing::AddGlobalTestEnvironment(new Unprivileged);

TEST(Unprivileged, CannotRecordALiveProcess) {
  EXPECT_NE(::geteuid(), 0U);
  DirectAccess access;
  const auto recorder = Recorder::start(access, {});
  ASSERT_FALSE(recorder);
  EXPECT_EQ(recorder.error().system_code, EPERM) << recorder.error().cause;
}

}  // namespace
}  // namespace hotline
