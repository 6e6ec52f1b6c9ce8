#include "profile/formats/pprof/pprof_writer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <protozero/pbf_builder.hpp>

#include "base/text.h"
#include "profile/formats/gzip.h"
#include "profile/formats/pprof/pprof_loops.h"
#include "profile/formats/pprof/pprof_memory.h"
#include "profile/formats/pprof/pprof_schema.h"
#include "profile/formats/pprof/pprof_timeline.h"
#include "profile/formats/pprof/pprof_usage.h"

namespace hotline {
namespace pprof {
namespace {

template <class Field>
using Builder = protozero::pbf_builder<Field>;

// A field that is left out reads as zero.
template <class Field>
void add_number(Builder<Field>& message, Field field, uint64_t value) {
  if (value != 0) message.add_uint64(field, value);
}

constexpr double largest_value = 0x1p62;  // Within pprof's int64.

uint64_t nearest_value(double value) {
  return static_cast<uint64_t>(std::llround(std::clamp(value, 0.0, largest_value)));
}

// pprof's values are integers, so fractions go as millionths, or as fine as the total allows.
uint64_t count_scale_for(const Profile& profile) {
  if (!profile.has_fractions()) return 0;
  uint64_t scale = 1'000'000;
  while (scale > 1 && profile.total().samples * static_cast<double>(scale) > largest_value)
    scale /= 10;
  return scale;
}

// The name that profile stores know the weight by.
std::string_view weight_type(const Metadata& metadata) {
  if (metadata.wall) return "wall";
  if (metadata.event == "cpu-clock") return "cpu";
  return metadata.event.empty() ? std::string_view("weight") : metadata.event;
}

// The indices of the entries in the order of the file. Those of one stack go side by side, so that
// gzip stores the stack once however many threads show it.
std::vector<uint32_t> sample_order(const Profile& profile) {
  const std::span<const Profile::Entry> entries = profile.entries();
  std::vector<uint32_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  if (profile.keeps_order) return order;
  std::vector<uint32_t> first_entry(profile.stack_count());
  for (size_t i = entries.size(); i-- > 0;) {
    first_entry[static_cast<size_t>(entries[i].stack)] = static_cast<uint32_t>(i);
  }
  std::ranges::sort(order, {}, [&](uint32_t i) {
    return std::pair(first_entry[static_cast<size_t>(entries[i].stack)], entries[i].labels);
  });
  return order;
}

// By entry. Empty if the profile has no snapshots of memory.
std::vector<uint64_t> bytes_at_peak(const Profile& profile) {
  std::vector<uint64_t> bytes(profile.memory.empty() ? 0 : profile.entries().size());
  for (const MemorySeries::Snapshot* snapshot : peak_of(profile.memory).snapshots) {
    for (const auto& holding : snapshot->holdings) bytes[holding.holder] += holding.bytes;
  }
  return bytes;
}

// Yields a file in chunks, since the samples of a long run take far more room than the profile.
// Each table is written as its entries are first needed, so what filters removed stays out.
class Writer {
 public:
  explicit Writer(const Profile& profile)
      : profile_(profile),
        count_scale_(count_scale_for(profile)),
        order_(sample_order(profile)),
        bytes_at_peak_(bytes_at_peak(profile)),
        function_of_frame_(profile.frames().size()),
        label_fields_(profile.labels_count()) {
    string_id("");
  }

  // Valid until the next call, and empty at the end.
  std::string_view next_chunk() {
    bytes_.clear();
    if (is_done_) return {};
    if (samples_written_ == 0) {
      write_header();
      write_recording();
    }
    while (samples_written_ < order_.size()) {
      write_sample(profile_.entries()[order_[samples_written_++]]);
      if (bytes_.size() >= chunk_bytes) return bytes_;
    }
    for (const auto& [file, text] : profile_.sources) {
      if (files_.contains(file)) write_source(file, text);
    }
    bytes_ += tables_;
    bytes_ += strings_;
    if (!profile_.timeline().empty()) write_timeline();
    write_processes();
    write_loops();
    if (!profile_.memory.empty()) write_snapshots();
    is_done_ = true;
    return bytes_;
  }

 private:
  uint64_t string_id(std::string_view text) {
    if (const auto found = string_ids_.find(text); found != string_ids_.end()) return found->second;
    // Protobuf's strings must be valid UTF-8.
    Builder<ProfileField>(strings_).add_string(ProfileField::String, printable(text));
    return string_ids_.emplace(text, string_ids_.size()).first->second;
  }

  void write_value_type(ProfileField field, std::string_view type, std::string_view unit) {
    Builder<ValueTypeField> message(top_, field);
    message.add_uint64(ValueTypeField::Type, string_id(type));
    message.add_uint64(ValueTypeField::Unit, string_id(unit.empty() ? "count" : unit));
  }

  void write_header() {
    const Metadata& metadata = profile_.metadata;
    const Cost total = profile_.total();
    write_value_type(ProfileField::SampleType, "samples", "count");
    for (const auto& [type, unit] : profile_.extra_columns()) {
      write_value_type(ProfileField::SampleType, type, unit);
    }
    if (!bytes_at_peak_.empty()) {
      write_value_type(ProfileField::SampleType, memory_column().type, memory_column().unit);
    }
    // Readers show the last type unless they are told otherwise, so the weight goes last.
    write_value_type(ProfileField::SampleType, weight_type(metadata), metadata.unit);
    write_value_type(ProfileField::PeriodType, weight_type(metadata), metadata.unit);
    if (total.samples > 0) {
      add_number(top_, ProfileField::Period, nearest_value(total.weight / total.samples));
    }
    add_number(top_, ProfileField::TimeNanos, Duration(metadata.start.time_since_epoch()).count());
    add_number(top_, ProfileField::DurationNanos, metadata.duration.count());
    add_number(top_, ProfileField::Comment,
               string_id(std::string(version_mark) + std::to_string(format_version)));
  }

  void write_recording() {
    using enum RecordingField;
    const Metadata& metadata = profile_.metadata;
    Builder<RecordingField> message(top_, ProfileField::Recording);
    message.add_string(Event, printable(metadata.event));
    message.add_string(Command, printable(metadata.command));
    add_number(message, Frequency, metadata.frequency);
    add_number(message, Wall, metadata.wall);
    // What is out of focus is not written, so the gaps shrink with it and keep their shares.
    const double kept = 1 - profile_.out_of_focus.samples / std::max(profile_.whole().samples, 1.0);
    const auto in_focus = [kept](uint64_t figure) {
      return kept == 1 ? figure : nearest_value(kept * static_cast<double>(figure));
    };
    add_number(message, LostSamples, in_focus(metadata.quality.lost_samples));
    add_number(message, TruncatedSamples, in_focus(metadata.quality.truncated_samples));
    add_number(message, UnnamedSamples, in_focus(metadata.quality.unnamed_samples));
    add_number(message, Throttles, metadata.quality.throttles);
    add_number(message, CountedWeight, in_focus(metadata.quality.counted_weight));
    add_number(message, OwnersFromText, metadata.owners_from_text);
    add_number(message, CountScale, count_scale_);
    add_number(message, Unfinished, metadata.is_unfinished);
  }

  // One number for each sample type, valid until the next call.
  std::span<const uint64_t> encode(const Values& values, uint64_t memory = 0) {
    const auto [samples, weight] = values.cost;
    const double scaled_count = profile_.count_of(weight) * static_cast<double>(count_scale_);
    numbers_.assign(1, nearest_value(samples));
    for (size_t i = 0; i < profile_.extra_columns().size(); ++i) {
      numbers_.push_back(nearest_value(values.extra[i]));
    }
    if (!bytes_at_peak_.empty()) numbers_.push_back(memory);
    numbers_.push_back(nearest_value(count_scale_ != 0 ? scaled_count : weight));
    return numbers_;
  }

  void write_sample(const Profile::Entry& entry) {
    sample_ = location_field(entry.stack);
    sample_ += label_fields(entry.labels);
    const uint64_t memory =
        bytes_at_peak_.empty() ? 0 : bytes_at_peak_[&entry - profile_.entries().data()];
    const std::span<const uint64_t> values = encode(profile_.values_of(entry), memory);
    Builder<SampleField>(sample_).add_packed_uint64(SampleField::Value, values.begin(),
                                                    values.end());
    top_.add_message(ProfileField::Sample, sample_);
  }

  const std::string& location_field(StackId stack) {
    if (std::exchange(last_stack_, stack) == stack) return last_location_field_;
    std::vector<uint64_t> locations;
    std::vector<FrameId> chain;  // A function and what is inlined into it, innermost first.
    while (stack != StackId::Empty) {
      chain.push_back(profile_.leaf_of(stack));
      stack = profile_.caller_of(stack);
      if (profile_.frame(chain.back()).inlined && stack != StackId::Empty) continue;
      locations.push_back(location_id(chain));
      chain.clear();
    }
    last_location_field_.clear();
    Builder<SampleField>(last_location_field_)
        .add_packed_uint64(SampleField::Location, locations.begin(), locations.end());
    return last_location_field_;
  }

  const std::string& label_fields(LabelsId id) {
    std::string& fields = label_fields_[static_cast<size_t>(id)];
    if (!fields.empty()) return fields;
    Builder<SampleField> sample(fields);
    const auto write_label = [&](std::string_view key, std::string_view value) {
      if (value.empty()) return;
      Builder<LabelField> label(sample, SampleField::Label);
      label.add_uint64(LabelField::Key, string_id(key));
      label.add_uint64(LabelField::Text, string_id(value));
    };
    // What most samples share goes first, next to the stack. Numbers go as text too, which is all
    // that some stores keep.
    const Labels& labels = profile_.labels(id);
    write_label("job", labels.job);
    write_label("host", labels.host);
    write_label("rank", labels.rank);
    write_label("command", labels.command);
    if (labels.pid != 0) write_label("pid", std::to_string(labels.pid));
    write_label("thread", labels.thread);
    if (labels.tid != 0) write_label("tid", std::to_string(labels.tid));
    return fields;
  }

  std::vector<uint32_t> samples_by_entry() const {
    std::vector<uint32_t> samples(order_.size());
    for (uint32_t sample = 0; sample < order_.size(); ++sample) samples[order_[sample]] = sample;
    return samples;
  }

  void write_snapshots() {
    const std::vector<uint32_t> samples = samples_by_entry();
    for (const auto& [id, series] : profile_.memory) {
      for (const MemorySeries::Snapshot& snapshot : series.snapshots()) {
        top_.add_message(ProfileField::Snapshot,
                         encode_snapshot(id, snapshot, profile_.metadata.start, samples));
      }
    }
  }

  void write_timeline() {
    top_.add_message(ProfileField::Timeline,
                     encode_timeline(profile_.timeline(), samples_by_entry(),
                                     [this](const Values& values) { return encode(values); }));
  }

  void write_processes() {
    for (auto [process, usage] : profile_.processes) {
      usage.memory.coarsen(profile_.timeline().interval());
      top_.add_message(ProfileField::Process,
                       encode_usage(process, usage, profile_.metadata.start));
    }
  }

  void write_loops() {
    const std::string message = encode_loops(profile_.loops.restricted_to(profile_.frames()));
    if (!message.empty()) top_.add_message(ProfileField::Loops, message);
  }

  uint64_t location_id(const std::vector<FrameId>& chain) {
    const auto [found, is_new] = location_ids_.try_emplace(chain, location_ids_.size() + 1);
    if (!is_new) return found->second;

    std::string bytes;  // Apart, because its mapping and functions may have to be written first.
    Builder<LocationField> location(bytes);
    location.add_uint64(LocationField::Id, found->second);
    location.add_uint64(LocationField::Mapping, mapping_id(profile_.frame(chain.back()).module));
    for (const FrameId frame : chain) {
      Builder<LineField> line(location, LocationField::Line);
      line.add_uint64(LineField::Function, function_id(frame));
      add_number(line, LineField::Line, profile_.frame(frame).line);
    }
    tables_top_.add_message(ProfileField::Location, bytes);
    return found->second;
  }

  uint64_t mapping_id(const std::string& module) {
    using enum MappingField;
    const auto [found, is_new] = mapping_ids_.try_emplace(module, mapping_ids_.size() + 1);
    if (!is_new) return found->second;

    Builder<MappingField> mapping(tables_top_, ProfileField::Mapping);
    mapping.add_uint64(Id, found->second);
    add_number(mapping, File, string_id(module));
    // These keep `go tool pprof` from looking for the binary.
    for (const MappingField field : {HasFunctions, HasFiles, HasLines, HasInlineFrames}) {
      mapping.add_bool(field, true);
    }
    return found->second;
  }

  uint64_t function_id(FrameId id) {
    using enum FunctionField;
    uint64_t& known = function_of_frame_[static_cast<size_t>(id)];
    if (known != 0) return known;
    Frame frame = profile_.frame(id);
    frame.line = 0;
    frame.inlined = false;
    const auto [found, is_new] = function_ids_.try_emplace(frame, function_ids_.size() + 1);
    known = found->second;
    if (!is_new) return known;

    files_.insert(frame.file);
    Builder<FunctionField> function(tables_top_, ProfileField::Function);
    function.add_uint64(Id, known);
    add_number(function, Name, string_id(frame.name));
    add_number(function, File, string_id(frame.file));
    add_number(function, StartLine, frame.function_line);
    add_number(function, Kind, static_cast<uint64_t>(frame.kind) + 1);
    add_number(function, Module, string_id(frame.module));
    add_number(function, Mine, frame.mine);
    add_number(function, HidesLine, frame.hides_line);
    add_number(function, Path, string_id(frame.path));
    add_number(function, Binary, string_id(frame.binary));
    return known;
  }

  void write_source(const std::string& file, const SourceText& text) {
    Builder<SourceField> source(top_, ProfileField::Source);
    source.add_uint64(SourceField::File, string_id(file));
    for (const auto& [number, line_text] : text) {
      Builder<SourceLineField> line(source, SourceField::Line);
      line.add_uint32(SourceLineField::Number, number);
      line.add_bytes(SourceLineField::Text, line_text);
    }
  }

  const Profile& profile_;
  uint64_t count_scale_;  // See RecordingField::CountScale.
  std::vector<uint32_t> order_;
  std::vector<uint64_t> bytes_at_peak_;
  size_t samples_written_ = 0;
  bool is_done_ = false;

  std::string bytes_;  // The current chunk.
  std::string tables_;
  std::string strings_;
  Builder<ProfileField> top_{bytes_};
  Builder<ProfileField> tables_top_{tables_};

  StringMap<uint64_t> string_ids_;
  StringMap<uint64_t> mapping_ids_;
  HashMap<std::vector<FrameId>, uint64_t> location_ids_;
  HashMap<Frame, uint64_t> function_ids_;
  std::vector<uint64_t> function_of_frame_;
  HashSet<std::string> files_;

  // Parts of a Sample message that are encoded once and used many times.
  std::vector<std::string> label_fields_;  // By LabelsId.
  StackId last_stack_ = StackId::Empty;
  std::string last_location_field_;

  // Kept for their capacity.
  std::string sample_;
  std::vector<uint64_t> numbers_;
};

}  // namespace
}  // namespace pprof

std::string to_pprof(const Profile& profile) {
  pprof::Writer writer(profile);
  return gzip_chunks([&writer] { return writer.next_chunk(); });
}

}  // namespace hotline
