#include "tests/replay/support/stacks.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <ostream>

#include <fmt/format.h>

#include "profile/operations/pattern.h"

namespace hotline {

Stacks::Stacks(const Profile& profile) {
  for (const Profile::Entry& entry : profile.entries()) {
    Stack stack{.labels = profile.labels(entry.labels), .samples = entry.cost.samples};
    for (const FrameId id : profile.frames_of(entry.stack)) {
      stack.frames.push_back(frame_text(profile.frame(id)));
    }
    stacks_.push_back(std::move(stack));
  }
}

template <class Predicate>
Stacks Stacks::where(Predicate is_selected) const {
  Stacks selected;
  std::ranges::copy_if(stacks_, std::back_inserter(selected.stacks_), is_selected);
  return selected;
}

Stacks Stacks::through(const FramePatterns& patterns) const {
  std::vector<Pattern> compiled;
  compiled.reserve(patterns.size());
  for (const std::string& text : patterns) compiled.push_back(Pattern::compile(text).value());
  return where([&](const Stack& stack) {
    auto next = compiled.begin();
    for (const std::string& frame : stack.frames) {
      if (next != compiled.end() && next->found_in(frame)) ++next;
    }
    return next == compiled.end();
  });
}

Stacks Stacks::of_process(pid_t pid) const {
  return where([&](const Stack& stack) { return std::cmp_equal(stack.labels.pid, pid); });
}

Stacks Stacks::of_thread(pid_t tid) const {
  return where([&](const Stack& stack) { return std::cmp_equal(stack.labels.tid, tid); });
}

Stacks Stacks::of_threads_named(const std::string& name) const {
  return where([&](const Stack& stack) { return stack.labels.thread == name; });
}

double Stacks::samples() const {
  double sum = 0;
  for (const Stack& stack : stacks_) sum += stack.samples;
  return sum;
}

Stacks& Stacks::operator+=(const Stacks& more) {
  stacks_.insert(stacks_.end(), more.stacks_.begin(), more.stacks_.end());
  return *this;
}

std::string Stacks::text() const {
  std::map<std::string, double> sums;
  for (const auto& [frames, labels, samples] : stacks_) {
    sums[fmt::format("{} {}", labels.tid, fmt::join(frames, ";"))] += samples;
  }
  std::string text;
  for (const auto& [line, samples] : sums) text += fmt::format("{} {}\n", line, samples);
  return text;
}

std::ostream& operator<<(std::ostream& out, const Stacks& stacks) {
  return out << '\n' << stacks.text();
}

}  // namespace hotline
