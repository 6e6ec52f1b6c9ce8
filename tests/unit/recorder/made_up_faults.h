// Made-up faults and scans for a PageLedger. Addresses and sizes are in MiB.
#pragma once

#include <gmock/gmock.h>

#include "base/memory_map.h"
#include "recorder/memory/page_ledger.h"
#include "sampling/counters/fault_runs.h"

namespace hotline {

class Ledger : public testing::Test {
 protected:
  using Sizes = std::map<std::string, double>;
  using Mappings = std::vector<std::pair<uint64_t, uint64_t>>;  // Each is resident from and to.
  static constexpr uint64_t mebibyte = 1 << 20;

  void SetUp() override {
    if (page_size() != 4096) GTEST_SKIP() << "the sizes are those of 4 KiB pages";
  }

  Holder line(const std::string& name) {
    SharedFrame& frame = frames_[name];
    if (!frame) frame = named_marker(name);
    return {thread_, stacks_.extend(nullptr, frame)};
  }

  void sample(const std::string& name, Touch touch) {
    samples_.push_back({now_ += std::chrono::milliseconds(2), touch, line(name)});
  }

  void touch_small_pages(const std::string& name, uint64_t from, uint64_t to) {
    const uint64_t step = SideSample::faults_between_spaced * page_size();
    for (uint64_t at = from * mebibyte + step / 2; at < to * mebibyte; at += step) {
      sample(name, {.kind = Touch::Kind::SpacedFault, .address = Address(at)});
    }
  }

  // A fault, as the counters for huge pages see it.
  void fault(const std::string& name, uint64_t at, Duration time = std::chrono::microseconds(150)) {
    now_ += time;
    const Address address(at);
    const Address pc(std::hash<std::string>()(runs_one_loop ? "" : name));
    if (is_paused) gap_ = 1;
    if (!is_paused && ++faults_ % faults_between_boundary_faults == 0 &&
        (gap_ > 0 || is_near_huge_page_boundary(address))) {
      const Touch touch{Touch::Kind::BoundaryFault, address, std::exchange(gap_, 0), pc};
      samples_.push_back({now_, touch, line(std::string(markers::unplaced))});
    }
    if (is_paused || is_stalled || now_ < has_room_from_) return;
    has_room_from_ = now_ + std::chrono::milliseconds(2);
    samples_.push_back({now_, {Touch::Kind::AnyFault, address, 0, pc}, line(name)});
  }

  // Where it starts or ends within a huge page, it has small ones.
  void touch_huge_pages(const std::string& name, uint64_t from, uint64_t to) {
    const uint64_t huge = huge_page_bytes();
    for (uint64_t at = from * mebibyte; at < to * mebibyte;) {
      const bool is_huge = at % huge == 0 && at + huge <= to * mebibyte;
      fault(name, at, std::chrono::microseconds(is_huge ? 150 : 2));
      at += is_huge ? huge : page_size();
    }
  }

  static std::vector<Address> pages_in_order(double from, double to, bool has_huge_pages) {
    const uint64_t huge = huge_page_bytes();
    const Address end(static_cast<uint64_t>(std::max(from, to) * mebibyte));
    std::vector<Address> pages;
    for (Address at(static_cast<uint64_t>(std::min(from, to) * mebibyte)); at < end;) {
      pages.push_back(at);
      at += has_huge_pages && at.value() % huge == 0 && at + huge <= end ? huge : page_size();
    }
    if (from > to) std::ranges::reverse(pages);
    return pages;
  }

  // An array, as the spaced counter sees it and, unless it is paused, the one for runs.
  void fill(const std::string& name, double from, double to, bool has_huge_pages = false) {
    const Address pc(std::hash<std::string>()(runs_one_loop ? "" : name));
    const auto add_run = [&](const std::optional<FaultRuns::Run>& run) {
      if (!run) return;
      const Touch touch{Touch::Kind::FaultRun, run->pages.start, 0, pc, run->pages.size()};
      const auto place = std::ranges::upper_bound(samples_, run->began, {}, &TouchSample::time);
      samples_.insert(place, {run->began, touch, line(std::string(markers::unplaced))});
    };
    Sample sample;
    sample.registers.set(arch::program_counter, pc.value());
    for (const Address at : pages_in_order(from, to, has_huge_pages)) {
      now_ += std::chrono::microseconds(2);
      if (++faults_ % SideSample::faults_between_spaced == 0) {
        samples_.push_back({now_, {Touch::Kind::SpacedFault, at, 0, pc}, line(name)});
      }
      if (is_paused || faults_ % faults_between_boundary_faults != 0) continue;
      add_run(runs_.add({.event = {.time = now_, .what = sample}}, at));
      if (faults_ % 200 == 0) add_run(runs_.take());
    }
    add_run(runs_.take());
  }

  void wait(Duration time) { now_ += time; }

  ResidentPages pages_of(const Mappings& mappings) const {
    constexpr uint32_t chunk = ResidentPages::chunk_bytes;
    ResidentPages pages;
    for (uint32_t i = 0; i < mappings.size(); ++i) {
      for (uint64_t at = mappings[i].first * mebibyte; at < mappings[i].second * mebibyte;
           at += chunk) {
        pages.chunks.push_back({at / chunk, chunk, i});
      }
    }
    pages.chunks.front().offset = first_offset;
    return pages;
  }

  Sizes scan(const Mappings& mappings, const PageLedger* parent = nullptr) {
    ledger.update(pages_of(mappings), samples_, parent);
    ledger.keep_for_next_update(samples_, now_ += Duration(1));
    Sizes sizes;
    for (const LedgerEntry& entry : ledger.entries()) {
      sizes[entry.holder ? entry.holder.stack->frame->frame.name : "nobody"] +=
          1.0 * entry.chunk.bytes / mebibyte;
    }
    return sizes;
  }

  static auto about(const std::string& name, double size, double tolerance = 2) {
    return testing::Pair(name, testing::DoubleNear(size, tolerance));
  }

  PageLedger ledger;
  uint32_t first_offset = 0;   // Of the first resident page within its chunk.
  bool runs_one_loop = false;  // All lines fill their arrays with the same machine code.
  bool is_stalled = false;     // Hotline has no CPU, so the ring for stacks gets no room.
  bool is_paused = false;      // The counters for huge pages are off, as in a storm.

 private:
  FaultRuns runs_;
  StackTable stacks_;
  std::map<std::string, SharedFrame> frames_;
  std::shared_ptr<const ObservedThread> thread_ = std::make_shared<ObservedThread>();
  std::vector<TouchSample> samples_;
  Timestamp now_{std::chrono::hours(1)};
  Timestamp has_room_from_;
  uint64_t faults_ = 0;
  uint64_t gap_ = 0;
};

}  // namespace hotline
