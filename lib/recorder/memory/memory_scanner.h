#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "process/host.h"
#include "recorder/memory/memory_account.h"

namespace hotline {

// A live process, as the scanner needs it.
struct MemorySubject {
  const ProcDirectory* proc = nullptr;
  Holder root;  // This and the next are as in ScannedProcess.
  bool predates_recording = false;
};

// Decides when the resident pages of all processes are worth a scan, and makes it. A scan takes
// time in proportion to the memory, so scans are frequent only while that reaches new heights.
class MemoryScanner {
 public:
  using GroupOf = std::function<std::string(const Labels&)>;

  MemoryScanner(const Host& host, GroupOf group_of) : host_(host), group_of_(std::move(group_of)) {}

  void note_fault(ProcessId process, const Touch& fault);
  bool is_time_to_poll() const { return host_.now() >= next_poll_; }
  // `subjects` are all live processes, in the order in which they were first followed.
  std::optional<MemoryScan> poll(std::span<const MemorySubject> subjects);

  // Whether memory was at a new height at the last poll.
  bool is_rising() const { return is_rising_; }
  // The most that a scan has found.
  uint64_t peak_bytes() const { return peak_bytes_; }
  // Makes the next heights count as new.
  void restart();

 private:
  struct Watched {
    HashSet<uint64_t> busy_regions;  // See PageScanner.
    MemoryCounts counts;             // At the last poll.
    uint64_t highest = 0;            // Of the resident bytes at a scan.
    bool is_scanned = false;
  };

  // How many times as long as the last scan took must pass before the next. 0 if none is needed.
  int pause_for(std::span<const MemorySubject> subjects);
  bool borrows_memory(const MemorySubject& subject) const;
  MemoryScan scan(std::span<const MemorySubject> subjects);

  const Host& host_;
  const GroupOf group_of_;
  std::map<ProcessId, Watched> watched_;
  uint64_t highest_sum_ = 0;
  uint64_t peak_bytes_ = 0;
  bool shares_pages_ = false;   // Between the processes, at the last scan.
  uint64_t faulted_bytes_ = 0;  // Since the last scan, like the next.
  bool has_changed_ = false;
  bool is_rising_ = false;
  Timestamp next_poll_;
  Timestamp last_scan_;
  Duration scan_cost_{};
};

}  // namespace hotline
