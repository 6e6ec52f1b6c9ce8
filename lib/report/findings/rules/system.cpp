#include <fmt/core.h>

#include "base/text.h"
#include "profile/known_libraries.h"
#include "profile/operations/pattern.h"
#include "report/findings/rules/rules.h"

namespace hotline {
namespace {

// A function of the C library without the prefixes of its aliases: "read" for "__GI___libc_read".
std::string c_function(const Frame& frame) {
  if (!is_c_library(frame.module)) return {};
  std::string_view name = frame.name;
  for (const std::string_view prefix : {"__GI_", "__libc_", "__", "_IO_new_", "_IO_", "_"}) {
    consume_prefix(name, prefix);
  }
  return std::string(name);
}

// The function of the C library that made the system call, if the stack ends in one.
std::string system_call_in(const Evidence& evidence, StackId stack) {
  for (; stack != StackId::Empty; stack = evidence.profile().caller_of(stack)) {
    const Frame& frame = evidence.leaf_of(stack);
    // Newer C libraries make their calls through a few shared helpers.
    const bool says_nothing = frame.kind == FrameKind::Kernel || frame.kind == FrameKind::Marker ||
                              contains(frame.name, "syscall_cancel");
    if (!says_nothing) return c_function(frame);
  }
  return {};
}

// Whether the kernel was handing out memory or taking it back.
Evidence::Test is_paging(const Evidence& evidence) {
  static const Pattern memory_call = *Pattern::compile("^(mem|m(un|re)?map|madvise|s?brk)");
  const auto in_pager = evidence.through([](const Frame& frame) {
    return frame.kind == FrameKind::Kernel && frame.name == "handle_mm_fault";
  });
  return both(is(Activity::Kernel), [&evidence, in_pager](const Spent& spent) {
    const std::string call = system_call_in(evidence, spent.stack);
    if (!call.empty()) return memory_call.found_in(call);
    if (!is_marker(evidence.leaf_of(spent.stack), markers::kernel)) return in_pager(spent);
    // Compiled code that calls nothing enters the kernel only by a page fault.
    const StackId caller = evidence.profile().caller_of(spent.stack);
    return caller != StackId::Empty && (evidence.leaf_of(caller).kind == FrameKind::Native ||
                                        evidence.leaf_of(caller).kind == FrameKind::Jit);
  });
}

// Memory that the program keeps has to be paged in once, and that is no waste.
double time_to_page_in(const Evidence& evidence) {
  constexpr double least_bytes_per_second = 5e8;
  const Profile& profile = evidence.profile();
  return static_cast<double>(profile.resident_memory().peak_in(extent_of(profile))) /
         least_bytes_per_second;
}

std::string calls_text(const Evidence& evidence, const Evidence::Test& is_wanted) {
  Tally<std::string> calls;
  for (const Spent& spent : evidence.spent()) {
    if (!is_wanted(spent)) continue;
    if (const std::string call = system_call_in(evidence, spent.stack); !call.empty())
      calls.add(call, spent.seconds);
  }
  return calls.total() > 0 ? ", in " + names_text(calls) : "";
}

}  // namespace

MaybeFinding find_temporaries(Evidence& evidence) {
  const LineTally kernel = evidence.tally(is(Activity::Kernel));
  if (!evidence.is_enough(kernel.total())) return {};
  // An ordinary user sees the cause of only some of a line's time in the kernel.
  const LineTally paging = evidence.tally(is_paging(evidence));
  const auto is_at_paging_line = both(is(Activity::Kernel), [&](const Spent& spent) {
    return spent.line && paging.of(spent.line) > kernel.of(spent.line) / 4;
  });
  const LineTally blame = evidence.tally(is_at_paging_line);
  evidence.claim(is_at_paging_line, blame.total());
  if (!evidence.is_enough(blame.total() - time_to_page_in(evidence), 2 * Evidence::least_share))
    return {};

  Finding finding = evidence.finding("kernel", blame, blame.total());
  finding.text =
      "The kernel hands out fresh memory and takes it back again, as it does for large temporary "
      "arrays.";
  finding.advice =
      "Allocate the arrays once and reuse them, with out= or +=, or work in blocks of a few "
      "hundred kB.";
  return finding;
}

MaybeFinding find_system_calls(Evidence& evidence) {
  const auto is_call =
      both(is(Activity::Kernel), [](const Spent& spent) { return spent.line.has_value(); });
  const LineTally blame = evidence.tally(is_call);
  if (!evidence.is_enough(blame.total() - time_to_page_in(evidence), 5 * Evidence::least_share))
    return {};
  Finding finding = evidence.finding("kernel", blame, blame.total());
  finding.text = fmt::format("The kernel works for this line{}.", calls_text(evidence, is_call));
  finding.advice = "If the line reads, writes or opens files, do that in fewer and larger pieces.";
  return finding;
}

MaybeFinding find_file_waits(Evidence& evidence) {
  if (!evidence.is_enough(evidence.activities()[Activity::Sleep])) return {};
  static const Pattern file_call = *Pattern::compile(
      "^(p?(read|write)v?|(open|close|unlink|rename|mkdir)(at)?|[fl]?x?stat(at|x)?|f(data)?sync|"
      "msync|"
      "ftruncate|getdents)(64)?(_nocancel)?$");
  // These read from pipes and sockets.
  static const Pattern talks =
      *Pattern::compile("^stdlib/(subprocess|multiprocessing|socket|ssl|asyncio)");
  const auto is_talking =
      evidence.through([](const Frame& frame) { return talks.found_in(frame.file); });
  const auto is_file_wait = both(is(Activity::Sleep), [&](const Spent& spent) {
    return spent.line && !is_talking(spent) &&
           file_call.found_in(system_call_in(evidence, spent.stack));
  });
  const LineTally blame = evidence.tally(is_file_wait);
  if (!evidence.is_enough(blame.total())) return {};
  Finding finding = evidence.finding("sleep", blame, blame.total());
  finding.text = fmt::format("The program waits for files{}.", calls_text(evidence, is_file_wait));
  finding.advice =
      "Use fewer and larger files, sync only at the end, or work in the node's own $TMPDIR and "
      "copy the result.";
  return finding;
}

}  // namespace hotline
