// Each rule looks for one kind of waste. explanation.cpp gives their order.
#pragma once

#include "report/findings/cores.h"
#include "report/findings/evidence.h"

namespace hotline {

using MaybeFinding = std::optional<Finding>;

// warm_up.cpp
bool only_loads_cache(const Evidence& evidence);
MaybeFinding find_compiling(Evidence& evidence);
MaybeFinding find_importing(Evidence& evidence);

// interpreter.cpp
bool collects_at_exit(const Evidence& evidence);
MaybeFinding find_collecting(Evidence& evidence);
MaybeFinding find_dispatch(Evidence& evidence);
MaybeFinding find_callbacks(Evidence& evidence);
MaybeFinding find_interpreted_loops(Evidence& evidence);
MaybeFinding find_interpreted_libraries(Evidence& evidence);

// contention.cpp
MaybeFinding find_oversubscription(Evidence& evidence, const Cores& cores);
MaybeFinding find_gil_contention(Evidence& evidence, const Cores& cores);

// imbalance.cpp
MaybeFinding find_rank_imbalance(Evidence& evidence, const Cores& cores);
MaybeFinding find_thread_imbalance(Evidence& evidence, const Cores& cores);

// waiting.cpp
MaybeFinding find_idle_cores(Evidence& evidence, const Cores& cores);
MaybeFinding find_spinning(Evidence& evidence, const Cores& cores);
MaybeFinding find_communication(Evidence& evidence);

// system.cpp
MaybeFinding find_temporaries(Evidence& evidence);
MaybeFinding find_system_calls(Evidence& evidence);
MaybeFinding find_file_waits(Evidence& evidence);

// scalar_loops.cpp
std::vector<Finding> find_scalar_loops(const Evidence& evidence);

// memory_growth.cpp. Its share is of the peak memory, and it has no seconds.
inline constexpr std::string_view memory_growth_kind = "memory-growth";
MaybeFinding find_memory_growth(const Evidence& evidence);

}  // namespace hotline
