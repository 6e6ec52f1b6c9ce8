#include "daemon/supervisor/requests.h"

#include <unistd.h>

namespace hotline {
namespace {

// Replies once the last copy of it has gone: with the first error, if there was one.
class JointReply {
 public:
  explicit JointReply(std::shared_ptr<Caller> caller) : caller_(std::move(caller)) {}
  JointReply(const JointReply&) = delete;
  JointReply& operator=(const JointReply&) = delete;
  ~JointReply() { caller_->reply(outcome_); }

  void add(const control::Reply& reply) {
    if (std::holds_alternative<Error>(reply) && !std::holds_alternative<Error>(outcome_)) {
      outcome_ = reply;
    }
  }

 private:
  std::shared_ptr<Caller> caller_;
  control::Reply outcome_;
};

// An error that a handler returns is the reply. Otherwise the handler sees to one.
struct RequestHandler {
  const Node& node;
  Watches& watches;
  const std::shared_ptr<Caller>& caller;

  OnReply forward() const {
    return [to = caller](const control::Reply& reply) { to->reply(reply); };
  }

  Result<ProcessFacts> callers_process(pid_t pid) const {
    const auto process = pid > 0 ? facts_about(pid) : std::nullopt;
    if (caller->uid() == 0 && !process) return failure("there is no process {}", pid);
    if (!process || (caller->uid() != 0 && caller->uid() != process->uid))
      return not_your_process(pid);
    return *process;
  }

  Result<void> check_may_attach() const {
    if (node.config.user_attach || caller->uid() == 0 || caller->uid() == ::geteuid()) return {};
    return failure("only root may choose what hotlined profiles here")
        .with_fix("An administrator can set `user-attach = true`.");
  }

  Result<void> operator()(const control::GetStatus& /*request*/) const {
    control::Status status{node.store->path(), node.config.recording.frequency,
                           static_cast<uint32_t>(node.config.window.count())};
    for (const UserWatch* user : watches.visible_to(caller->uid()))
      status.users.push_back(user->status());
    caller->reply(status);
    return {};
  }

  Result<void> operator()(const control::Attach& request) const {
    if (auto allowed = check_may_attach(); !allowed) return allowed;
    const auto process = callers_process(request.pid);
    if (!process) return process.error();
    if (process->guarded) return closed_to_its_user(request.pid);
    watches.add(*process, UserWatch::Origin::Request, forward());
    return {};
  }

  Result<void> operator()(const control::Detach& request) const {
    if (auto allowed = check_may_attach(); !allowed) return allowed;
    const auto process = callers_process(request.pid);
    if (!process) return process.error();
    UserWatch* user = watches.find(process->uid);
    if (user == nullptr || !user->has(request.pid)) return control::not_profiled(request.pid);
    user->detach(request.pid, forward());
    return {};
  }

  Result<void> operator()(const control::Flush& /*request*/) const {
    const auto joint = std::make_shared<JointReply>(caller);
    for (UserWatch* user : watches.visible_to(caller->uid())) {
      user->close_window([joint](const control::Reply& reply) { joint->add(reply); });
    }
    return {};
  }

  Result<void> operator()(const control::Locate& request) const {
    const auto process = callers_process(request.pid);
    if (!process) return process.error();
    UserWatch* user = watches.find(process->uid);
    if (user == nullptr || !user->has_worker()) return control::not_profiled(request.pid);
    user->locate(request.pid, forward());
    return {};
  }

  Result<void> operator()(const control::Record& request) const {
    if (auto allowed = check_may_attach(); !allowed) return allowed;
    auto started = watches.start_session(*caller, request.recording);
    if (started) caller->hand_over();
    return started;
  }
};

}  // namespace

void handle_request(const Node& node, Watches& watches, const std::shared_ptr<Caller>& caller,
                    const control::Request& request) {
  const auto handled = std::visit(RequestHandler{node, watches, caller}, request);
  if (!handled) caller->reply(handled.error());
}

}  // namespace hotline
