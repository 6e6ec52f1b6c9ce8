#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "access/access.h"
#include "process/host.h"
#include "tests/replay/capture.h"
#include "tests/unit/support/scratch_directory.h"

namespace hotline {

// The machine of a capture, at one moment after another. Its files and its /proc are real files in
// a scratch folder, and a process's memory is a sparse file, so the product reads them as it would
// read a live target's, in any order.
class StagedHost final : public Host, public Access {
 public:
  explicit StagedHost(const Capture& capture) : capture_(capture), now_(capture.boot) {}

  // Moments must come in order.
  void stage(const Moment& moment);
  void set_clock(Timestamp now) { now_ = now; }
  // The inode that a captured file has here. Zero if the capture does not hold it.
  uint64_t inode_of(const std::string& path) const;

  // For tests of what the kernel may refuse.
  bool refuses_memory = false;
  std::map<pid_t, Error> refused_processes;

  Timestamp now() const override { return now_; }
  WallClock::time_point wall_now() const override { return wall_time_of(now_); }
  WallClock::time_point boot_time() const override { return boot_time_; }
  std::string name() const override { return "node1"; }
  std::vector<std::byte> vdso() const override;
  pid_t own_pid() const override { return 1; }
  bool has_process(pid_t pid) const override { return processes_.contains(pid); }
  pid_t parent_of(pid_t pid) const override;
  std::vector<pid_t> children_of(pid_t pid) const override;
  std::vector<int> cpus_allowed_for(std::span<const pid_t> /*threads*/) const override {
    return {0, 1};
  }

  Result<ProcessFiles> open_process(pid_t pid) override;
  Result<UniqueFd> open_mapped_file(pid_t pid, AddressRange mapping) override;
  Result<UniqueFd> open_counter(const CounterRequest& request) override;
  Result<UniqueFd> open_kernel_symbols() override;

 private:
  struct StagedProcess {
    CapturedProcess state;
    UniqueFd memory;
  };

  WallClock::time_point wall_time_of(Timestamp time) const {
    return boot_time_ + (time - capture_.boot);
  }
  std::string proc_path(pid_t pid) const { return folder_ / std::to_string(pid); }
  void stage_file(const std::string& path, const CapturedFile& file);
  void stage_process(pid_t pid, const CapturedProcess& state);
  void end_process(pid_t pid);
  std::string localised(std::string_view entry, const std::string& text) const;

  const Capture& capture_;
  ScratchDirectory folder_;
  Timestamp now_;
  // In the future, so that the files that we have just written count as long unchanged.
  WallClock::time_point boot_time_ = WallClock::now() + std::chrono::hours(24);
  std::map<pid_t, StagedProcess> processes_;
  std::map<std::string, uint64_t, std::less<>> inodes_;
};

}  // namespace hotline
