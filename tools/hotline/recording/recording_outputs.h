#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/atomic_file.h"
#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

// The files that a recording goes to. A run cannot be repeated for free, so a recording that cannot
// have the name that was asked for is kept under another.
class RecordingOutputs {
 public:
  struct Outcome {
    std::vector<std::string> written;
    std::vector<Advice> notes;
    std::vector<Error> errors;
  };

  // Call before the recording. The arguments are those of output_paths().
  static Result<RecordingOutputs> plan(const std::vector<std::string>& patterns, pid_t pid);

  Outcome write(const Profile& profile) const;

 private:
  struct Output {
    std::string path;
    // The file that had this name before the recording. A newer one, such as another rank's, is
    // kept.
    std::optional<FileVersion> replaceable;
  };

  static void write_one(const Profile& profile, const Output& output, Outcome& outcome);

  std::vector<Output> outputs_;
};

}  // namespace hotline
