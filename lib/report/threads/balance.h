#pragma once

#include <span>
#include <string>

#include "profile/label.h"
#include "report/rows.h"

namespace hotline {

// A sentence on how evenly the time is spread over `rows`, which are the rows of `label`. Empty if
// there is only one. Of threads, only those that share work are compared, and only by the time that
// they ran: a helper thread that has another job, or none, is no imbalance.
std::string imbalance_text(const Profile& profile, std::span<const Row> rows, Label label);

}  // namespace hotline
