#include "daemon/privilege/credentials.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace hotline {
namespace {

using Capabilities = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

bool exchange_capabilities(long call, Capabilities& sets) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  return ::syscall(call, &header, sets.data()) == 0;
}

// setfsuid() and setfsgid() return no error, only the previous id, so the result is read back.
bool take_file_system_ids(uid_t uid, gid_t gid) {
  ::setfsgid(gid);
  ::setfsuid(uid);
  return static_cast<gid_t>(::setfsgid(gid)) == gid && static_cast<uid_t>(::setfsuid(uid)) == uid;
}

bool has_capabilities() {
  Capabilities ours{};
  return !exchange_capabilities(SYS_capget, ours) || ours[0].permitted != 0 ||
         ours[1].permitted != 0;
}

bool take_groups(const Account& account) {
  return ::setgroups(account.groups.size(), account.groups.data()) == 0 &&
         ::setresgid(account.gid, account.gid, account.gid) == 0;
}

}  // namespace

bool holds_for_user(uid_t uid, gid_t gid, const std::function<bool()>& check) {
  Capabilities ours{};
  if (!exchange_capabilities(SYS_capget, ours)) return false;
  Capabilities dormant = ours;
  for (auto& word : dormant) word.effective = 0;

  const bool holds =
      take_file_system_ids(uid, gid) && exchange_capabilities(SYS_capset, dormant) && check();

  // Abort and be restarted, because carrying on with a user's ids would be unsafe.
  if (!take_file_system_ids(::geteuid(), ::getegid())) std::abort();
  if (!exchange_capabilities(SYS_capset, ours)) std::abort();
  return holds;
}

Result<void> become(const Account& account) {
  // A daemon run by an ordinary user serves only that user, so it has no privileges to drop. Its
  // workers must stay dumpable, or it could not open counters on them.
  if (::geteuid() != 0 && !has_capabilities()) return {};
  // Capabilities are dropped last: until then they keep the user from tracing this process.
  if (::prctl(PR_SET_KEEPCAPS, 1) != 0 || (::geteuid() == 0 && !take_groups(account)) ||
      ::setresuid(account.uid, account.uid, account.uid) != 0) {
    return system_failure("cannot become user {}", account.uid);
  }
  Capabilities none{};
  if (::prctl(PR_SET_DUMPABLE, 0) != 0 || ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      !exchange_capabilities(SYS_capset, none)) {
    return system_failure("cannot give up privileges");
  }
  return {};
}

}  // namespace hotline
