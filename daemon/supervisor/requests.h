#pragma once

#include <memory>

#include "daemon/supervisor/control_server.h"
#include "daemon/supervisor/profilers.h"

namespace hotline {

// Carries out a request if the caller may make it, and replies, at once or when the workers have.
// Root may ask about any process; others about their own, and they learn nothing of the rest.
void handle_request(const Node& node, Profilers& profilers,
                    const std::shared_ptr<ClientConnection>& client,
                    const control::Request& request);

}  // namespace hotline
