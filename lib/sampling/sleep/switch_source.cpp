#include "sampling/sleep/switch_source.h"

#include "sampling/sleep/sleep_reader.h"

namespace hotline {

void SwitchSource::resync(ThreadId id) {
  const Timestamp now = Clock::now();
  tracker_.restart(id, now, is_asleep(id.tid));
}

void SwitchSource::resync_all() {
  for (const ThreadId id : tracker_.threads()) resync(id);
}

}  // namespace hotline
