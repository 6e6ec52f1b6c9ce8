#pragma once

#include <cstdint>
#include <string_view>

// The field numbers of pprof's profile.proto. Those from 1000 on are ours: other readers skip
// them, as protobuf prescribes. docs/developers/pprof.md describes them.
namespace hotline::pprof {

// Raised only for a change that an older reader would misread. A new field is not one.
inline constexpr uint32_t format_version = 1;
// A comment: this, then the version.
inline constexpr std::string_view version_mark = "hotline format ";

enum class ProfileField : uint32_t {
  SampleType = 1,
  Sample = 2,
  Mapping = 3,
  Location = 4,
  Function = 5,
  String = 6,
  TimeNanos = 9,
  DurationNanos = 10,
  PeriodType = 11,
  Period = 12,
  Comment = 13,
  DefaultSampleType = 14,
  Recording = 1000,
  Source = 1001,
  Timeline = 1002,
  Process = 1003,
  Loops = 1004,
  Snapshot = 1005,
};

enum class ValueTypeField : uint32_t { Type = 1, Unit = 2 };
enum class SampleField : uint32_t { Location = 1, Value = 2, Label = 3 };
enum class LabelField : uint32_t { Key = 1, Text = 2, Number = 3 };
enum class LocationField : uint32_t { Id = 1, Mapping = 2, Line = 4 };
enum class LineField : uint32_t { Function = 1, Line = 2 };

enum class MappingField : uint32_t {
  Id = 1,
  File = 5,
  HasFunctions = 7,
  HasFiles = 8,
  HasLines = 9,
  HasInlineFrames = 10,
};

enum class FunctionField : uint32_t {
  Id = 1,
  Name = 2,
  SystemName = 3,
  File = 4,
  StartLine = 5,
  Kind = 1000,  // FrameKind plus one.
  Module = 1001,
  Mine = 1002,
  HidesLine = 1003,
  Path = 1004,
  Binary = 1005,
};

enum class RecordingField : uint32_t {
  Event = 1,
  Frequency = 2,
  Wall = 3,
  Command = 4,
  LostSamples = 5,
  TruncatedSamples = 6,
  UnnamedSamples = 7,
  Throttles = 8,
  CountedWeight = 9,
  OwnersFromText = 10,
  CountScale = 11,  // If set, counts had fractions, and each is its weight divided by this.
  Unfinished = 12,
};

enum class ProcessField : uint32_t {
  Pid = 1,
  Host = 2,
  Job = 3,
  Rank = 4,
  Command = 5,
  Cpus = 6,
  AllottedCpus = 7,
  Resident = 8,
};

enum class SnapshotField : uint32_t {
  Series = 1,
  TimeNanos = 2,
  FromNanos = 3,
  UntilNanos = 4,
  Holdings = 5,
};

enum class TimelineField : uint32_t {
  IntervalNanos = 1,
  OriginNanos = 2,
  Partial = 3,
  Thinned = 4,
  SampleSteps = 5,
  IntervalSteps = 6,
  Values = 7,
};

enum class LoopsField : uint32_t { Line = 1, Unmeasured = 2 };
enum class LoopField : uint32_t { Samples = 1, Mix = 2 };

enum class LoopLineField : uint32_t {
  Function = 1,
  Path = 2,
  Binary = 3,
  Number = 4,
  Samples = 5,
  Loop = 6,
};

enum class SourceField : uint32_t { File = 1, Line = 2 };
enum class SourceLineField : uint32_t { Number = 1, Text = 2 };

}  // namespace hotline::pprof
