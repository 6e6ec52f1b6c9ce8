#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>

namespace hotline {

// Call this before starting a thread. The C library starts one with clone3(), and falls back to
// clone() only on ENOSYS. The seccomp filters of older containers and of systemd answer EPERM to
// every call that they do not know, so a filter of our own turns that into ENOSYS.
//
// Children inherit a filter, so the user's command must have been forked before.
inline void prepare_to_start_threads() {
  // Without arguments the call starts nothing: the kernel itself answers EINVAL or ENOSYS.
  if (::syscall(SYS_clone3, nullptr, 0) == 0 || errno != EPERM) return;
  auto steps = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
  const sock_fprog filter{steps.size(), steps.data()};
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

}  // namespace hotline
