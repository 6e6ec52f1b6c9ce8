#include "runtimes/cpython/late_read/call_tree.h"

#include <algorithm>
#include <chrono>

namespace hotline {
namespace {

// About 4 MB for each process. A tree that fills starts again, and hot code is back in a moment.
constexpr size_t most_call_contexts = 16'384;
constexpr size_t most_threads_in_tree = size_t{4} * max_interpreter_threads;
constexpr size_t most_lines_of_a_context = 256;

void note_line(CallContext& context, uint32_t line, uint64_t read, bool is_repeated,
               Timestamp time) {
  if (context.reads > 0 && context.last_read + 1 >= read && context.line == line) {
    if (!is_repeated) context.reads_at_line += read - context.last_read;
    return;
  }
  context.line = line;
  context.at_line_since = time;
  if (std::ranges::count(context.lines, line, &std::pair<uint32_t, uint64_t>::first) > 0) {
    context.reads_at_line /= 2;
    return;
  }
  // A line that is new may begin another phase of the program, so what was measured no longer
  // counts.
  context.reads_at_line = std::min(context.reads_at_line, reads_to_be_stable);
  context.time_seen_at_line = {};
  if (context.lines.size() < most_lines_of_a_context) context.lines.emplace_back(line, read);
}

// `depth` is the frame's index among all of the thread's, from the outermost.
void note_second_read(CallContext& context, size_t depth, const InterpreterStack& python) {
  constexpr uint64_t most_volatility = 4 * volatility_of_a_move;
  if (context.volatility > 0) --context.volatility;
  // If nothing changed, the thread may have been waiting for a CPU, which says nothing of how long
  // its frames stay at a line.
  if (python.stood_still || python.until_second_read == Duration::zero()) return;
  if (depth < python.unchanged_frames) {
    // If the reader lost its CPU in between, the frame had time to leave its line and come back.
    constexpr Duration longest_watch = std::chrono::microseconds(100);
    context.time_seen_at_line += std::min(python.until_second_read, longest_watch);
  } else if (depth == python.unchanged_frames) {
    context.volatility = std::min(context.volatility + volatility_of_a_move, most_volatility);
    context.time_seen_at_line /= 2;
    context.reads_at_line /= 2;
  }
}

// Equal for all compilations of one piece of source, although each has a code object of its own.
size_t hash_by_names(const Call& caller, const Call& callee) {
  return absl::HashOf(caller, callee.name, callee.file, callee.function_line);
}

}  // namespace

bool CallTree::remove_unconfirmed_calls(const InterpreterStack& read,
                                        std::vector<PythonFrame>& frames) {
  const auto has_seen = [&](size_t call) {
    uint8_t& reads = calls_.get(call, [] { return uint8_t{0}; });
    if (reads < 2 && !read.is_repeated()) ++reads;
    return reads == 2;
  };
  const size_t found_twice = read.unchanged_frames + (read.has_only_moved_on ? 1 : 0);
  size_t confirmed = frames.size();
  for (size_t index = frames.size(); index-- > 1;) {
    const PythonSite& caller = frames[index - 1].site;
    const PythonSite& callee = frames[index].site;
    bool is_known = has_seen(absl::HashOf(caller.line_hash(), callee.code));
    // The code of an eval() is new each time. Its names count only if the caller stayed at its
    // line, because otherwise they may be those of the next code at that address.
    if (!is_known && index <= read.unchanged_frames && caller.call && callee.call) {
      is_known = has_seen(hash_by_names(*caller.call, *callee.call));
    }
    if (!is_known && index >= found_twice) confirmed = index;
  }
  const bool has_removed = confirmed < frames.size();
  frames.resize(confirmed);
  return has_removed;
}

std::vector<const CallContext*> CallTree::add(const Event& sample,
                                              std::span<const PythonFrame> frames) {
  if (contexts_.size() > most_call_contexts || last_reads_.size() > most_threads_in_tree)
    *this = {};
  const InterpreterStack& python = std::get<Sample>(sample.what).interpreter;
  // Samples that have queued up are all read at nearly the same moment, so that counts as one read.
  LastRead& last = last_reads_[sample.tid];
  if (sample.time >= last.time) last = {last.number + 1, sample.time + python.delay};
  const uint64_t read = last.number;

  std::vector<const CallContext*> path;
  for (size_t index = 0; index < frames.size(); ++index) {
    const PythonFrame& frame = frames[index];
    const bool has_caller = index > 0 && !frame.anchor;
    CallContext& context = context_of(sample.tid, has_caller ? path.back() : nullptr,
                                      index > 0 ? &frames[index - 1] : nullptr, frame);
    if (context.frame != frame.address) context.frame = Address();
    note_line(context, frame.site.line(), read, python.is_repeated(), sample.time + python.delay);
    if (context.reads == 0) context.first_read = read;
    if (context.last_read != read) ++context.reads;
    context.last_read = read;
    note_second_read(context, index, python);
    path.push_back(&context);
  }
  return path;
}

CallContext& CallTree::context_of(pid_t tid, const CallContext* caller, const PythonFrame* calling,
                                  const PythonFrame& frame) {
  const size_t from = calling != nullptr ? calling->site.line_hash() : 0;
  const uint64_t place = absl::HashOf(from, frame.anchor);
  CallContext*& known = callees_[{tid, frame.site.code, caller, place}];
  if (known != nullptr) return *known;

  known = &contexts_.emplace_back(
      CallContext{.anchor = frame.anchor, .entered_from = from, .frame = frame.address});
  if (caller != nullptr && calling != nullptr) {
    known->caller = caller;
    known->called_from = calling->site.call;
    known->depth = caller->depth + 1;
    known->anchor = caller->anchor;
    known->entered_from = caller->entered_from;
  }
  by_function_[{tid, frame.site.code, known->entered_from}].push_back(known);
  return *known;
}

std::span<const CallContext* const> CallTree::contexts_of(pid_t tid, CodeId function,
                                                          size_t entered_from) const {
  const auto found = by_function_.find({tid, function, entered_from});
  return found != by_function_.end() ? found->second : std::span<const CallContext* const>();
}

uint64_t CallTree::last_read(pid_t tid) const {
  const auto found = last_reads_.find(tid);
  return found != last_reads_.end() ? found->second.number : 0;
}

}  // namespace hotline
