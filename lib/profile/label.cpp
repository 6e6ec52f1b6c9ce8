#include "profile/label.h"

#include <algorithm>
#include <array>

namespace hotline {
namespace {

constexpr auto label_names =
    std::to_array<std::string_view>({"thread", "pid", "rank", "host", "job", "command"});

}  // namespace

std::string_view name_of(Label label) { return label_names[static_cast<size_t>(label)]; }

std::optional<Label> label_named(std::string_view name) {
  const auto* const found = std::ranges::find(label_names, name);
  if (found == label_names.end()) return std::nullopt;
  return static_cast<Label>(found - label_names.begin());
}

std::string value_of(Label label, const Labels& labels) {
  switch (label) {
    case Label::Thread:
      // The threads of a pool share a name.
      if (labels.tid == 0) return labels.thread;
      return labels.thread + (labels.thread.empty() ? "" : "/") + std::to_string(labels.tid);
    case Label::Pid:
      return labels.pid == 0 ? "" : std::to_string(labels.pid);
    case Label::Rank:
      return labels.rank;
    case Label::Host:
      return labels.host;
    case Label::Job:
      return labels.job;
    case Label::Command:
      return labels.command;
  }
  return {};
}

bool has_label(const Profile& profile, Label label) {
  return std::ranges::any_of(profile.entries(), [&](const Profile::Entry& entry) {
    return !value_of(label, profile.labels(entry.labels)).empty();
  });
}

}  // namespace hotline
