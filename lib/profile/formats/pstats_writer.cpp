#include "profile/formats/pstats_writer.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "base/text.h"

namespace hotline {
namespace {

// The part of Python's marshal format that pstats uses.
class Marshal {
 public:
  void begin_dict() { bytes_ += '{'; }
  void end_dict() { bytes_ += '0'; }
  void begin_tuple(uint32_t size) { put('(', size); }
  void integer(double value) {
    put('i', static_cast<uint32_t>(std::min<double>(std::ceil(value), INT32_MAX)));
  }
  void real(double value) { put('g', std::bit_cast<uint64_t>(value)); }
  void text(const std::string& value) {
    put('u', static_cast<uint32_t>(value.size()));
    bytes_ += value;
  }
  std::string take() { return std::move(bytes_); }

 private:
  template <class Unsigned>
  void put(char type, Unsigned value) {
    bytes_ += type;
    for (size_t i = 0; i < sizeof value; ++i) bytes_ += static_cast<char>(value >> (8 * i));
  }

  std::string bytes_;
};

struct Timing {
  double samples = 0;
  double own_seconds = 0;
  double total_seconds = 0;
  const Profile::Entry* last_entry = nullptr;  // So that recursion counts once.

  void add(const Profile::Entry& entry, double seconds, bool is_leaf) {
    if (is_leaf) own_seconds += seconds;
    if (std::exchange(last_entry, &entry) == &entry) return;
    samples += entry.cost.samples;
    total_seconds += seconds;
  }
};

struct FunctionStats {
  std::string file;
  uint32_t line = 0;
  std::string name;
  Timing timing;
  std::map<size_t, Timing> callers;  // By index.
};

// Lists the functions, and returns the index of each frame's.
std::vector<size_t> find_functions(const Profile& profile, std::vector<FunctionStats>& functions) {
  std::map<std::tuple<std::string, uint32_t, std::string>, size_t> indices;
  std::vector<size_t> index_of_frame;
  for (const Frame& frame : profile.frames()) {
    const std::string& place = frame.file.empty() ? frame.module : frame.file;
    const std::string file = place.empty() ? "~" : printable(place);  // cProfile's "no file".
    const std::string name = printable(frame.name);
    const auto [found, is_new] =
        indices.try_emplace({file, frame.function_line, name}, functions.size());
    if (is_new) functions.push_back({file, frame.function_line, name});
    index_of_frame.push_back(found->second);
  }
  return index_of_frame;
}

// Without a known rate, one sample stands for one second.
double seconds_of(const Profile& profile, double weight) {
  const Metadata& metadata = profile.metadata;
  if (metadata.unit == "nanoseconds") return weight / 1e9;
  return profile.count_of(weight) / std::max<uint32_t>(metadata.frequency, 1);
}

void write_key(Marshal& out, const FunctionStats& function) {
  out.begin_tuple(3);
  out.text(function.file);
  out.integer(function.line);
  out.text(function.name);
}

void write_timing(Marshal& out, const Timing& timing) {
  out.integer(timing.samples);  // Primitive calls, then all calls.
  out.integer(timing.samples);
  out.real(timing.own_seconds);
  out.real(timing.total_seconds);
}

}  // namespace

std::string to_pstats(const Profile& profile) {
  std::vector<FunctionStats> functions;
  const std::vector<size_t> index_of_frame = find_functions(profile, functions);
  for (const Profile::Entry& entry : profile.entries()) {
    const double seconds = seconds_of(profile, entry.cost.weight);
    const std::vector<FrameId> frames = profile.frames_of(entry.stack);
    for (size_t depth = 0; depth < frames.size(); ++depth) {
      const bool is_leaf = depth + 1 == frames.size();
      FunctionStats& function = functions[index_of_frame[static_cast<size_t>(frames[depth])]];
      function.timing.add(entry, seconds, is_leaf);
      if (depth == 0) continue;
      const size_t caller = index_of_frame[static_cast<size_t>(frames[depth - 1])];
      function.callers[caller].add(entry, seconds, is_leaf);
    }
  }

  Marshal out;
  out.begin_dict();
  for (const FunctionStats& function : functions) {
    if (function.timing.samples == 0) continue;
    write_key(out, function);
    out.begin_tuple(5);
    write_timing(out, function.timing);
    out.begin_dict();
    for (const auto& [caller, timing] : function.callers) {
      write_key(out, functions[caller]);
      out.begin_tuple(4);
      write_timing(out, timing);
    }
    out.end_dict();
  }
  out.end_dict();
  return out.take();
}

}  // namespace hotline
