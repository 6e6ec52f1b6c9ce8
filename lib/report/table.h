#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/rows.h"
#include "report/text_style.h"

namespace hotline {

// Own and total shares and counts of the first `limit` rows. `noun` says what a row is: "function".
// If any of them has much time from [meanwhile], that gets a column too.
std::string table_text(const Profile& profile, std::span<const Row> rows, std::string_view noun,
                       size_t limit, const TextStyle& style);

// Shares of threads, processes or ranks, with bars and a verdict on their balance.
std::string balance_text(const Profile& profile, std::span<const Row> rows, Label label,
                         size_t limit, const TextStyle& style);

// The line that ends a table of which `left_out` rows are not shown; empty if all are.
std::string more_rows_text(size_t left_out, const TextStyle& style);

}  // namespace hotline
