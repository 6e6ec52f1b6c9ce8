#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "runtimes/cpython/native_outline.h"
#include "runtimes/cpython/python_sites.h"

namespace hotline {

// A sample of a Python process, and the Python frames that were read for it.
struct PythonSample {
  const UnwoundSample& unwound;
  AddressRange interpreter_code;
  bool one_frame_a_loop = false;        // Up to CPython 3.10.
  std::span<const PythonFrame> frames;  // Outermost first.
  // The instruction that the sample itself shows a loop at. It has no `call` if that is unknown.
  std::function<PythonSite(const NativeOutline::Loop&)> sampled_site;
  bool lacks_callees = false;  // The read found more frames, which could not be confirmed.

  const InterpreterStack& read() const { return unwound.sample().interpreter; }
  bool was_read_late() const { return read().delay != Duration::zero(); }
};

// Python frames that one call of the evaluation loop runs, and where that call is.
struct FrameRun {
  size_t begin = 0;  // Indices into PythonSample::frames.
  size_t end = 0;
  size_t depth = 0;  // How many native frames go before it. Zero if unwinding did not get that far.
  std::optional<size_t> loop;  // Among the outline's loops, if it is one of them.
  bool lacks_callers = false;  // The chain of frames broke off at its outermost.
};

// Python frames, outermost first, and how many native frames go before them. A null is [python?].
struct PlacedCalls {
  size_t depth = 0;
  std::vector<SharedCall> calls;

  bool is_whole() const;
};

// Splits the Python frames into runs, and pairs those with the native stack's loops by address.
class Pairing {
 public:
  // Both must outlive it.
  Pairing(const PythonSample& python, const CallStack& stack);

  const PythonSample& sample() const { return sample_; }
  const NativeOutline& native() const { return native_; }
  std::span<const NativeOutline::Loop> loops() const { return native_.loops(); }

  std::span<const FrameRun> runs() const { return runs_; }  // Outermost first.
  // It is empty and has no `loop` if the read found none there.
  const FrameRun& run_in(size_t loop) const { return run_of_loop_[loop]; }
  // Generators that a throw() passes through. No loop runs them, so they are in none of the runs.
  std::span<const FrameRun> suspended_generators() const { return suspended_; }

  PlacedCalls as_read(const FrameRun& run) const;
  const PythonSite& sampled_site(size_t loop) const;
  // Whether the read found that loop at the line which the sample shows for it.
  bool was_read_at_sampled_line(size_t loop) const;
  // For a late read: whether both reads found the run, and its loop's part of the native stack was
  // still as sampled.
  bool is_unchanged(const FrameRun& run) const;

 private:
  void split_off_suspended_generators();

  const PythonSample& sample_;
  NativeOutline native_;
  std::vector<FrameRun> runs_;
  std::vector<FrameRun> run_of_loop_;
  std::vector<FrameRun> suspended_;
  mutable std::vector<std::optional<PythonSite>> sampled_sites_;  // By loop, once asked for.
};

// Whether both are known, and the same function at the same line.
inline bool is_same_line(const SharedCall& one, const SharedCall& other) {
  return one && other && (one == other || *one == *other);
}

}  // namespace hotline
