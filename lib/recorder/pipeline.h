#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "access/access.h"
#include "attribution/attribution.h"
#include "base/advice_list.h"
#include "process/host.h"
#include "process/image_store.h"
#include "recorder/loops/hot_loops.h"
#include "recorder/marker_tally.h"
#include "recorder/memory/memory_scanner.h"
#include "recorder/naming/frame_store.h"
#include "recorder/naming/frame_style.h"
#include "recorder/naming/symbolizer.h"
#include "recorder/profile_builder.h"
#include "recorder/recorder.h"
#include "sampling/sampler.h"
#include "unwind/unwinder.h"

namespace hotline {

// CPU time if it is wanted, and then two for each further event: its weight and its samples.
inline std::vector<Column> columns_for(const SamplerSetup& setup, bool with_cpu_time) {
  std::vector<Column> columns;
  if (with_cpu_time) columns.push_back(cpu_time_column());
  for (const SamplerSetup::FurtherEvent& event : setup.further_events) {
    const bool is_time = find_counted_event(event.name)->counts_time();
    columns.push_back({event.name, is_time ? "nanoseconds" : "count"});
    columns.push_back(samples_column_of(event.name));
  }
  return columns;
}

inline std::vector<const CountedEvent*> further_events_of(const SamplerSetup& setup) {
  std::vector<const CountedEvent*> events;
  events.reserve(setup.further_events.size());
  for (const auto& event : setup.further_events) events.push_back(find_counted_event(event.name));
  return events;
}

// The stages that all the processes of one recorder share, in the order in which a sample meets
// them. FollowedProcess::add_sample() takes it through.
struct Pipeline {
  const RecorderOptions options;
  Access& access;
  const Host& host;

  std::unique_ptr<Sampler> sampler;
  const CountedEvent& event = *find_counted_event(sampler->setup().event);
  std::vector<const CountedEvent*> further_events = further_events_of(sampler->setup());
  Duration period = sampler->setup().period();
  bool weights_are_time = sampler->setup().samples_time();
  bool has_cpu_time_column = !weights_are_time || options.sampler.wall;
  std::vector<Column> columns = columns_for(sampler->setup(), has_cpu_time_column);

  ImageStore images{access};
  Unwinder unwinder;
  std::vector<std::byte> joined_stack;  // A sample's copy, continued from a later read.

  Runtimes runtimes = make_runtimes();
  Symbolizer symbolizer{std::bind_front(&Sampler::kernel_function_at, sampler.get()), runtimes,
                        options.internals};
  MarkerTally markers;

  SharedStyle style{.overrides = options.owners};
  FrameStore frames{options.keep_source, options.internals, SourceReader(runtimes)};
  StackTable stacks;
  HotLoops loops;

  Attribution attribution{stacks,
                          {.period = period,
                           .keeps_internals = options.internals,
                           .meanwhile = options.meanwhile,
                           .joins_stacks = options.joins_stacks,
                           .weights_are_time = weights_are_time},
                          [this](const Observation& observation) {
                            observation.touch ? memory.add(observation) : profile.add(observation);
                          }};
  ProfileBuilder profile{host.now(), period, options.internals, columns};

  // These two are used only with SamplerOptions::memory.
  MemoryScanner memory_scanner{host, options.memory_group_of};
  MemoryAccount memory{stacks};

  AdviceList advice;
  uint64_t processes_followed = 0;
  // When a target last did something that can only be looked into while it lasts, such as starting
  // a process or compiling code. For a while after that, events are handled in small batches.
  Timestamp last_change = host.now();
  // When a pool's launcher or a waiting task last had to be read, which only the recorder can do.
  Timestamp last_fleeting_read;
};

}  // namespace hotline
