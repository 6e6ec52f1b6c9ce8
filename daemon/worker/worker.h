#pragma once

namespace hotline {

// The whole life of a worker process; see orders.h. It becomes its user before it looks at anything
// of theirs, and dies with the supervisor.
[[noreturn]] void run_worker();

}  // namespace hotline
