#pragma once

#include <sys/types.h>

#include <string>
#include <tuple>
#include <vector>

#include "base/result.h"

namespace hotline {

// The rights that a user has on logging in.
struct Account {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;  // With `gid`.

  static auto fields(auto& m) { return std::tie(m.uid, m.gid, m.groups); }
};

// From the user database, not from a process, which may hold a group on loan. An id without an
// entry gets the one group given.
Account account_of(uid_t uid, gid_t group_if_unknown);

// By name or number.
Result<uid_t> find_user(const std::string& name);

}  // namespace hotline
