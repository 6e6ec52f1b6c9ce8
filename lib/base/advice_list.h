#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/result.h"

namespace hotline {

// Advice in the order given, each point once, and no more than anyone would read.
class AdviceList {
 public:
  void add(const Advice& advice) {
    constexpr size_t most = 32;
    if (points_.size() < most && std::ranges::find(points_, advice) == points_.end()) {
      points_.push_back(advice);
    }
  }

  void add_all(std::span<const Advice> points) {
    for (const Advice& advice : points) add(advice);
  }

  const std::vector<Advice>& points() const { return points_; }

 private:
  std::vector<Advice> points_;
};

}  // namespace hotline
