#pragma once

#include <variant>

#include "base/byte_reader.h"
#include "sampling/rings/record.h"
#include "sampling/rings/stack_keeper.h"

namespace hotline {

// The kernel stopped a counter until the next tick, because it fired too often.
struct Throttled {};

// Nothing, for a record that is damaged or of no interest.
using PerfRecord = std::variant<std::monostate, Record, Switch, Throttled>;

// Decodes a record of a counter that was opened by a CounterRequest. With `keeper`, a sample keeps
// only the part of its copy that is stack.
PerfRecord decode_perf_record(Bytes bytes, StackKeeper* keeper = nullptr);
// The same if the request had a `fault_period`. A sample also gives the address that faulted.
PerfRecord decode_fault_record(Bytes bytes, Address& address, StackKeeper* keeper = nullptr);

}  // namespace hotline
