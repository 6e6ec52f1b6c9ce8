#pragma once

#include <map>
#include <span>
#include <string>

#include "attribution/observation.h"
#include "base/bounded_cache.h"
#include "base/hash_map.h"
#include "profile/profile.h"
#include "recorder/memory/memory_account.h"

namespace hotline {

// The last stage: counts observations in a Profile, by stack, thread and time.
class ProfileBuilder {
 public:
  // Times count from `start`, in intervals of `period` at first.
  ProfileBuilder(Timestamp start, Duration period, bool keeps_internals,
                 std::span<const Column> columns = {});

  void add(const Observation& observation);
  void add_usage(const Labels& process, const ProcessUsage& usage);
  LoopTable& loops() { return profile_.loops; }
  void add_memory(uint64_t id, const MemoryAccount::Series& series);
  // Frames that StackInterner::give_late_names() has not named stay unknown. Of the metadata, only
  // the counts of truncated and unnamed samples are filled in.
  Profile finish() &&;

  Timestamp start() const { return start_; }

 private:
  // A stack as the profile has it.
  struct Entered {
    StackId id = StackId::Empty;
    bool is_truncated = false;
    SharedFrame leaf;  // The innermost frame of user-space code, if any.
  };
  // Jobs in two folders can each have their own fit.py. If those differ, neither's text is kept.
  struct ShownFile {
    HashSet<std::string> paths;
    HashSet<size_t> text_hashes;
  };

  const Entered& entered_as(const Stack& stack);
  LabelsId labels_of(const std::shared_ptr<const ObservedThread>& thread);
  Entered enter(const Stack& stack);
  void add_sleep(StackId stack, LabelsId labels, Values values, Duration end);
  FrameId frame_id(const SharedFrame& named);
  void keep_source(const NamedFrame& named);
  void count_if_unnamed(const SharedFrame& leaf, double samples);
  // Puts the late names that are known by now in the place of their placeholders.
  void replace_placeholders(bool is_last_time);

  Timestamp start_;
  bool keeps_internals_;
  Profile profile_;
  BoundedCache<Stack, Entered> entered_{size_t{1} << 12};
  BoundedCache<SharedFrame, FrameId> frame_ids_{size_t{1} << 14};
  BoundedCache<std::shared_ptr<const ObservedThread>, LabelsId> labels_ids_{size_t{1} << 10};
  StringMap<ShownFile> shown_files_;

  // A frame whose name is still to come is entered under a placeholder: an unknown frame whose
  // `file` is its key here.
  struct Placeholder {
    SharedFrame named;
    double leaf_samples = 0;
  };
  std::map<std::string, Placeholder> placeholders_;
  size_t stacks_after_replacing_ = 0;  // In the profile, when placeholders were last replaced.
};

}  // namespace hotline
