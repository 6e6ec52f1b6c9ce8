#pragma once

#include <sys/types.h>

#include <functional>

#include "base/result.h"
#include "daemon/privilege/account.h"

namespace hotline {

// Runs `check` with these file system ids and without capabilities, so that the kernel answers it
// as it would answer that user. False if the ids cannot be taken.
bool holds_for_user(uid_t uid, gid_t gid, const std::function<bool()>& check);

// Makes this process the user's for good: no capabilities, no way to gain any, and closed to that
// user's debuggers. It must have one thread.
Result<void> become(const Account& account);

}  // namespace hotline
