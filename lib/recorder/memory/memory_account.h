#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "profile/memory_snapshots.h"
#include "recorder/memory/page_ledger.h"

namespace hotline {

// One process's part in a scan of all.
struct ScannedProcess {
  Holder root;        // Its main thread, with only the process's name for a stack.
  std::string group;  // Processes of one group share their snapshots, and so their peak.
  bool predates_recording = false;
  ResidentPages pages;
};

struct MemoryScan {
  Timestamp start;
  Timestamp end;
  WallClock::time_point wall_time;
  std::vector<ScannedProcess> processes;  // Parents come before their children.
};

// Joins scans of resident pages with samples of page faults, and makes snapshots of who holds what.
// /proc is ahead of the samples, so a scan waits here until those have caught up.
class MemoryAccount {
 public:
  using Series = BasicMemorySeries<Holder>;

  explicit MemoryAccount(StackTable& stacks) : stacks_(stacks) {}

  // Takes an observation with a Touch. They may come in any order, but each only once.
  void add(const Observation& observation);
  void add(MemoryScan scan) { scans_.push_back(std::move(scan)); }
  // All observations up to `time` have been added.
  void settle_until(Timestamp time);

  // By group. Snapshots that still hold last until `now`.
  std::map<std::string, Series> snapshots(WallClock::time_point now) const;
  // Forgets all but the present state, which is dated `now`.
  void restart(WallClock::time_point now);

 private:
  struct Book {
    PageLedger ledger;
    // It stays after the parent has ended, until the child has its own memory entered.
    std::shared_ptr<const Book> parent;
  };

  void settle(const MemoryScan& scan);
  std::shared_ptr<Book> update_book(const ScannedProcess& process, const MemoryScan& scan);
  std::vector<TouchSample> take_samples(ProcessId process, const MemoryScan& scan);
  Holder marked(const ScannedProcess& process, std::string_view marker);
  void add_holdings(const ScannedProcess& process, const PageLedger& ledger,
                    Series::Snapshot& snapshot);

  StackTable& stacks_;
  std::deque<MemoryScan> scans_;
  std::map<ProcessId, std::vector<TouchSample>> samples_;
  std::map<ProcessId, std::shared_ptr<Book>> books_;
  std::map<std::string_view, SharedFrame> markers_;
  std::map<std::string, Series> series_;
  std::map<std::string, Series::Snapshot> latest_;  // Of the groups that were in the last scan.
};

}  // namespace hotline
