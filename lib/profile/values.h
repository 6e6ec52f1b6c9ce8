#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace hotline {

// The two columns that every profile has: the number of samples, and how much of the sampled event
// they stand for. Shares go by that weight, so that recordings at different rates mix fairly.
struct Cost {
  double samples = 0;
  double weight = 0;

  Cost& operator+=(Cost other) {
    samples += other.samples;
    weight += other.weight;
    return *this;
  }
  friend Cost operator+(Cost left, Cost right) { return left += right; }
  bool operator==(const Cost&) const = default;
};

// Something that is measured beside the sampled event. pprof calls it a sample type.
struct Column {
  std::string type;  // "cpu", "instructions", ...
  std::string unit;  // "nanoseconds", "count" or "bytes".

  bool operator==(const Column&) const = default;
};

// A recording has it unless its weight is CPU time already, as with cpu-clock without --wall.
inline Column cpu_time_column() { return {"cpu", "nanoseconds"}; }

// Beside the column of a further event: how many samples of it there are.
inline Column samples_column_of(std::string_view event) {
  return {std::string(event) + "-samples", "count"};
}

// Resident memory at its peak. Only files have this column; see Profile::memory.
inline Column memory_column() { return {"memory", "bytes"}; }

inline constexpr size_t most_extra_columns = 7;

// One value for each column of a profile. Values without weight, such as CPU time in which the
// event was not counted, must have no samples either.
struct Values {
  Cost cost;
  std::array<double, most_extra_columns> extra{};  // In the order of Profile::extra_columns().

  Values& operator+=(const Values& other) {
    cost += other.cost;
    for (size_t i = 0; i < extra.size(); ++i) extra[i] += other.extra[i];
    return *this;
  }
  bool operator==(const Values&) const = default;
};

// Holds Values::extra for the rows of a table. A column that is not used takes no memory.
class ExtraValues {
 public:
  void add(size_t row, const Values& values);
  // The values of a row whose first two are `cost`.
  Values with(Cost cost, size_t row) const;
  // The later columns move up.
  void remove_column(size_t column);

 private:
  std::array<std::vector<double>, most_extra_columns> columns_;  // Rows past the end are zero.
};

}  // namespace hotline
