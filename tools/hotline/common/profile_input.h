#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "cli/command_line.h"
#include "profile/loading/loader.h"
#include "profile/operations/filter.h"

namespace hotline {

// What every command that reads profiles takes: PROFILE operands and the shared filters.
class ProfileInput {
 public:
  std::vector<std::string> operands;
  LoadOptions options;
  Filter filter;
  // See without_idle_threads(). A user who gives --focus or --split sees every thread all the same.
  bool sets_idle_threads_aside = false;
  // For a command that shows memory beside time anyway: --memory only checks that there is some.
  bool keeps_time_for_memory = false;

  void declare(CommandLine& line);

  // Reads, merges and filters the operands, and prints any warnings.
  Result<LoadedProfile> load() const { return load(operands); }
  Result<LoadedProfile> load(std::span<const std::string> paths) const;
  // The same, apart by the name that `part_of` gives each sample's labels.
  Result<void> load_parts(const std::function<std::string(const Labels&)>& part_of,
                          const PartShelf::Visit& visit) const;

 private:
  Result<void> choose_value(Profile& profile) const;

  std::vector<std::string> named_places_;  // By --my-code and --library-code.
  bool wants_memory_ = false;
  std::string value_;
};

// Declares the filters on frames alone, for a command whose profile comes from elsewhere.
void declare_filter(CommandLine& line, Filter& filter);

// Only those that remove whole stacks.
void declare_dropping(CommandLine& line, Filter& filter);

// Fails if the profile has no values for a label that the user asked for.
Result<void> require_label(const Profile& profile, Label label);

}  // namespace hotline
