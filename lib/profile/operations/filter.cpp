#include "profile/operations/filter.h"

#include <algorithm>
#include <optional>

#include "profile/operations/gaps.h"
#include "profile/operations/rewrite.h"

namespace hotline {
namespace {

bool any_matches(const std::vector<Pattern>& patterns, const Frame& frame) {
  if (patterns.empty()) return false;
  const std::string text = frame_text(frame);
  return std::ranges::any_of(patterns, [&](const Pattern& each) { return each.found_in(text); });
}

Profile without_dropped_stacks(const Profile& profile, const Filter& filter) {
  const std::vector<bool> is_dropped =
      stacks_through(profile, [&](const Frame& frame) { return any_matches(filter.drop, frame); });
  const Activities activities(profile);
  Profile rest = profile.without_samples();
  StackCopier copier(profile, rest);
  rest.add_from(profile, [&](const Profile::Entry& entry) -> std::optional<Profile::Key> {
    if (is_dropped[static_cast<size_t>(entry.stack)] ||
        std::ranges::count(filter.without, activities[entry.stack]) > 0) {
      return std::nullopt;
    }
    return copier.copy(entry);
  });
  rest.metadata.quality = quality_of_part(rest, profile);
  return rest;
}

class FilterPass {
 public:
  FilterPass(const Profile& source, const Filter& filter)
      : source_(source), filter_(filter), result_(source.without_samples()) {
    verdicts_.reserve(source.frames().size());
    for (const Frame& frame : source.frames()) verdicts_.push_back(judge(frame));
    if (filter.splits_by_activity) activities_.emplace(source);
  }

  Profile run() && {
    result_.add_from(source_, [this](const Profile::Entry& entry) { return key_of(entry); });
    return std::move(result_);
  }

 private:
  struct Verdict {
    bool in_focus = false;
    bool passes = false;
    bool hides_callers = false;
    std::optional<FrameId> shown;  // In the result.
  };

  const Verdict& verdict(FrameId id) const { return verdicts_[static_cast<size_t>(id)]; }

  std::optional<Profile::Key> key_of(const Profile::Entry& entry) {
    const std::vector<FrameId> frames = source_.frames_of(entry.stack);
    if (!filter_.focus.empty() &&
        std::ranges::none_of(frames, [&](FrameId id) { return verdict(id).in_focus; })) {
      result_.out_of_focus += entry.cost;
      return std::nullopt;
    }
    const Labels& labels = source_.labels(entry.labels);
    return Profile::Key{rebuild(entry.stack, frames, labels), result_.intern(labels)};
  }

  Verdict judge(Frame frame) {
    filter_.owners.apply_to(frame);
    const bool spared = filter_.spare && filter_.spare->found_in(frame_text(frame));
    Verdict verdict{.in_focus = any_matches(filter_.focus, frame),
                    .passes = spared || filter_.keeps(frame)};
    if (filter_.only_disowns) frame.mine &= std::exchange(verdict.passes, true);
    const bool is_meanwhile = is_marker(frame, markers::meanwhile);
    const bool stays_unless_hidden = is_meanwhile || frame.kind == FrameKind::Root;
    if (verdict.passes || (stays_unless_hidden && !any_matches(filter_.hide, frame))) {
      Frame shown = frame;
      const auto renamed = filter_.renamed_files.find(frame.file);
      if (renamed != filter_.renamed_files.end()) shown.file = renamed->second;
      if (filter_.no_lines && !spared) shown = function_of(shown);
      // The frame that it was inlined into may be gone.
      if (filter_.removes_frames()) shown.inlined = false;
      verdict.shown = result_.intern(shown);
    }
    verdict.hides_callers = is_meanwhile && !verdict.shown;
    return verdict;
  }

  StackId rebuild(StackId original, std::span<const FrameId> frames, const Labels& labels) {
    const bool has_root = !frames.empty() && source_.frame(frames.front()).kind == FrameKind::Root;
    const std::span<const FrameId> root = frames.first(has_root ? 1 : 0);
    const auto last_hidden = std::ranges::find_if(
        frames.rbegin(), frames.rend(), [&](FrameId id) { return verdict(id).hides_callers; });
    const std::span<const FrameId> calls(std::max(last_hidden.base(), root.end()), frames.end());

    StackId stack = append(StackId::Empty, root);
    for (const Label label : filter_.split) {
      const std::string value = value_of(label, labels);
      stack = append_marker(
          stack, fmt::format("[{} {}]", name_of(label), value.empty() ? "unknown" : value));
    }
    if (activities_) {
      stack = append_marker(stack, fmt::format("[activity {}]", name_of((*activities_)[original])));
    }
    const auto passes = [&](FrameId id) { return verdict(id).passes; };
    const bool is_emptied =
        std::ranges::none_of(root, passes) && std::ranges::none_of(calls, passes);
    return is_emptied ? append_marker(stack, markers::filtered) : append(stack, calls);
  }

  StackId append(StackId stack, std::span<const FrameId> frames) {
    for (const FrameId frame : frames) {
      if (const auto shown = verdict(frame).shown) stack = result_.extend(stack, *shown);
    }
    return stack;
  }

  StackId append_marker(StackId stack, std::string_view name) {
    return result_.extend(stack, result_.intern(marker_frame(name)));
  }

  const Profile& source_;
  const Filter& filter_;
  Profile result_;
  std::vector<Verdict> verdicts_;
  std::optional<Activities> activities_;
};

}  // namespace

bool Filter::keeps(const Frame& frame) const {
  return (!mine || frame.mine) && (only.empty() || any_matches(only, frame)) &&
         !any_matches(hide, frame);
}

bool Filter::changes_nothing() const {
  return !removes_frames() && focus.empty() && !no_lines && split.empty() && !splits_by_activity &&
         renamed_files.empty() && owners.empty() && drop.empty() && without.empty();
}

Profile filtered(const Profile& profile, const Filter& filter) {
  if (filter.drop.empty() && filter.without.empty()) return FilterPass(profile, filter).run();
  return FilterPass(without_dropped_stacks(profile, filter), filter).run();
}

}  // namespace hotline
