#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

// The site's users and groups. They may come from LDAP or SSSD, whose modules only the system's own
// C library can load, so each question goes to the system's `getent`.
namespace hotline {

struct UserEntry {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
};

// By name or number. Yields nothing if there is no such user.
Result<std::optional<UserEntry>> look_up_user(const std::string& key);

// The groups that the user has on logging in, the primary one first.
Result<std::vector<gid_t>> look_up_groups(const UserEntry& user);

}  // namespace hotline
