#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/result.h"

namespace hotline {

// The rights that a user has on logging in.
struct Account {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;            // Includes `gid`.
  std::optional<Error> lookup_failure;  // Why groups may be missing. A worker is not told.

  static auto fields(auto& m) { return std::tie(m.uid, m.gid, m.groups); }
};

// Reads the user database, because a running process may have groups that its user lacks. A uid
// that is not in the database gets only `group_if_unknown`.
Account account_of(uid_t uid, gid_t group_if_unknown);

// By name or number.
Result<uid_t> find_user(const std::string& name);

}  // namespace hotline
