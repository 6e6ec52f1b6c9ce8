#include "daemon/supervisor/requests.h"

#include <unistd.h>

namespace hotline {
namespace {

// Gathers the replies of several workers. When its last copy is destroyed it sends the first error,
// or success if there was none.
class JointReply {
 public:
  explicit JointReply(std::shared_ptr<ClientConnection> client) : caller_(std::move(client)) {}
  JointReply(const JointReply&) = delete;
  JointReply& operator=(const JointReply&) = delete;
  ~JointReply() { caller_->reply(outcome_); }

  void add(const control::Reply& reply) {
    if (std::holds_alternative<Error>(reply) && !std::holds_alternative<Error>(outcome_)) {
      outcome_ = reply;
    }
  }

 private:
  std::shared_ptr<ClientConnection> caller_;
  control::Reply outcome_;
};

// If a handler returns an error, that is sent as the reply. Otherwise the handler must reply
// itself.
struct RequestHandler {
  const Node& node;
  Profilers& profilers;
  const std::shared_ptr<ClientConnection>& client;

  OnReply forward() const {
    return [to = client](const control::Reply& reply) { to->reply(reply); };
  }

  Result<ProcessInfo> callers_process(pid_t pid) const {
    const auto process = pid > 0 ? read_process_info(pid) : std::nullopt;
    if (client->uid() == 0 && !process) {
      return Error{.cause = fmt::format("there is no process {}", pid), .system_code = ESRCH};
    }
    if (!process || (client->uid() != 0 && client->uid() != process->uid))
      return not_your_process(pid);
    return *process;
  }

  Result<void> check_may_attach() const {
    if (node.config.user_attach || client->uid() == 0 || client->uid() == ::geteuid()) return {};
    return failure("only root may choose what hotlined profiles here")
        .with_fix("An administrator can set `user-attach = true`.");
  }

  Result<void> operator()(const control::GetStatus& /*request*/) const {
    control::Status status{node.store->path(), node.config.recording.frequency,
                           static_cast<uint32_t>(node.config.window.count())};
    for (const UserProfiler* user : profilers.visible_to(client->uid()))
      status.users.push_back(user->status());
    client->reply(status);
    return {};
  }

  Result<void> operator()(const control::Attach& request) const {
    if (auto allowed = check_may_attach(); !allowed) return allowed;
    const auto process = callers_process(request.pid);
    if (!process) return process.error();
    if (process->is_protected) return closed_to_its_user(request.pid);
    profilers.add(*process, UserProfiler::Origin::Request, forward());
    return {};
  }

  Result<void> operator()(const control::Detach& request) const {
    if (auto allowed = check_may_attach(); !allowed) return allowed;
    const auto process = callers_process(request.pid);
    if (!process) return process.error();
    UserProfiler* user = profilers.find(process->uid);
    if (user == nullptr || !user->has(request.pid)) return control::not_profiled(request.pid);
    user->detach(request.pid, forward());
    return {};
  }

  Result<void> operator()(const control::Flush& /*request*/) const {
    const auto joint = std::make_shared<JointReply>(client);
    for (UserProfiler* user : profilers.visible_to(client->uid())) {
      user->close_window([joint](const control::Reply& reply) { joint->add(reply); });
    }
    return {};
  }

  Result<void> operator()(const control::Locate& request) const {
    const auto process = callers_process(request.pid);
    if (!process) return process.error();
    UserProfiler* user = profilers.find(process->uid);
    if (user == nullptr || !user->has_worker()) return control::not_profiled(request.pid);
    user->locate(request.pid, forward());
    return {};
  }

  Result<void> operator()(const control::Record& request) const {
    if (auto allowed = check_may_attach(); !allowed) return allowed;
    auto started = profilers.start_session(*client, request.recording);
    if (started) client->hand_over();
    return started;
  }
};

}  // namespace

void handle_request(const Node& node, Profilers& profilers,
                    const std::shared_ptr<ClientConnection>& client,
                    const control::Request& request) {
  const auto handled = std::visit(RequestHandler{node, profilers, client}, request);
  if (!handled) client->reply(handled.error());
}

}  // namespace hotline
