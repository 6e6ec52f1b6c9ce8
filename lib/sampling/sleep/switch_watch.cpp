#include "sampling/sleep/switch_watch.h"

#include "sampling/sleep/sleep_reader.h"

namespace hotline {

void SwitchWatch::adopt(ThreadId id) {
  const Timestamp now = Clock::now();
  tracker_.restart(id, now, is_asleep(id.tid));
}

void SwitchWatch::adopt_all_anew() {
  for (const ThreadId id : tracker_.threads()) adopt(id);
}

}  // namespace hotline
