#pragma once

#include <memory>

#include "daemon/supervisor/control_server.h"
#include "daemon/supervisor/watches.h"

namespace hotline {

// Carries out a request if the caller may make it, and replies, at once or when the workers have.
// Root may ask about any process; others about their own, and they learn nothing of the rest.
void handle_request(const Node& node, Watches& watches, const std::shared_ptr<Caller>& caller,
                    const control::Request& request);

}  // namespace hotline
