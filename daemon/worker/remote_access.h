#pragma once

#include <sys/types.h>

#include <set>
#include <vector>

#include "access/access.h"
#include "base/mutex.h"
#include "daemon/privilege/access_protocol.h"

namespace hotline {

// Asks the supervisor.
class RemoteAccess final : public Access {
 public:
  explicit RemoteAccess(UniqueFd socket) : socket_(std::move(socket)) {}

  Result<ProcessFiles> open_process(pid_t pid) override;
  Result<UniqueFd> open_process_entry(pid_t pid, const std::string& name) override;
  Result<UniqueFd> open_mapped_file(pid_t pid, AddressRange mapping) override;
  Result<UniqueFd> open_counter(const CounterRequest& request) override;
  Result<UniqueFd> open_cgroup_counter(const CounterRequest& request, int program) override;
  Result<BpfFiles> open_bpf(const BpfRequest& request) override;
  Result<UniqueFd> open_kernel_symbols() override;

  // The processes that open_process() has been denied since the last call.
  std::set<pid_t> take_denied();

 private:
  // Fills `results` with the descriptors that come back.
  Result<access_protocol::Reply> call(const access_protocol::Request& request,
                                      const std::vector<UniqueFd*>& results);
  Result<UniqueFd> call_for_one(const access_protocol::Request& request);

  Mutex mutex_;
  UniqueFd socket_ ABSL_GUARDED_BY(mutex_);  // So that each reply goes to the thread that asked.
  std::set<pid_t> denied_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotline
