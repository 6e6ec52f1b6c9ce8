#pragma once

#include <string>
#include <vector>

#include "profile/operations/split.h"
#include "report/findings/finding.h"
#include "report/text_style.h"

namespace hotline {

// Jobs, by the core-hours that their findings put at stake. The profiles must outlive it.
class JobRanking {
 public:
  // The name under which a sample is ranked: its job's, or outside any job its command's.
  static std::string job_of(const Labels& labels);

  explicit JobRanking(const ProfileParts& jobs);

  std::string text(size_t limit, const TextStyle& style) const;
  std::string json(size_t limit) const;

 private:
  struct Job {
    std::string_view name;
    const Profile* profile;
    Explanation explanation;
    double wasted = 0;  // In core-seconds.
  };

  std::vector<Job> jobs_;
};

}  // namespace hotline
