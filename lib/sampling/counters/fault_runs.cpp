#include "sampling/counters/fault_runs.h"

#include <algorithm>

#include "sampling/huge_pages.h"

namespace hotline {
namespace {

uint64_t pages_between(Address one, Address other) {
  return (std::max(one, other) - std::min(one, other)) / page_size();
}

Address pc_of(const Record& fault) { return std::get<Sample>(fault.event.what).registers.pc(); }

}  // namespace

std::optional<FaultRuns::Run> FaultRuns::add(const Record& fault, Address address) {
  const Address page = address - address.value() % page_size();
  const bool goes_on = last_ && last_->event.tid == fault.event.tid &&
                       are_in_one_loop(pc_of(*last_), pc_of(fault)) &&
                       pages_between(last_page_, page) <= most_faults_between_boundary_faults &&
                       pages_between(first_page_, page) > pages_between(first_page_, last_page_);
  std::optional<Run> ended = goes_on ? std::nullopt : take();
  if (!goes_on) {
    first_page_ = page;
    is_rest_ = false;
    began_ = fault.event.time;
  }
  last_ = fault;
  last_page_ = page;
  return ended;
}

std::optional<FaultRuns::Run> FaultRuns::take() {
  // At a boundary it may be the end of an array of huge pages.
  const bool may_be_short =
      is_rest_ || is_near_huge_page_boundary(first_page_) || is_near_huge_page_boundary(last_page_);
  if (!last_ || pages_between(first_page_, last_page_) < (may_be_short ? 1 : fewest_pages_in_a_run))
    return std::nullopt;
  const AddressRange pages = first_page_ < last_page_
                                 ? AddressRange{first_page_ + page_size(), last_page_ + page_size()}
                                 : AddressRange{last_page_, first_page_};
  first_page_ = last_page_;
  is_rest_ = true;
  return Run{*last_, pages, std::exchange(began_, last_->event.time)};
}

}  // namespace hotline
