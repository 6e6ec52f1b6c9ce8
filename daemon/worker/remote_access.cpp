#include "daemon/worker/remote_access.h"

#include <sys/socket.h>

#include <array>

#include "access/direct_access.h"
#include "control/wire.h"

namespace hotline {
namespace {

std::vector<UniqueFd> descriptors_in(msghdr& packet) {
  std::vector<UniqueFd> fds;
  const cmsghdr* rights = CMSG_FIRSTHDR(&packet);
  if (rights == nullptr) return fds;
  const Bytes numbers = std::as_bytes(std::span(CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0)));
  for (ByteReader in(numbers); !in.rest().empty();) fds.emplace_back(in.read<int>());
  return fds;
}

}  // namespace

Result<access_protocol::Reply> RemoteAccess::call(const access_protocol::Request& request,
                                                  const std::vector<UniqueFd*>& results) {
  using namespace access_protocol;
  std::array<char, longest_packet> bytes;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(most_descriptors * sizeof(int))> space{};
  iovec data{bytes.data(), bytes.size()};
  msghdr packet{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = &space, .msg_controllen = space.size()};
  const std::string question = encode(request);

  const MutexLock lock(mutex_);
  const bool sent = ::send(socket_.get(), question.data(), question.size(), MSG_NOSIGNAL) >= 0;
  const ssize_t size = sent ? ::recvmsg(socket_.get(), &packet, MSG_CMSG_CLOEXEC) : -1;
  if (size <= 0) return failure("the supervisor has gone").caused_by(EPIPE);
  std::vector<UniqueFd> fds = descriptors_in(packet);
  if ((packet.msg_flags & MSG_CTRUNC) != 0) return failure("cannot open").caused_by(EMFILE);
  auto reply = decode<Reply>({bytes.data(), static_cast<size_t>(size)});
  if (!reply) return reply;
  if (reply->error) return *reply->error;

  for (size_t i = 0, next = 0; i < results.size() && next < fds.size(); ++i) {
    if ((reply->present >> i & 1) != 0) *results[i] = std::move(fds[next++]);
  }
  return reply;
}

Result<UniqueFd> RemoteAccess::call_for_one(const access_protocol::Request& request) {
  UniqueFd fd;
  if (const auto reply = call(request, {&fd}); !reply) return reply.error();
  return fd;
}

Result<ProcessFiles> RemoteAccess::open_process(pid_t pid) {
  ProcessFiles files;
  const auto reply =
      call(access_protocol::OpenProcess{pid}, access_protocol::descriptors_of(files));
  if (reply) {
    files.memory_refusal = reply->memory_refusal;
    return files;
  }
  const MutexLock lock(mutex_);
  if (reply.error().system_code == EACCES) denied_.insert(pid);
  return reply.error();
}

Result<UniqueFd> RemoteAccess::open_process_entry(pid_t pid, const std::string& name) {
  return call_for_one(access_protocol::OpenProcessEntry{pid, name});
}

Result<UniqueFd> RemoteAccess::open_mapped_file(pid_t pid, AddressRange mapping) {
  const auto place = call_for_one(
      access_protocol::OpenMappedFile{pid, mapping.start.value(), mapping.end.value()});
  if (!place) return place.error();
  return open_if_regular(place->get());
}

Result<UniqueFd> RemoteAccess::open_counter(const CounterRequest& request) {
  return call_for_one(access_protocol::OpenCounter{request});
}

Result<UniqueFd> RemoteAccess::open_cgroup_counter(const CounterRequest& request, int /*program*/) {
  return call_for_one(access_protocol::OpenCgroupCounter{{request}});
}

Result<BpfFiles> RemoteAccess::open_bpf(const BpfRequest& request) {
  BpfFiles files;
  const auto reply =
      call(access_protocol::OpenBpf{request}, access_protocol::descriptors_of(files));
  if (!reply) return reply.error();
  return files;
}

Result<UniqueFd> RemoteAccess::open_kernel_symbols() {
  return call_for_one(access_protocol::OpenKernelSymbols{});
}

std::set<pid_t> RemoteAccess::take_denied() {
  const MutexLock lock(mutex_);
  return std::exchange(denied_, {});
}

}  // namespace hotline
