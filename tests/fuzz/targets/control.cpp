// What hotlined reads from clients and from its workers, and what a client reads from it.

#include <sys/socket.h>

#include <array>
#include <utility>

#include "control/channel.h"
#include "control/messages.h"
#include "daemon/privilege/access_protocol.h"
#include "daemon/worker_protocol.h"
#include "tests/fuzz/target.h"

namespace hotline::fuzz {
namespace {

std::pair<UniqueFd, UniqueFd> connected_sockets() {
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

template <class Message>
bool receive_all(Bytes input, size_t longest) {
  auto [ours, theirs] = connected_sockets();
  ::send(theirs.get(), input.data(), input.size(), MSG_DONTWAIT);
  Channel channel(std::move(ours), longest);
  for (bool any = false;; any = true) {
    const auto message = channel.receive<Message>();
    if (!message || !*message) return any;
    const std::string bytes = encode(**message);
    const auto again = decode<Message>(bytes);
    require(bytes.size() <= longest && again && encode(*again) == bytes);
  }
}

bool run_control(Bytes input) {
  const std::array received{
      receive_all<control::Request>(input, control::longest_request),
      receive_all<control::SessionStep>(input, control::longest_request),
      receive_all<control::Reply>(input, control::longest_reply),
      receive_all<worker_protocol::Response>(input, worker_protocol::longest_response),
      receive_all<access_protocol::Request>(input, access_protocol::longest_packet)};
  return received != decltype(received){};
}

template <class Message>
std::string as_sent(const Message& message) {
  auto [ours, theirs] = connected_sockets();
  Channel(std::move(ours), 0).send(message);
  return read_all(theirs.get()).value();
}

Seeds control_seeds() {
  using control::Reply;
  using control::Request;
  const control::UserStatus user{.advice = {{"problem", "Fix."}}, .processes = {{7, "fit"}}};
  return {as_sent<Request>(control::Attach{7}) + as_sent<Request>(control::Flush{}),
          as_sent<Request>(control::Record{}),
          as_sent<control::SessionStep>(control::Collect{}),
          as_sent<worker_protocol::Response>(worker_protocol::WindowFiles{"job-7", "bytes", "a 1"}),
          as_sent<access_protocol::Request>(access_protocol::OpenCounter{}),
          as_sent<Reply>(control::Status{.users = {user}}),
          as_sent<Reply>(control::RecorderState{.processes = {7}, .pprof = "bytes"}),
          as_sent<Reply>(failure("refused"))};
}

}  // namespace

std::vector<Target> control_targets() { return {{"control", run_control, control_seeds}}; }

}  // namespace hotline::fuzz
