#include "daemon/privilege/account.h"

#include "base/text.h"
#include "base/user_database.h"
#include "daemon/log.h"

namespace hotline {

Account account_of(uid_t uid, gid_t group_if_unknown) {
  const auto with_one_group = [uid](gid_t gid, const Error* why) {
    if (why != nullptr) log_warning(fmt::format("user {} gets one group: {}", uid, one_line(*why)));
    return Account{uid, gid, {gid}};
  };
  const auto found = look_up_user(std::to_string(uid));
  if (!found || !*found) return with_one_group(group_if_unknown, found ? nullptr : &found.error());

  const UserEntry& user = **found;
  auto groups = look_up_groups(user);
  if (!groups) return with_one_group(user.gid, &groups.error());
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
