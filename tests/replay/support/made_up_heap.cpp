#include "tests/replay/support/made_up_heap.h"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "base/memory_map.h"
#include "base/text.h"
#include "sampling/huge_pages.h"

namespace hotline {
namespace {

constexpr uint64_t mebibyte = 1 << 20;
constexpr Address heap_start(16 * mebibyte);  // Low, to keep pagemap short.

// Entries of pagemap.
constexpr uint64_t shared_page = uint64_t{1} << 63;
constexpr uint64_t own_page = shared_page | uint64_t{1} << 56;

// About as many as a real machine takes in one period of a capture.
constexpr uint64_t small_faults_in_a_period = 1000;
constexpr uint64_t huge_faults_in_a_period = 10;

AddressRange range_of(MadeUpHeap::Block block) {
  return {heap_start + block.start * mebibyte, heap_start + (block.start + block.size) * mebibyte};
}

}  // namespace

void MadeUpHeap::map(Block block) {
  const auto [start, end] = range_of(block);
  maps_ += fmt::format("{:x}-{:x} rw-p 00000000 00:00 0\n", start.value(), end.value());
  pagemap_.resize(end.value() / page_size());
  show();
}

void MadeUpHeap::touch(Block block, const Event& sample, Pages pages) {
  const bool is_huge = pages == Pages::Huge;
  const uint64_t step = is_huge ? huge_page_bytes() : page_size();
  const uint64_t in_a_period = is_huge ? huge_faults_in_a_period : small_faults_in_a_period;
  const auto report = [&](SideSample fault) {
    if (fault.kind != SideSample::Kind::BoundaryFault) fault.sample = std::get<Sample>(sample.what);
    scene_.add({.pid = sample.pid, .tid = sample.tid, .what = std::move(fault)});
  };
  const AddressRange range = range_of(block);
  for (uint64_t done = 0; done < range.size() / step; ++done) {
    const Address address = range.start + done * step;
    // The ring for these has room for one in each period.
    if (done % in_a_period == 0) {
      show();
      scene_.play(scene_.period());
      report({.kind = SideSample::Kind::AnyFault,
              .address = address,
              .dropped_before = done > 0 ? in_a_period - 1 : 0,
              .may_drop_next = true});
    }
    if (++faults_ % SideSample::faults_between_spaced == 0) {
      report({.kind = SideSample::Kind::SpacedFault, .address = address});
    }
    if (faults_ % faults_between_boundary_faults == 0 && is_near_huge_page_boundary(address)) {
      report({.kind = SideSample::Kind::BoundaryFault, .address = address});
    }
    set_pages(address, step, own_page);
  }
  show();
}

void MadeUpHeap::fill_in_kernel(Block block, const Event& sample) {
  const auto& entered = std::get<Sample>(sample.what);
  const auto evidence = std::make_shared<KernelEvidence>(KernelEvidence{
      .stack = {entered.registers.sp(), {entered.stack.begin(), entered.stack.end()}},
      .earlier = entered});
  constexpr uint64_t in_a_period = 8;
  for (uint64_t done = 0; done < block.size; done += in_a_period) {
    scene_.play(scene_.period());
    scene_.add(
        {.pid = sample.pid, .tid = sample.tid, .what = KernelTime{scene_.period(), evidence}});
    const AddressRange part =
        range_of({block.start + done, std::min(in_a_period, block.size - done)});
    set_pages(part.start, part.size(), own_page);
    show();
  }
}

void MadeUpHeap::free(Block block) {
  set_pages(range_of(block).start, range_of(block).size(), 0);
  show();
}

MadeUpHeap MadeUpHeap::fork(pid_t child) {
  std::ranges::replace(pagemap_, own_page, shared_page);
  show();
  MadeUpHeap copy = *this;
  copy.pid_ = child;
  copy.show();
  return copy;
}

void MadeUpHeap::set_pages(Address start, uint64_t bytes, uint64_t entry) {
  std::ranges::fill(std::span(pagemap_).subspan(start.value() / page_size(), bytes / page_size()),
                    entry);
}

void MadeUpHeap::show() {
  const size_t resident = pagemap_.size() - std::ranges::count(pagemap_, 0U);
  // The sizes differ, or the child would pass for one that vfork() has made.
  scene_.set_entry(pid_, "statm",
                   fmt::format("{} {} 0 0 0 0 0\n", pagemap_.size() + pid_, resident));
  scene_.set_entry(pid_, "maps", maps_);
  scene_.set_entry(pid_, "pagemap", std::string(text_of(std::as_bytes(std::span(pagemap_)))));
}

}  // namespace hotline
