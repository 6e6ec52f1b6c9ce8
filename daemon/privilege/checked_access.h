#pragma once

#include <sys/types.h>

#include "access/direct_access.h"
#include "daemon/privilege/account.h"

namespace hotline {

// The daemon also samples the kernel, even for users who may not do so themselves. This limit keeps
// them from slowing the whole node.
inline constexpr uint32_t highest_frequency = 10'000;

// The message is the same for another user's process and for one that does not exist, because /proc
// may be mounted to hide other users' processes.
Error not_your_process(pid_t pid);
Error closed_to_its_user(pid_t pid);

// Opens processes and counters for one worker, with the supervisor's privileges. The worker parses
// data that its user controls, so it is trusted no more than that user. It gets only what the
// kernel would give the user if perf_event_paranoid and Yama allowed profiling one's own processes.
class CheckedAccess final : public Access {
 public:
  CheckedAccess(Account account, pid_t worker) : account_(std::move(account)), worker_(worker) {}

  Result<ProcessFiles> open_process(pid_t pid) override;
  Result<UniqueFd> open_process_entry(pid_t pid, const std::string& name) override;
  // An O_PATH descriptor: the worker opens it with its own rights.
  Result<UniqueFd> open_mapped_file(pid_t pid, AddressRange mapping) override;
  Result<UniqueFd> open_counter(const CounterRequest& request) override;
  // Always with the program from open_bpf(), whatever `program` is.
  Result<UniqueFd> open_cgroup_counter(const CounterRequest& request, int program) override;
  Result<BpfFiles> open_bpf(const BpfRequest& request) override;
  Result<UniqueFd> open_kernel_symbols() override;

 private:
  template <class Open>
  auto open_if_theirs(pid_t id, Open open) const;
  Result<void> check_is_theirs(pid_t id, int task) const;

  Account account_;
  pid_t worker_;
  DirectAccess direct_;
  bool has_asked_for_bpf_ = false;
  UniqueFd program_;
};

}  // namespace hotline
