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

  // For the finished recording.
  Outcome write(const Profile& profile);
  // For one that goes on. Returns the first error.
  std::optional<Error> rewrite_regular_files(const Profile& profile);
  bool has_regular_file() const;

 private:
  struct Output {
    std::string path;
    // The file that had this name before the recording, or that we wrote last. A newer one, such as
    // another rank's, is kept.
    std::optional<FileVersion> replaceable;
  };

  // If another process has taken its name, the output gets a new one for good.
  Result<void> write_one(Output& output, std::string_view content);

  std::vector<Output> outputs_;
  std::vector<Advice> notes_;
};

}  // namespace hotline
