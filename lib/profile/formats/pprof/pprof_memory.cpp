#include "profile/formats/pprof/pprof_memory.h"

#include <algorithm>
#include <vector>

#include <protozero/pbf_builder.hpp>

#include "profile/formats/pprof/pprof_message.h"
#include "profile/formats/pprof/pprof_schema.h"

namespace hotline::pprof {

std::string encode_snapshot(uint64_t series, const MemorySeries::Snapshot& snapshot,
                            WallClock::time_point start,
                            std::span<const uint32_t> sample_of_entry) {
  using enum SnapshotField;
  std::map<uint32_t, uint64_t> by_sample;
  for (const auto& [entry, bytes] : snapshot.holdings) by_sample[sample_of_entry[entry]] += bytes;
  std::vector<uint64_t> numbers;
  uint32_t last = 0;
  for (const auto& [sample, bytes] : by_sample) {
    numbers.push_back(sample - std::exchange(last, sample));
    numbers.push_back(bytes);
  }
  std::string bytes;
  protozero::pbf_builder<SnapshotField> message(bytes);
  const auto add_time = [&](SnapshotField field, WallClock::time_point time) {
    message.add_uint64(field, std::max(Duration(time - start), Duration()).count());
  };
  message.add_uint64(Series, series);
  add_time(TimeNanos, snapshot.time);
  add_time(FromNanos, snapshot.span.start);
  add_time(UntilNanos, snapshot.span.end);
  message.add_packed_uint64(Holdings, numbers.begin(), numbers.end());
  return bytes;
}

Result<void> decode_snapshot(std::string_view message, WallClock::time_point start,
                             std::span<const std::optional<uint32_t>> entry_of_sample,
                             MemorySeriesMap& memory) {
  using enum SnapshotField;
  // Within these bounds neither times nor sums can overflow.
  constexpr uint64_t latest_nanosecond = uint64_t{1} << 60;
  constexpr uint64_t most_bytes = uint64_t{1} << 52;
  const auto time_in = [&](SnapshotField field) {
    return start + Duration(std::min(number_in(message, field), latest_nanosecond));
  };
  MemorySeries::Snapshot snapshot{time_in(TimeNanos), {time_in(FromNanos), time_in(UntilNanos)}};

  const std::string_view packed = bytes_in(message, Holdings);
  const char* position = packed.data();
  const char* const end = position + packed.size();
  uint64_t sample = 0;
  uint64_t total = 0;
  while (position != end) {
    const uint64_t step = protozero::decode_varint(&position, end);
    const uint64_t bytes = protozero::decode_varint(&position, end);
    // Each sample comes once, so a snapshot is no larger than the profile.
    if (step >= entry_of_sample.size() - sample || (step == 0 && !snapshot.holdings.empty())) {
      return failure("a snapshot of memory names a sample that is missing, or one twice");
    }
    if (bytes > most_bytes - total) return failure("a snapshot of memory is impossibly large");
    sample += step;
    total += bytes;
    snapshot.holdings.push_back({entry_of_sample[sample].value_or(0), bytes});
  }
  memory[number_in(message, Series)].add(std::move(snapshot));
  return {};
}

}  // namespace hotline::pprof
