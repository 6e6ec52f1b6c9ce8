#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "profile/formats/reader.h"
#include "profile/loading/folder.h"

namespace hotline {

// Reads the files that PROFILE operands name, one at a time: files, folders and "-".
class FileWalk {
 public:
  struct Options {
    ReadOptions read;
    // Only the files whose time overlaps this span are read.
    std::optional<WallTime> since;
    std::optional<WallTime> until;
  };
  using Visit = std::function<Result<void>(LoadedProfile)>;

  explicit FileWalk(const Options& options) : options_(options) {}

  // Stops at the first error. One bad file does not cost the rest of its folder, though.
  Result<void> run(std::span<const std::string> operands, const Visit& visit);

  // On the files that were passed over, or read only in part.
  std::vector<Advice> advice() const;
  // Why no file had a sample. `where` names the operands.
  Error nothing_found(const std::string& where) const;
  // Whether a recording that was read lies in good part outside the chosen time.
  bool has_taken_too_much() const { return has_taken_too_much_; }

  static std::string shown_name(const std::string& path) { return path == "-" ? "stdin" : path; }

 private:
  // Files in folders that were not read, for one kind of reason.
  struct Mishaps {
    size_t count = 0;
    std::string first_cause;

    void add(const std::string& cause) {
      if (count++ == 0) first_cause = cause;
    }
  };

  Result<void> walk_operand(const std::string& path, const Visit& visit);
  // Nothing for a file outside the chosen time.
  Result<std::optional<LoadedProfile>> read(const FoundProfile& file);
  std::optional<LoadedProfile> read_or_pass_over(FoundProfile file);
  Result<void> hand_over(const FoundProfile& file, std::optional<LoadedProfile> loaded,
                         const Visit& visit);
  bool is_chosen(WallTime start, WallTime end);

  Options options_;
  std::vector<Advice> advice_;
  size_t files_read_ = 0;
  Mishaps damaged_;
  Mishaps replaced_;  // By their twins.
  Mishaps vanished_;
  Mishaps strangers_;  // They are not named as profiles, and turned out to be none.
  WallTime earliest_left_out_ = WallTime::max();
  WallTime latest_left_out_ = WallTime::min();
  bool has_taken_too_much_ = false;
};

}  // namespace hotline
