#pragma once

#include <sys/types.h>

#include <functional>

#include "base/result.h"
#include "daemon/privilege/account.h"

namespace hotline {

// Runs `check` with these file system ids and without capabilities, so that the kernel answers it
// as it would answer that user. False if the ids cannot be taken.
bool holds_for_user(uid_t uid, gid_t gid, const std::function<bool()>& check);

// Drops privileges for good: this process takes the user's ids, has no capabilities, cannot gain
// any, and cannot be traced by that user. It must have only one thread.
Result<void> become(const Account& account);

}  // namespace hotline
