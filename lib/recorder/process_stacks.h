#pragma once

#include <map>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "base/hash_map.h"
#include "process/process.h"
#include "profile/profile.h"
#include "recorder/frame_style.h"
#include "recorder/source_collector.h"
#include "recorder/symbolizer.h"

namespace hotline {

// What all processes write into, until the profile is handed over.
struct OpenProfile {
  Profile profile;
  std::optional<SourceCollector> sources;
  bool keeps_internals = false;
  SharedStyle style;
};

// Enters the stacks of one process into the open profile.
class ProcessStacks {
 public:
  ProcessStacks(const Process& process, OpenProfile& open);

  void add(const CallStack& stack, pid_t tid, const std::string& thread_name, Cost cost);

  // Enters the stacks that were held back for a name, and forgets the profile's ids. Call it when
  // the process ends or is renamed, and before the profile is handed over.
  void settle(Symbolizer& symbolizer);

 private:
  // An Address is one that no JIT had claimed when it was sampled. Java writes its map at exit.
  using Step = std::variant<FrameId, Address>;
  struct Path {
    std::vector<Step> steps;
    LabelsId labels{};
    bool leaf_is_unnamed = false;

    auto operator<=>(const Path&) const = default;
  };

  FrameId frame_id(const SharedCall& call);
  LabelsId labels_id(pid_t tid, const std::string& thread_name);
  // With a symbolizer, unclaimed addresses are looked up once more.
  void enter(const Path& path, Cost cost, Symbolizer* symbolizer);

  const Process& process_;
  OpenProfile& open_;
  FrameStyle style_;
  Labels labels_;  // What its threads have in common.

  std::optional<StackId> root_;
  HashMap<SharedCall, FrameId> frame_ids_;
  HashMap<pid_t, LabelsId> labels_ids_;
  std::map<Path, Cost> held_;
  Path path_;  // Kept for its capacity.
};

}  // namespace hotline
