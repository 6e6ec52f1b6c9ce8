#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "profile/profile.h"

namespace hotline {

enum class Label : uint8_t { Thread, Pid, Rank, Host, Job, Command };

// "thread", "pid", ...
std::string_view name_of(Label label);
std::optional<Label> label_named(std::string_view name);

// "3" for a rank, "solver/4242" for a thread; empty if it is not known.
std::string value_of(Label label, const Labels& labels);

// Whether any sample has a value for it.
bool has_label(const Profile& profile, Label label);

}  // namespace hotline
