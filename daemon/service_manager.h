#pragma once

#include <string_view>

#include "base/clock.h"

// What the daemon tells systemd, as sd_notify(3) describes it. libsystemd is not used, because
// distributions ship no archive of it to link statically.
namespace hotline {

// Sends a state such as "READY=1". Does nothing unless systemd has started the daemon.
void notify_systemd(std::string_view state);

// How long systemd waits for "WATCHDOG=1" before it ends the daemon; zero if it does not.
Duration watchdog_timeout();

}  // namespace hotline
