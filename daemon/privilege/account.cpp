#include "daemon/privilege/account.h"

#include "base/text.h"
#include "base/user_database.h"

namespace hotline {

Account account_of(uid_t uid, gid_t group_if_unknown) {
  Account account{uid, group_if_unknown, {group_if_unknown}};
  const auto found = look_up_user(std::to_string(uid));
  if (!found) account.lookup_failure = found.error();
  if (!found || !*found) return account;

  const UserEntry& user = **found;
  auto groups = look_up_groups(user);
  if (!groups) return {uid, user.gid, {user.gid}, groups.error()};
  return {uid, user.gid, std::move(*groups)};
}

Result<uid_t> find_user(const std::string& name) {
  if (const auto uid = parse_integer<uid_t>(name)) return *uid;
  const auto found = look_up_user(name);
  if (!found) return found.error().within(fmt::format("cannot look up user '{}'", name));
  if (!*found) return failure("there is no user '{}'", name);
  return (*found)->uid;
}

}  // namespace hotline
