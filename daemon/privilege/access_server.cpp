#include "daemon/privilege/access_server.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "control/wire.h"
#include "daemon/privilege/access_protocol.h"

namespace hotline {
namespace {

namespace protocol = access_protocol;

Result<void> send_reply(int socket, protocol::Reply reply, const std::vector<UniqueFd*>& results) {
  std::vector<int> fds;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!*results[i]) continue;
    reply.present |= 1U << i;
    fds.push_back(results[i]->get());
  }
  std::string bytes = encode(reply);
  iovec data{bytes.data(), bytes.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(protocol::most_descriptors * sizeof(int))> space{};
  msghdr packet{.msg_iov = &data, .msg_iovlen = 1};
  if (const size_t size = fds.size() * sizeof(int); size > 0) {
    packet.msg_control = space.data();
    packet.msg_controllen = CMSG_SPACE(size);
    cmsghdr* rights = CMSG_FIRSTHDR(&packet);
    rights->cmsg_len = CMSG_LEN(size);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), fds.data(), size);
  }
  if (::sendmsg(socket, &packet, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
    return system_failure("cannot reply");
  }
  return {};
}

struct AccessCall {
  int socket;
  Access& access;

  Result<void> reply_with(Result<UniqueFd> fd) const {
    if (!fd) return send_reply(socket, {fd.error()}, {});
    return send_reply(socket, {}, {&*fd});
  }

  Result<void> operator()(const protocol::OpenProcess& call) const {
    auto files = access.open_process(call.pid);
    if (!files) return reply_with(files.error());
    return send_reply(socket, {.memory_refusal = files->memory_refusal},
                      protocol::descriptors_of(*files));
  }
  Result<void> operator()(const protocol::OpenProcessEntry& call) const {
    return reply_with(access.open_process_entry(call.pid, call.name));
  }
  Result<void> operator()(const protocol::OpenMappedFile& call) const {
    return reply_with(access.open_mapped_file(call.pid, {Address(call.start), Address(call.end)}));
  }
  Result<void> operator()(const protocol::OpenCounter& call) const {
    return reply_with(access.open_counter(call.request));
  }
  Result<void> operator()(const protocol::OpenCgroupCounter& call) const {
    return reply_with(access.open_cgroup_counter(call.counter.request, -1));
  }
  Result<void> operator()(const protocol::OpenBpf& call) const {
    auto files = access.open_bpf(call.request);
    if (!files) return reply_with(files.error());
    return send_reply(socket, {}, protocol::descriptors_of(*files));
  }
  Result<void> operator()(const protocol::OpenKernelSymbols& /*call*/) const {
    return reply_with(access.open_kernel_symbols());
  }
};

}  // namespace

Result<void> serve_access(int socket, Access& access) {
  std::array<char, protocol::longest_packet> bytes;
  // No room for control data: the kernel closes any descriptor that a worker sends.
  const ssize_t size = ::recv(socket, bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return {};
  if (size <= 0) return failure("the connection was closed").caused_by(EPIPE);
  const auto request = decode<protocol::Request>({bytes.data(), static_cast<size_t>(size)});
  if (!request) return request.error();
  return std::visit(AccessCall{socket, access}, *request);
}

}  // namespace hotline
