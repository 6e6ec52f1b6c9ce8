#include "profile/formats/pprof/pprof_timeline.h"

#include <algorithm>
#include <vector>

#include <protozero/buffer_string.hpp>
#include <protozero/pbf_builder.hpp>

#include "base/text.h"
#include "profile/formats/limits.h"
#include "profile/formats/pprof/pprof_message.h"
#include "profile/formats/pprof/pprof_schema.h"

namespace hotline::pprof {
namespace {

// Within these bounds, merging any timelines cannot overflow a Duration.
constexpr Duration longest_interval{int64_t{1} << 52};  // 52 days.
constexpr Duration latest_time{int64_t{1} << 61};       // 73 years.

// Takes the numbers of a packed field one at a time.
class PackedNumbers {
 public:
  explicit PackedNumbers(std::string_view bytes)
      : position_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool empty() const { return position_ == end_; }
  uint64_t take() { return protozero::decode_varint(&position_, end_); }

 private:
  const char* position_;
  const char* end_;
};

}  // namespace

// Each property of the cells is a list of its own, and positions are differences from the cell
// before, because gzip does best on runs of like numbers.
std::string encode_timeline(const Timeline& timeline, std::span<const uint32_t> sample_of_entry,
                            const ValueEncoder& encode) {
  std::vector<const Timeline::Cell*> cells;
  cells.reserve(timeline.cells().size());
  for (const Timeline::Cell& cell : timeline.cells()) cells.push_back(&cell);
  std::ranges::sort(cells, {}, [&](const Timeline::Cell* cell) {
    return std::pair(sample_of_entry[cell->entry], cell->interval);
  });
  const int64_t first = std::ranges::min(timeline.cells(), {}, &Timeline::Cell::interval).interval;

  std::string sample_steps;
  std::string interval_steps;
  std::vector<std::string> columns;
  uint32_t sample = 0;
  int64_t interval = first;
  for (const Timeline::Cell* cell : cells) {
    protozero::add_varint_to_buffer(&sample_steps, sample_of_entry[cell->entry] - sample);
    protozero::add_varint_to_buffer(&interval_steps,
                                    protozero::encode_zigzag64(cell->interval - interval));
    sample = sample_of_entry[cell->entry];
    interval = cell->interval;
    const std::span<const uint64_t> numbers = encode(timeline.values_of(*cell));
    columns.resize(numbers.size());
    for (size_t i = 0; i < numbers.size(); ++i) {
      protozero::add_varint_to_buffer(&columns[i], numbers[i]);
    }
  }

  std::string bytes;
  protozero::pbf_builder<TimelineField> message(bytes);
  message.add_int64(TimelineField::IntervalNanos, timeline.interval().count());
  message.add_sint64(TimelineField::OriginNanos, timeline.start_of(first).count());
  if (timeline.is_partial) message.add_bool(TimelineField::Partial, true);
  if (timeline.is_thinned) message.add_bool(TimelineField::Thinned, true);
  message.add_bytes(TimelineField::SampleSteps, sample_steps);
  message.add_bytes(TimelineField::IntervalSteps, interval_steps);
  for (const std::string& column : columns) message.add_bytes(TimelineField::Values, column);
  return bytes;
}

Result<Timeline> decode_timeline(std::string_view message, const Profile& profile,
                                 std::span<const std::optional<uint32_t>> entry_of_sample,
                                 size_t sample_types, int64_t most_intervals,
                                 const ValueDecoder& decode) {
  const Duration length(number_in(message, TimelineField::IntervalNanos));
  const Duration origin(protozero::decode_zigzag64(number_in(message, TimelineField::OriginNanos)));
  if (length <= Duration::zero() || length > longest_interval || origin < -2 * longest_interval ||
      origin > latest_time) {
    return failure("the timeline has an impossible start or interval");
  }
  const auto last_interval = static_cast<uint64_t>((latest_time - origin) / length);

  PackedNumbers sample_steps(bytes_in(message, TimelineField::SampleSteps));
  PackedNumbers interval_steps(bytes_in(message, TimelineField::IntervalSteps));
  std::vector<PackedNumbers> columns;
  for_each_in(message, TimelineField::Values, [&](std::string_view column) {
    if (columns.size() <= sample_types) columns.emplace_back(column);
  });
  if (columns.size() != sample_types) return failure("the timeline's columns are not the samples'");

  Timeline timeline(length, origin);
  if (most_intervals < Timeline::most_intervals) {
    timeline.widen_to(std::min(profile.metadata.duration / most_intervals, longest_interval));
  }
  timeline.is_partial = number_in(message, TimelineField::Partial) != 0;
  timeline.is_thinned = number_in(message, TimelineField::Thinned) != 0;
  std::vector<double> numbers(sample_types);
  uint64_t sample = 0;  // Both are unsigned, so that a wild step wraps around and is refused.
  uint64_t interval = 0;
  for (size_t count = 1; !sample_steps.empty(); ++count) {
    if (count > profile_limits::timeline_cells) {
      return failure("the timeline has more cells than the limit of {}",
                     with_commas(profile_limits::timeline_cells));
    }
    sample += sample_steps.take();
    interval += protozero::decode_zigzag64(interval_steps.take());
    if (sample >= entry_of_sample.size()) return failure("sample {} is missing", sample);
    if (interval > last_interval) return failure("the timeline has an impossible time");
    for (size_t i = 0; i < columns.size(); ++i) {
      numbers[i] = static_cast<double>(static_cast<int64_t>(columns[i].take()));
      if (numbers[i] < 0) return failure("the timeline has a negative value");
    }
    const std::optional<uint32_t> entry = entry_of_sample[sample];
    if (!entry) continue;
    timeline.add(origin + static_cast<int64_t>(interval) * length, profile.entries()[*entry].labels,
                 *entry, decode(numbers));
  }
  if (!interval_steps.empty() || !std::ranges::all_of(columns, &PackedNumbers::empty)) {
    return failure("the timeline's lists differ in length");
  }
  return timeline;
}

}  // namespace hotline::pprof
