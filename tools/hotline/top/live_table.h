#pragma once

#include <string>
#include <vector>

#include "profile/operations/filter.h"
#include "report/rows.h"
#include "tools/hotline/top/screen.h"

namespace hotline {

// What `top` shows, and what its keys do.
class LiveTable {
 public:
  explicit LiveTable(Filter filter) : filter_(std::move(filter)) {}

  // Has no effect while the table is paused.
  void update(Profile recent);
  void press(int key);

  std::vector<ScreenLine> lines(size_t height) const;
  // The first rows as plain text, to stay on the terminal.
  std::string summary() const;

 private:
  void rebuild();
  void move_selection(ptrdiff_t steps);
  size_t selected_index() const;

  ScreenLine status_line() const;
  ScreenLine row_line(const Row& row) const;
  // The user's lines that lead to the row.
  std::vector<ScreenLine> caller_lines(const Row& row) const;

  Filter filter_;
  Measure measure_ = Measure::Own;
  bool by_line_ = false;
  bool paused_ = false;
  std::string selected_;  // A row's text, so that the selection follows it; empty for the first.

  Profile recent_;
  Profile shown_;  // The recent samples, after the filters.
  std::vector<Row> rows_;
  StringMap<ActivityMix> activities_;  // By Row::text.
};

}  // namespace hotline
