#pragma once

#include <functional>
#include <map>
#include <string>

#include "report/text_style.h"

namespace hotline {

// Jobs, by the core-hours that their findings put at stake.
class JobRanking {
 public:
  // The name under which a sample is ranked: its job's, or outside any job its command's.
  static std::string job_of(const Labels& labels);

  void add(const std::string& name, const Profile& profile);

  std::string text(size_t limit, const TextStyle& style) const;
  std::string json(size_t limit) const;

 private:
  struct Job {
    std::string figures;
    std::string name;
    std::string verdict;
    std::string json;
  };

  std::multimap<double, Job, std::greater<>> jobs_;  // By core-seconds.
};

}  // namespace hotline
