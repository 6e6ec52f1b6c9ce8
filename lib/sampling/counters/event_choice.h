#pragma once

#include "access/access.h"
#include "base/result.h"
#include "sampling/counters/machine.h"
#include "sampling/sampler.h"

namespace hotline {

// The error for an unknown event name. It lists the known ones.
Error unknown_event(std::string_view name);

// What `-e` may name at once. Each takes two of a profile's columns, and a hardware counter.
inline constexpr size_t most_events = 4;

// The events of a list such as "cycles,instructions". An empty text has none.
Result<std::vector<const CountedEvent*>> events_named(std::string_view list);

// Chooses the event and the rate, and finds out whether the kernel can be sampled, by trying
// counters on the calling thread.
Result<SamplerSetup> choose_event(Access& access, const Machine& machine,
                                  const SamplerOptions& options);

}  // namespace hotline
