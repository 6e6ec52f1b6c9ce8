// A capture's file is its fields in the order given here, compressed with Zstandard. After a change
// to that order, or to the order of Event's alternatives, run `tools/dev capture`.

#include "tests/replay/capture.h"

#include <zstd.h>

#include <cereal/archives/binary.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "base/file.h"

namespace hotline {

// cereal finds these functions by their names.
using CaptureWriter = cereal::BinaryOutputArchive;
using CaptureReader = cereal::BinaryInputArchive;

// For a value without pointers or padding.
void serialize_bytes(auto& archive, auto& value) {
  archive(cereal::binary_data(&value, sizeof value));
}

// cereal would take the bytes one at a time.
void serialize_stack(auto& archive, std::vector<std::byte>& stack) {
  uint64_t size = stack.size();
  archive(size);
  stack.resize(size);
  archive(cereal::binary_data(stack.data(), size));
}

void serialize_stack(auto& archive, SharedArray<std::byte>& stack) {
  std::vector bytes(stack.begin(), stack.end());
  serialize_stack(archive, bytes);
  stack = bytes;
}

template <class T>
void serialize(auto& archive, SharedArray<T>& array) {
  std::vector items(array.begin(), array.end());
  archive(items);
  array = items;
}
template <class Space>
void serialize(auto& archive, Position<Space>& position) {
  serialize_bytes(archive, position);
}
void serialize(auto& archive, Registers& registers) { serialize_bytes(archive, registers); }
void serialize(auto& archive, CopiedBlock& block) { serialize_bytes(archive, block); }
void serialize(auto& archive, InterpreterFrame& frame) {
  archive(frame.code, frame.code_identity, frame.instruction, frame.anchor);
}
// A capture has the later stack from each sample's own stack pointer up.
void serialize_read(auto& archive, InterpreterStack& stack, Address sp) {
  archive(stack.frames, stack.cut, stack.copies, stack.delay, stack.addresses,
          stack.until_second_read, stack.unchanged_frames, stack.coherent_frames,
          stack.stood_still);
  std::vector<std::byte> later;
  if (const auto& read = stack.later_stack) {
    later.resize(read->range().end - sp);
    const size_t known = std::min(later.size(), read->bytes.size());
    std::ranges::copy(std::span(read->bytes).last(known), std::span(later).last(known).begin());
  }
  serialize_stack(archive, later);
  if (!later.empty()) stack.later_stack = std::make_shared<StackBytes>(StackBytes{sp, later});
}
void serialize(auto& archive, Sample& sample) {
  archive(sample.weight, sample.registers, sample.kernel_frames);
  serialize_read(archive, sample.interpreter, sample.registers.sp());
  archive(sample.off_cpu);
  serialize_stack(archive, sample.stack);
}
void serialize(auto& archive, CodeMapped& mapped) {
  archive(mapped.range.start, mapped.range.end, mapped.offset, mapped.inode, mapped.path);
}
void serialize(auto& archive, ThreadStarted& started) {
  archive(started.parent_pid, started.parent_tid);
}
void serialize(auto& archive, ThreadRenamed& renamed) { archive(renamed.name); }
void serialize(auto& archive, Executed& executed) { archive(executed.name); }
void serialize(auto& /*archive*/, ThreadExited& /*exited*/) {}
void serialize(auto& archive, RecordsLost& lost) { archive(lost.count); }
void serialize(auto& archive, RanUnobserved& unobserved) { archive(unobserved.parent_pid); }
void serialize(auto& archive, KernelEvidence& evidence) {
  serialize_read(archive, evidence.interpreter, Address());
  archive(evidence.fault, evidence.stack.start, evidence.earlier);
  serialize_stack(archive, evidence.stack.bytes);
}
void serialize(auto& archive, KernelTime& kernel) {
  archive(kernel.time, kernel.evidence, kernel.age);
}
void serialize(auto& archive, CpuTimeUsed& used) { archive(used.time); }
void serialize(auto& archive, SideSample& side) {
  archive(side.kind, side.index, side.sample, side.address, side.dropped_before, side.may_drop_next,
          side.run_bytes, side.run_began);
}
void serialize(auto& archive, Event& event) {
  archive(event.time, event.pid, event.tid, event.what);
}

void serialize(auto& archive, CapturedFile& file) {
  archive(file.size, file.content, file.modified);
}
void serialize(auto& archive, CapturedProcess& process) {
  archive(process.execs, process.entries, process.links, process.memory);
}
void serialize(auto& archive, Moment& moment) {
  archive(moment.time, moment.events_until, moment.processes, moment.files);
}
void serialize(auto& archive, Capture& capture) {
  archive(capture.pid, capture.frequency, capture.boot, capture.events, capture.moments,
          capture.vdso);
}

Capture read_capture(const std::string& path) {
  const auto packed = read_file(path);
  if (!packed) throw std::runtime_error(packed.error().cause);
  std::string bytes(ZSTD_getFrameContentSize(packed->data(), packed->size()), '\0');
  if (ZSTD_decompress(bytes.data(), bytes.size(), packed->data(), packed->size()) != bytes.size()) {
    throw std::runtime_error(path + " is damaged");
  }
  std::istringstream stream(std::move(bytes));
  Capture capture;
  CaptureReader{stream}(capture);
  return capture;
}

void write_capture(const Capture& capture, const std::string& path) {
  constexpr int level = 15;
  std::ostringstream stream;
  CaptureWriter{stream}(capture);
  const std::string bytes = std::move(stream).str();
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), level));
  if (!(std::ofstream(path, std::ios::binary) << packed << std::flush)) {
    throw std::runtime_error("cannot write " + path);
  }
}

}  // namespace hotline
