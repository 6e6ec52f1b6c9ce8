#include "daemon/worker/session_worker.h"

#include "daemon/worker/user_recorder.h"
#include "daemon/worker_protocol.h"
#include "profile/formats/pprof/pprof_writer.h"

namespace hotline {
namespace {

struct SessionSteps {
  UserRecorder& user;

  control::Reply state_after(const Result<void>& outcome) const {
    if (!outcome) return outcome.error();
    return user.state();
  }

  control::Reply operator()(const control::Attach& step) const {
    return state_after(user.recorder().attach(step.pid));
  }
  control::Reply operator()(const control::AwaitExec& step) const {
    return state_after(user.recorder().await_exec(step.pid));
  }
  control::Reply operator()(const control::Detach& step) const {
    user.detach(step.pid);
    return user.state();
  }
  control::Reply operator()(const control::Collect& step) const {
    if (step.finish) user.recorder().finish();
    std::string pprof = step.take_profile ? to_pprof(user.take_profile()) : "";
    control::RecorderState state = user.state();
    state.pprof = std::move(pprof);
    return state;
  }
};

}  // namespace

Result<void> serve_session(Channel& client, RemoteAccess& access, const RecorderOptions& options) {
  auto user = UserRecorder::start(access, options);
  if (!user) return user.error();
  client.send(control::Reply(user->state()));

  while (client.send_rest(worker_protocol::reply_timeout)) {
    user->run_for(options.sampler.latency);
    const auto step = client.receive<control::SessionStep>();
    if (!step) break;
    if (*step) client.send(std::visit(SessionSteps{*user}, **step));
  }
  return {};
}

}  // namespace hotline
