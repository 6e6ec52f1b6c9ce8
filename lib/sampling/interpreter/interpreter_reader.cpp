#include "sampling/interpreter/interpreter_reader.h"

#include <algorithm>
#include <chrono>
#include <ranges>

#include <absl/container/fixed_array.h>

namespace hotline {
namespace {

// A sample of an unknown thread makes us list the threads again. A thread that runs no Python is
// never listed, so that must be limited. Listing takes about 2 us for each thread, and this pause
// keeps the cost at 0.2% of a core.
constexpr Duration pause_per_listed_thread = std::chrono::milliseconds(1);
// A thread may sleep this often before it runs Python, and still get a new list each time.
constexpr int most_urgent_misses = 8;
// The list is renewed this often anyway, as a listed thread may enter another interpreter.
constexpr Duration thread_list_lifetime = std::chrono::seconds(1);

// A walk fails if the thread replaces its innermost frames during it, so it is tried again.
constexpr int walk_attempts = 4;

// However steady a thread is, it is read this often.
constexpr Duration longest_read_lifetime = std::chrono::milliseconds(50);
// A read's copy of the native stack still serves a sample that is this much deeper.
constexpr uint64_t most_unknown_stack = 4096;

// A thread that has given no sample for this long no longer asks for prompt reads.
constexpr Duration time_to_idle = std::chrono::seconds(1);

// Reaches the interpreter from the deepest BLAS and LAPACK routines (228 KB) with room to spare.
constexpr size_t max_later_stack = 512 << 10;

// Each page of the target is copied at one moment, so frames in the same page are consistent with
// each other. Extends a count of outer frames by the further frames in the last one's page.
size_t with_same_page(size_t count, const InterpreterStack& stack) {
  const auto page_at = [&](size_t depth) {
    return stack.addresses[stack.addresses.size() - 1 - depth].value() /
           InterpreterMemory::block_size;
  };
  count = std::clamp<size_t>(count, 1, stack.frames.size());
  while (count < stack.frames.size() && page_at(count) == page_at(count - 1)) ++count;
  return count;
}

// The same, but only up to a frame with an anchor. Its link to its caller leads through the native
// stack, which is copied at another moment.
size_t with_same_page_and_loop(size_t count, const InterpreterStack& stack) {
  const auto outermost = std::span(stack.frames).rbegin();
  const auto end = outermost + static_cast<ptrdiff_t>(with_same_page(count, stack));
  const auto first =
      std::min(outermost + std::max<ptrdiff_t>(static_cast<ptrdiff_t>(count), 1), end);
  return std::find_if(first, end, [](const auto& frame) { return frame.anchor != 0; }) - outermost;
}

// A steady thread that has not moved since a read that stood still is in a long native call. A
// second read would add nothing.
bool renews(const InterpreterStack& last, const InterpreterStack& read) {
  return last.stood_still && last.frames == read.frames && last.addresses == read.addresses;
}

}  // namespace

InterpreterReader::InterpreterReader(pid_t pid, const InterpreterWatch& watch, Duration period)
    : pid_(pid),
      watch_(watch),
      period_(period),
      scatter_(pid, watch.memory),
      memory_(watch.memory) {}

void InterpreterReader::read(pid_t tid, Timestamp sampled, Sample& sample, bool saves_reads) {
  ThreadHistory& history = history_of(tid);
  if (reuse_last_read(sample, sampled, saves_reads, history)) return;
  InterpreterStack& stack = sample.interpreter;
  read_frames(sample, sampled, tid, history);
  // Another program would not have the very frames of the last read.
  const bool is_as_before = history.last_read && history.last_read->stack.frames == stack.frames;
  if (!stack.frames.empty() && !is_as_before && !scatter_.is_same_program(sample.registers.sp()))
    stack = {};
  if (sample.off_cpu) return;

  history.path.add_read(stack.frames, sampled, watch_.line_of);
  // The part of a deep stack that the sample lacks must be read before the native call returns.
  if (sample.has_deeper_read()) history.path.restart();
  history.last_read.reset();
  if (history.path.can_share_reads() && !stack.frames.empty()) {
    history.last_read = {sampled + stack.delay, stack};
  }
}

InterpreterReader::ThreadHistory& InterpreterReader::history_of(pid_t tid) {
  return histories_.get(tid, [] { return ThreadHistory(); });
}

Duration InterpreterReader::read_interval(const SteadyPath& path, Timestamp now) const {
  return std::min(period_ + path.time_to_spare(now), longest_read_lifetime);
}

// A read costs several times what the rest of a sample does. So it serves the samples that had
// queued up before it, and for a steady thread some later ones.
bool InterpreterReader::reuse_last_read(Sample& sample, Timestamp sampled, bool saves_reads,
                                        ThreadHistory& history) const {
  if (sample.off_cpu || !history.last_read) return false;
  SharedRead& read = *history.last_read;
  if (sampled >= read.time &&
      (!saves_reads || ++read.later_samples > history.path.patience() ||
       Clock::now() - read.time > read_interval(history.path, read.time) - period_)) {
    return false;
  }
  const AddressRange copied = read.stack.later_stack->range();
  const AddressRange served{copied.start - most_unknown_stack, copied.end};
  if (!served.contains(sample.registers.sp())) return false;

  InterpreterStack& stack = sample.interpreter = read.stack;
  stack.delay = std::max(std::chrono::abs(read.time - sampled), Duration(1));
  stack.is_shared = true;
  stack.until_second_read = {};  // See is_repeated().
  history.path.add_shared_read();
  return true;
}

void InterpreterReader::read_frames(Sample& sample, Timestamp sampled, pid_t tid,
                                    ThreadHistory& history) {
  InterpreterStack& stack = sample.interpreter;
  const Address sp = sample.registers.sp();
  // A sleep is read only once however long it lasts, so a new thread cannot wait for the next list.
  const bool is_urgent = sample.off_cpu && history.misses < most_urgent_misses;
  const InterpreterThread* const thread =
      find_and_read(sp, tid == pid_, is_urgent, {history.blocks, history.root}, stack);
  if (thread == nullptr) {
    history.misses += is_urgent ? 1 : 0;
    return;
  }
  const size_t blocks_of_walk = memory_.used_blocks().size();
  for (InterpreterFrame& frame : walked_frames_) {
    frame.code_identity = interpreter_code_identity(&memory_, &watch_.layout, frame.code);
  }
  stack.frames = walked_frames_;
  history.blocks = memory_.used_blocks();
  history.root = stack.frames.back();
  // SleepReader checks that a sleeping thread has not moved, so no second read is needed.
  if (sample.off_cpu) return;
  stack.delay = std::max(Duration(1), walked_ - sampled);
  copy_native_stack(sp, sample.has_whole_stack ? sp + sample.stack.size() : thread->stack.end,
                    stack);
  if (history.path.patience() > 0 && history.last_read && renews(history.last_read->stack, stack)) {
    stack.unchanged_frames = stack.coherent_frames = stack.frames.size();
    stack.stood_still = true;
    return;
  }
  read_again(*thread, Blocks(history.blocks).first(std::min(blocks_of_walk, history.blocks.size())),
             stack);
}

// `top` is null if it is not known.
void InterpreterReader::copy_native_stack(Address sp, Address top, InterpreterStack& stack) {
  thread_local absl::FixedArray<std::byte> buffer(max_later_stack);
  const AddressRange wanted{sp, sp + (top ? std::min(top - sp, max_later_stack) : max_later_stack)};
  const auto copied = std::span(buffer).first(scatter_.read({&wanted, 1}, buffer));
  stack.later_stack =
      std::make_shared<const StackBytes>(StackBytes{sp, {copied.begin(), copied.end()}});
}

void InterpreterReader::read_again(const InterpreterThread& thread, Blocks expected,
                                   InterpreterStack& stack) {
  const Timestamp walked = walked_;
  InterpreterStack second;
  if (read_thread(thread, {expected, stack.frames.back()}, second))
    stack.until_second_read = walked_ - walked;
  const auto before = std::span(stack.frames) | std::views::reverse;
  const auto after = std::span(second.frames) | std::views::reverse;
  const auto [then, now] = std::ranges::mismatch(
      before, after, [](const InterpreterFrame& one, const InterpreterFrame& other) {
        return one.code == other.code && one.instruction == other.instruction;
      });
  stack.unchanged_frames = then - before.begin();
  stack.stood_still = then == before.end() && now == after.end();
  // The first changed frame may be the same call at a later instruction. Not so if it has an
  // anchor: that may be a generator, which its caller resumes again and again.
  stack.has_only_moved_on =
      then != before.end() && now != after.end() && then->code == now->code && then->anchor == 0;
  stack.coherent_frames =
      with_same_page_and_loop(stack.unchanged_frames + (stack.has_only_moved_on ? 1 : 0), stack);

  // The callee of an unchanged frame is most likely right. Frames deeper than its page cannot be
  // trusted, and are dropped.
  const size_t trusted = with_same_page(stack.unchanged_frames + 1, stack);
  if (trusted == stack.frames.size()) return;
  stack.frames = SharedArray(std::span(stack.frames).last(trusted));
  stack.addresses = SharedArray(std::span(stack.addresses).last(trusted));
}

const InterpreterThread* InterpreterReader::find_and_read(Address sp, bool is_main, bool is_urgent,
                                                          const Expected& expected,
                                                          InterpreterStack& stack) {
  const Timestamp now = Clock::now();
  if (now - listed_ > thread_list_lifetime) list_threads(now);
  const InterpreterThread* thread = read_known_thread(sp, is_main, expected, stack);
  if (thread == nullptr &&
      (is_urgent || now - listed_ > pause_per_listed_thread * (threads_.size() + 1))) {
    list_threads(now);
    thread = read_known_thread(sp, is_main, expected, stack);
  }
  return thread;
}

void InterpreterReader::list_threads(Timestamp now) {
  memory_.refresh();
  threads_ = list_interpreter_threads(memory_, watch_.layout, threads_);
  listed_ = now;
}

const InterpreterThread* InterpreterReader::read_known_thread(Address sp, bool is_main,
                                                              const Expected& expected,
                                                              InterpreterStack& stack) {
  // The first thread of a forked child runs on the stack of the thread that forked.
  const bool on_pthread_stack = std::ranges::any_of(
      threads_, [&](const InterpreterThread& thread) { return thread.stack.contains(sp); });
  for (const InterpreterThread& thread : threads_) {
    const bool matches =
        on_pthread_stack ? thread.stack.contains(sp) : is_main && thread.stack.empty();
    if (matches && read_thread(thread, expected, stack)) return &thread;
  }
  return nullptr;
}

// A native call that returns during a walk leaves rubbish where the link to the outer frames was,
// and the chain may seem to end there. So a new outermost frame counts only if it is found twice.
bool InterpreterReader::read_thread(const InterpreterThread& thread, const Expected& expected,
                                    InterpreterStack& stack) {
  const auto ends_at = [&](const InterpreterFrame& root) {
    return stack.frames.back().code == root.code && stack.frames.back().anchor == root.anchor;
  };
  InterpreterFrame new_root{};
  for (int attempt = 0; attempt < walk_attempts; ++attempt) {
    walked_ = Clock::now();
    memory_.refresh(expected.blocks, scatter_);
    const uint64_t owner =
        interpreter_pointer(&memory_, thread.state.value(), watch_.layout.thread_pthread);
    if (Address(owner) != thread.pthread) {
      stack = {};
      return false;
    }
    if (!walk(thread.state, stack)) continue;
    if (stack.frames.empty()) return false;
    if (stack.cut || ends_at(expected.root) || ends_at(new_root)) return true;
    new_root = stack.frames.back();
  }
  stack = {.was_changing = true};
  return false;
}

bool InterpreterReader::walk(Address state, InterpreterStack& stack) {
  stack = {};
  walked_frames_.clear();
  walked_addresses_.clear();
  InterpreterWalk walk{};
  begin_interpreter_walk(&memory_, &watch_.layout, state.value(), &walk);
  for (int steps = 0; walk.frame != 0; ++steps) {
    if (steps > max_interpreter_steps) return false;
    const Address address(walk.frame);
    InterpreterFrame frame{};
    if (step_interpreter_walk(&memory_, &watch_.layout, &walk, &frame) == 0) continue;
    if (frame.code == 0) return false;
    stack.cut = walked_frames_.size() == max_interpreter_frames;
    // Frames that are copied at different moments can form a cycle.
    if (stack.cut && std::ranges::count(walked_addresses_, address) > 0) return false;
    if (stack.cut) break;
    walked_frames_.push_back(frame);
    walked_addresses_.push_back(address);
  }
  stack.frames = walked_frames_;
  stack.addresses = walked_addresses_;
  // A generator that yields during the walk loses its link to its caller.
  return stack.cut || stack.frames.empty() || stack.frames.back().anchor != 0;
}

void InterpreterReaders::watch(pid_t pid, const InterpreterWatch& watch) {
  readers_.insert_or_assign(pid, InterpreterReader(pid, watch, period_));
}

void InterpreterReaders::add_frames(Event& event) {
  auto* const sample = std::get_if<Sample>(&event.what);
  if (sample == nullptr || sample->registers.empty()) return;
  const auto watched = readers_.find(event.pid);
  if (watched == readers_.end()) return;
  InterpreterReader& reader = watched->second;
  // For a single thread, one read at each wake-up is cheap enough.
  reader.read(event.tid, event.time, *sample, busy_threads_.size() > 1);
  if (sample->off_cpu) return;

  busy_threads_[event.tid] = {event.time, reader.read_interval(event.tid, event.time)};
  if (event.time >= next_cleanup_) {
    absl::erase_if(busy_threads_, [&](const auto& thread) {
      return event.time - thread.second.sampled > time_to_idle;
    });
    next_cleanup_ = event.time + time_to_idle;
  }
}

InterpreterReaders::Demand InterpreterReaders::demand(Timestamp now) const {
  Demand demand;
  for (const BusyThread& thread : busy_threads_ | std::views::values) {
    if (now - thread.sampled >= time_to_idle) continue;
    ++demand.threads;
    demand.longest_batch_time = std::min(demand.longest_batch_time, thread.read_interval);
  }
  return demand;
}

bool InterpreterReaders::is_steady(const Event& event) {
  return watch_for(event) == nullptr || readers_.at(event.pid).can_share_reads(event.tid);
}

const InterpreterWatch* InterpreterReaders::watch_for(const Event& event) const {
  const auto* const sample = std::get_if<Sample>(&event.what);
  if (sample == nullptr || sample->interpreter.frames.empty()) return nullptr;
  const auto watched = readers_.find(event.pid);
  return watched != readers_.end() ? &watched->second.watch() : nullptr;
}

void InterpreterReaders::capture(const Event& event) const {
  const InterpreterWatch* const watch = watch_for(event);
  // A shared read was captured with its first sample.
  if (watch != nullptr && !std::get<Sample>(event.what).interpreter.is_shared)
    watch->capture(event);
}

void InterpreterReaders::capture_sleep(Event& event) const {
  const InterpreterWatch* const watch = watch_for(event);
  if (watch != nullptr && watch->capture_sleep) watch->capture_sleep(event);
}

}  // namespace hotline
