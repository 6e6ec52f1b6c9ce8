#include "profile/values.h"

#include <algorithm>

namespace hotline {

void ExtraValues::add(size_t row, const Values& values) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (values.extra[i] == 0) continue;
    if (columns_[i].size() <= row) columns_[i].resize(row + 1);
    columns_[i][row] += values.extra[i];
  }
}

Values ExtraValues::with(Cost cost, size_t row) const {
  Values values{cost};
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (row < columns_[i].size()) values.extra[i] = columns_[i][row];
  }
  return values;
}

void ExtraValues::remove_column(size_t column) {
  std::shift_left(columns_.begin() + column, columns_.end(), 1);
  columns_.back().clear();
}

}  // namespace hotline
