#pragma once

namespace hotline {

// The main function of a worker process; see worker_protocol.h. It drops privileges before it reads
// any of its user's data, and is killed when the supervisor exits.
[[noreturn]] void run_worker();

}  // namespace hotline
