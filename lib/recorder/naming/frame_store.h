#pragma once

#include "attribution/stack.h"
#include "base/bounded_cache.h"
#include "process/process.h"
#include "recorder/naming/source_reader.h"

namespace hotline {

// Makes NamedFrames. Processes that run the same line share one, so its source is read once.
class FrameStore {
 public:
  FrameStore(bool keeps_source, bool keeps_internals, SourceReader sources = SourceReader())
      : keeps_source_(keeps_source),
        keeps_internals_(keeps_internals),
        sources_(std::move(sources)) {}

  // `frame` is how the process shows `call`.
  SharedFrame frame_for(const Process& process, const SharedCall& call, Frame frame);
  // The outermost frame. Processes of one name share it, and so share their stacks too.
  SharedFrame root_for(const std::string& process_name);
  // Has the source files read again, since they may be edited between two profiles.
  void clear();

 private:
  bool keeps_source_;
  bool keeps_internals_;
  SourceReader sources_;
  BoundedCache<size_t, SharedFrame> by_hash_{size_t{1} << 14};
  BoundedCache<std::string, SharedFrame> roots_{size_t{1} << 8};
};

}  // namespace hotline
