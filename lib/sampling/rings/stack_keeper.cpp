#include "sampling/rings/stack_keeper.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"

namespace hotline {

// The kernel knows the head of the thread's robust list, which lies there.
Address address_in_descriptor_of(pid_t tid) {
  uintptr_t head = 0;
  size_t size = 0;
  return ::syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? Address(head) : Address();
}

Address& StackKeeper::bound_of(pid_t tid) {
  return bounds_.get(tid, [tid] { return address_in_descriptor_of(tid); });
}

void StackKeeper::lower(pid_t tid, Address top) {
  // With more, the id has passed to a thread with another stack.
  constexpr uint64_t most_thread_local_bytes = 256 << 10;
  Address& bound = bound_of(tid);
  if (bound - top <= most_thread_local_bytes) bound = top;
}

Bytes StackKeeper::cut(pid_t tid, Address sp, Bytes copy) {
  const Address bound = bound_of(tid);
  return bound > sp && bound - sp < copy.size() ? copy.first(bound - sp) : copy;
}

SharedArray<std::byte> StackKeeper::keep(Bytes stack) {
  auto* same = std::ranges::find(recent_, text_of(stack), [](Bytes kept) { return text_of(kept); });
  if (same == recent_.end()) *--same = SharedArray(stack);
  std::rotate(recent_.begin(), same, same + 1);
  return recent_.front();
}

}  // namespace hotline
