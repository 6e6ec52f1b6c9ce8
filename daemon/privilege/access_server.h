#pragma once

#include "access/access.h"
#include "base/result.h"

namespace hotline {

// Answers the request that waits on `socket`, if one does, without blocking. An error means that
// the peer has gone or has broken the protocol.
Result<void> serve_access(int socket, Access& access);

}  // namespace hotline
