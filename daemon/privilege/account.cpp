#include "daemon/privilege/account.h"

#include <grp.h>
#include <pwd.h>

#include "base/text.h"

namespace hotline {

Account account_of(uid_t uid, gid_t group_if_unknown) {
  const passwd* entry = ::getpwuid(uid);
  if (entry == nullptr) return {uid, group_if_unknown, {group_if_unknown}};

  Account account{uid, entry->pw_gid, {entry->pw_gid}};
  const std::string name = entry->pw_name;
  // A call that finds too little room says how much it needs.
  for (int count = 1, found = -1; found < 0; account.groups.resize(count)) {
    found = ::getgrouplist(name.c_str(), account.gid, account.groups.data(), &count);
  }
  return account;
}

Result<uid_t> find_user(const std::string& name) {
  if (const auto uid = parse_integer<uid_t>(name)) return *uid;
  if (const passwd* entry = ::getpwnam(name.c_str())) return entry->pw_uid;
  return failure("there is no user '{}'", name);
}

}  // namespace hotline
