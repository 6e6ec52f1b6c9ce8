#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash_map.h"
#include "profile/frame.h"

// Whose code a frame is. docs/reading.md gives the rules, and owner_overrides.h the user's say.
namespace hotline {

// How a program was started, and the file system that it sees.
struct Launch {
  std::string executable;
  std::vector<std::string> arguments;
  std::vector<std::string> folders;  // Where it may have started, the likeliest first.
  std::vector<std::string> julia_depots;
  std::function<bool(const std::string& path)> exists;
};

// What the programs of one recording have shown of where their user works. A worker process is not
// started with the script that it runs, so it must learn that from its parent.
class UserProject {
 public:
  // `is_target` is for the process that the user named, as opposed to one that it started.
  void learn_from(const Launch& launch, bool is_target);

  bool has_script(std::string_view path) const { return scripts_.contains(path); }
  bool has_folder_above(std::string_view path) const;

 private:
  using Paths = std::set<std::string, std::less<>>;

  Paths scripts_;
  Paths folders_;
};

// Judges the frames of one program by their true paths.
class Ownership {
 public:
  Ownership(Launch launch, const UserProject& project)
      : launch_(std::move(launch)), project_(project) {}

  const Launch& launch() const { return launch_; }

  // `is_runtime_support` is for code that a language's runtime wrote, wherever it lies.
  bool is_mine(const Frame& frame, bool is_runtime_support);
  // Whether a source file or a binary is a library's.
  bool is_installed(std::string_view path);

 private:
  // What a folder is the prefix of, going by the files that mark it.
  enum class Prefix : uint8_t { None, OnePackage, Environment, VirtualEnvironment };

  Prefix prefix_at(std::string_view folder);
  bool is_below_prefix(std::string_view path);

  Launch launch_;
  const UserProject& project_;
  StringMap<Prefix> prefixes_;
};

// For a frame that no recorder has judged: whether its text, and any path that it has, show it to
// be the user's.
bool looks_mine(const Frame& frame);

// Whether the frame is code in user space: not the kernel, a marker or the process name.
bool can_be_mine(const Frame& frame);

// Whether the frame is code of which only a name is known. Then it is not the user's, but neither
// is it a library's.
bool has_unknown_owner(const Frame& frame);

}  // namespace hotline
