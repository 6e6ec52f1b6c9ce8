#include "profile/formats/pprof/pprof_reader.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/text.h"
#include "profile/formats/limits.h"
#include "profile/formats/pprof/pprof_loops.h"
#include "profile/formats/pprof/pprof_memory.h"
#include "profile/formats/pprof/pprof_message.h"
#include "profile/formats/pprof/pprof_schema.h"
#include "profile/formats/pprof/pprof_timeline.h"
#include "profile/formats/pprof/pprof_usage.h"
#include "profile/ownership/ownership.h"

namespace hotline {
namespace pprof {
namespace {

// protozero reports damage by exception, so our own checks do too. None leaves this file.
struct Refusal : std::exception {
  explicit Refusal(Error reason) : error(std::move(reason)) {}
  Error error;
};

uint32_t line_number(uint64_t value) {
  return value <= INT32_MAX ? static_cast<uint32_t>(value) : 0;
}

class Reader {
 public:
  Reader(std::string_view bytes, bool with_timeline, int64_t most_intervals)
      : bytes_(bytes), with_timeline_(with_timeline), most_intervals_(most_intervals) {}

  Result<Profile> read() && {
    try {
      index_tables();
      check_version();
      choose_values();
      read_recording();
      for_each_in(bytes_, ProfileField::Sample, [this](auto sample) { read_sample(sample); });
      for_each_in(bytes_, ProfileField::Source, [this](auto source) { read_source(source); });
      profile_.loops = decode_loops(bytes_in(bytes_, ProfileField::Loops));
      if (with_timeline_) read_times();
      if (has_snapshots_) read_snapshots();
    } catch (const Refusal& refusal) {
      return refusal.error;
    } catch (const protozero::end_of_buffer_exception&) {
      return damaged("a field is cut short").error;
    } catch (const protozero::exception&) {
      return damaged("a field is not valid protobuf").error;
    }
    return std::move(profile_);
  }

 private:
  using Table = HashMap<uint64_t, std::string_view>;  // Messages by their id.

  Refusal damaged(std::string_view how) const {
    return Refusal(failure("damaged pprof data at byte {}: {}", position_, how)
                       .with_fix("Copy or record the file again."));
  }

  void move_to(std::string_view message) { position_ = message.data() - bytes_.data(); }

  void spend(size_t bytes) {
    expanded_ += bytes;
    if (expanded_ <= profile_limits::pprof_expanded_bytes) return;
    throw Refusal(failure("its stacks and names expand to more than the limit of {} MiB",
                          profile_limits::pprof_expanded_bytes >> 20));
  }

  std::string_view string_at(uint64_t index) {
    if (index >= strings_.size()) throw damaged(fmt::format("string {} is missing", index));
    spend(strings_[index].size());
    return strings_[index];
  }

  template <class Field>
  std::string_view string_in(std::string_view message, Field field) {
    return string_at(number_in(message, field));
  }

  std::string_view look_up(const Table& table, uint64_t id, std::string_view what) {
    const auto found = table.find(id);
    if (found == table.end()) throw damaged(fmt::format("{} {} is missing", what, id));
    spend(found->second.size());
    return found->second;
  }

  // Tables may come in any order, and after the samples that refer to them.
  void index_tables() {
    for (Message<ProfileField> top(bytes_); top.next();) {
      index_field(top);
      position_ = bytes_.size() - top.bytes_left();
    }
  }

  void index_field(const Message<ProfileField>& top) {
    constexpr size_t entry_cost = 64;  // Of a table's entry in memory, with room to grow.
    if (top.field() != ProfileField::Sample) spend(entry_cost);
    switch (top.field()) {
      case ProfileField::SampleType:
        return sample_types_.push_back(top.bytes());
      case ProfileField::String:
        return strings_.push_back(top.bytes());
      case ProfileField::Mapping:
        mappings_[number_in(top.bytes(), MappingField::Id)] = top.bytes();
        return;
      case ProfileField::Location:
        locations_[number_in(top.bytes(), LocationField::Id)] = top.bytes();
        return;
      case ProfileField::Function:
        functions_[number_in(top.bytes(), FunctionField::Id)] = top.bytes();
        return;
      case ProfileField::Snapshot:
        has_snapshots_ = true;
        return;
      case ProfileField::Comment:
        return top.for_each_number([this](uint64_t index) {
          spend(entry_cost);
          comments_.push_back(index);
        });
      default:
        return;
    }
  }

  void check_version() {
    for (const uint64_t index : comments_) {
      std::string_view comment = string_at(index);
      if (!consume_prefix(comment, version_mark)) continue;
      const uint64_t version = parse_integer<uint64_t>(comment).value_or(0);
      if (version <= format_version) continue;
      throw Refusal(failure("it has format version {}, and this hotline reads up to version {}",
                            version, format_version)
                        .with_fix("Upgrade hotline, or have the newer one convert it to .folded."));
    }
  }

  // The weight is the value that `go tool pprof` would show: the default, or else the last.
  void choose_values() {
    if (sample_types_.empty()) throw damaged("it has no sample types");
    const auto preferred = string_in(bytes_, ProfileField::DefaultSampleType);
    weight_index_ = sample_types_.size() - 1;
    for (size_t i = 0; i < sample_types_.size(); ++i) {
      const std::string_view type = string_in(sample_types_[i], ValueTypeField::Type);
      if (type == "samples" || type == "sample") samples_index_ = i;
      if (type == preferred && !type.empty()) weight_index_ = i;
    }
    Metadata& metadata = profile_.metadata;
    const std::string_view type = string_in(sample_types_[weight_index_], ValueTypeField::Type);
    metadata.unit = string_in(sample_types_[weight_index_], ValueTypeField::Unit);
    metadata.wall = type == "wall";
    const bool is_time = (type == "cpu" || metadata.wall) && metadata.unit == "nanoseconds";
    if (samples_index_ != weight_index_) metadata.event = is_time ? "cpu-clock" : type;
    if (is_time) period_ = std::max<uint64_t>(1, number_in(bytes_, ProfileField::Period));
  }

  // Only for our own files: another tool's other values may be negative, or have no weight.
  void choose_extra_columns() {
    for (size_t i = 0; i < sample_types_.size() && extra_indices_.size() < most_extra_columns;
         ++i) {
      if (i == weight_index_ || i == samples_index_) continue;
      Column column{std::string(string_in(sample_types_[i], ValueTypeField::Type)),
                    std::string(string_in(sample_types_[i], ValueTypeField::Unit))};
      // That one is for other readers. It only repeats a snapshot.
      if (has_snapshots_ && column == memory_column()) continue;
      extra_indices_.push_back(i);
      profile_.add_column(std::move(column));
    }
  }

  void read_recording() {
    using enum RecordingField;
    Metadata& metadata = profile_.metadata;
    const auto time_in = [this](ProfileField field) {
      constexpr uint64_t latest = INT64_MAX / 2;  // So that a start and a duration can be added.
      const uint64_t nanoseconds = number_in(bytes_, field);
      return Duration(nanoseconds <= latest ? nanoseconds : 0);
    };
    metadata.start += time_in(ProfileField::TimeNanos);
    metadata.duration = time_in(ProfileField::DurationNanos);

    const std::string_view recording = bytes_in(bytes_, ProfileField::Recording);
    metadata.owners_from_text = recording.empty() || number_in(recording, OwnersFromText) != 0;
    if (recording.empty()) return;
    metadata.event = bytes_in(recording, Event);
    metadata.command = bytes_in(recording, Command);
    metadata.frequency = static_cast<uint32_t>(number_in(recording, Frequency));
    metadata.wall = number_in(recording, Wall) != 0;
    metadata.quality = {.lost_samples = number_in(recording, LostSamples),
                        .truncated_samples = number_in(recording, TruncatedSamples),
                        .unnamed_samples = number_in(recording, UnnamedSamples),
                        .throttles = number_in(recording, Throttles),
                        .counted_weight = number_in(recording, CountedWeight)};
    metadata.is_unfinished = number_in(recording, Unfinished) != 0;
    count_scale_ = number_in(recording, CountScale);
    choose_extra_columns();
  }

  void read_sample(std::string_view bytes) {
    move_to(bytes);
    innermost_first_.clear();
    values_.clear();
    Labels labels;
    for (Message<SampleField> sample(bytes); sample.next();) {
      if (sample.field() == SampleField::Location) {
        sample.for_each_number([this](uint64_t id) { append_location(id); });
      } else if (sample.field() == SampleField::Value) {
        sample.for_each_number([this](uint64_t value) { append_value(value); });
      } else if (sample.field() == SampleField::Label) {
        read_label(sample.bytes(), labels);
      }
    }
    if (values_.size() != sample_types_.size()) throw damaged("a sample has too few values");
    const bool maps_samples = with_timeline_ || has_snapshots_;
    if (maps_samples) entry_of_sample_.emplace_back();
    Values values = decode(values_);
    const bool is_empty = values == Values{};
    if (is_empty && !has_snapshots_) return;
    if (values.cost.weight > 0 && count_scale_ == 0) {
      values.cost.samples = std::max(values.cost.samples, 1.0);
    }
    if (innermost_first_.empty()) {
      innermost_first_.push_back(profile_.intern(marker_frame(markers::unknown)));
    }
    StackId stack = StackId::Empty;
    for (size_t i = innermost_first_.size(); i-- > 0;) {
      stack = extend(stack, innermost_first_[i]);
    }
    const LabelsId labels_id = profile_.intern(labels);
    const uint32_t entry = is_empty ? profile_.entry_for({stack, labels_id})
                                    : profile_.add(stack, labels_id, values, std::nullopt);
    if (maps_samples) entry_of_sample_.back() = entry;
  }

  // Trees and flame graphs spell out a frame at each place where it is called. Large real profiles
  // have very many such places, so text of a usual length is free.
  StackId extend(StackId caller, FrameId callee) {
    constexpr size_t usual_length = 1024;
    const size_t known = profile_.stack_count();
    const StackId stack = profile_.extend(caller, callee);
    if (profile_.stack_count() == known) return stack;
    const Frame& frame = profile_.frame(callee);
    const size_t length = frame.name.size() + frame.file.size() + frame.module.size();
    if (length > usual_length) spend(length);
    return stack;
  }

  void append_value(uint64_t value) {
    if (values_.size() == sample_types_.size()) throw damaged("a sample has too many values");
    values_.push_back(static_cast<double>(static_cast<int64_t>(value)));
  }

  // `numbers` has one for each sample type. What has no weight counts as no sample.
  Values decode(std::span<const double> numbers) const {
    const double weight = numbers[weight_index_];
    if (weight < 0) {
      throw Refusal(failure("it has negative values, as the difference of two profiles does")
                        .with_fix("Give the two profiles to hotline diff."));
    }
    Values values;
    if (count_scale_ != 0) {
      values.cost.samples = values.cost.weight = weight / static_cast<double>(count_scale_);
    } else if (weight > 0) {
      values.cost = {samples_index_ ? numbers[*samples_index_]
                                    : std::round(weight / static_cast<double>(period_)),
                     weight};
    }
    for (size_t i = 0; i < extra_indices_.size(); ++i) {
      values.extra[i] = std::max(numbers[extra_indices_[i]], 0.0);
    }
    return values;
  }

  void read_label(std::string_view label, Labels& labels) {
    const std::string_view key = string_in(label, LabelField::Key);
    std::string value(string_in(label, LabelField::Text));
    if (value.empty()) value = std::to_string(number_in(label, LabelField::Number));
    if (key == "thread" || key == "thread name" || key == "thread_name") labels.thread = value;
    if (key == "tid") labels.tid = parse_integer<uint32_t>(value).value_or(0);
    if (key == "pid") labels.pid = parse_integer<uint32_t>(value).value_or(0);
    if (key == "host") labels.host = value;
    if (key == "job") labels.job = value;
    if (key == "rank") labels.rank = value;
    if (key == "command") labels.command = value;
  }

  void append_location(uint64_t id) {
    const auto [found, is_new] = chains_.try_emplace(id);
    if (is_new) found->second = read_location(look_up(locations_, id, "location"));
    spend(found->second.size() * sizeof(std::pair<StackId, FrameId>));
    innermost_first_.insert(innermost_first_.end(), found->second.begin(), found->second.end());
    if (innermost_first_.size() <= profile_limits::stack_depth) return;
    throw Refusal(failure("the sample at byte {} has more frames than the limit of {}", position_,
                          with_commas(profile_limits::stack_depth)));
  }

  // A function and what is inlined into it, innermost first.
  std::vector<FrameId> read_location(std::string_view location) {
    const auto mapping = mappings_.find(number_in(location, LocationField::Mapping));
    std::string_view binary;
    if (mapping != mappings_.end()) {
      spend(mapping->second.size());
      binary = string_in(mapping->second, MappingField::File);
    }
    std::vector<Frame> frames;
    for_each_in(location, LocationField::Line, [&](std::string_view line) {
      spend(2 * sizeof(Frame) + binary.size());
      const uint64_t function = number_in(line, LineField::Function);
      if (!frames.empty()) frames.back().inlined = true;
      frames.push_back(read_function(look_up(functions_, function, "function"), binary));
      frames.back().line = line_number(number_in(line, LineField::Line));
    });
    if (frames.empty())
      frames.push_back(foreign_frame({.name = std::string(markers::unknown)}, binary));

    std::vector<FrameId> chain;
    chain.reserve(frames.size());
    for (const Frame& frame : frames) chain.push_back(profile_.intern(frame));
    return chain;
  }

  Frame read_function(std::string_view function, std::string_view binary) {
    using enum FunctionField;
    const auto [name, file, start_line, kind, module_name, mine, hides_line, path, binary_path] =
        numbers_in(function,
                   std::array{Name, File, StartLine, Kind, Module, Mine, HidesLine, Path, Binary});
    Frame frame{.name = std::string(string_at(name)),
                .file = std::string(string_at(file)),
                .function_line = line_number(start_line)};
    if (frame.name.empty()) frame.name = string_in(function, SystemName);
    if (kind == 0) return foreign_frame(std::move(frame), binary);

    const bool is_known = kind - 1 <= static_cast<uint64_t>(FrameKind::Root);
    frame.kind = is_known ? static_cast<FrameKind>(kind - 1) : FrameKind::Native;
    frame.module = string_at(module_name);
    frame.mine = mine != 0;
    frame.hides_line = hides_line != 0;
    frame.path = string_at(path);
    frame.binary = string_at(binary_path);
    return frame;
  }

  // Other tools store no kind or owner.
  static Frame foreign_frame(Frame frame, std::string_view binary) {
    if (binary.starts_with("[kernel")) {
      frame.kind = FrameKind::Kernel;
      return frame;
    }
    if (frame.file.ends_with(".py")) frame.kind = FrameKind::Interpreted;
    frame.module = binary.empty() ? frame.file : file_name_of(binary);
    frame.binary = binary;
    frame.mine = looks_mine(frame);
    return frame;
  }

  void read_source(std::string_view source) {
    move_to(source);
    SourceText& text = profile_.sources[std::string(string_in(source, SourceField::File))];
    for_each_in(source, SourceField::Line, [&](std::string_view line) {
      spend(2 * sizeof(SourceText::value_type));
      text[line_number(number_in(line, SourceLineField::Number))] =
          bytes_in(line, SourceLineField::Text);
    });
  }

  void read_times() {
    for_each_in(bytes_, ProfileField::Process, [this](std::string_view message) {
      move_to(message);
      const auto [process, usage] = decode_usage(message, profile_.metadata.start);
      profile_.add_usage(process, usage);
    });
    const std::string_view message = bytes_in(bytes_, ProfileField::Timeline);
    if (message.empty()) return;
    move_to(message);
    auto timeline =
        decode_timeline(message, profile_, entry_of_sample_, sample_types_.size(), most_intervals_,
                        [this](auto numbers) { return decode(numbers); });
    if (!timeline) throw damaged(timeline.error().cause);
    profile_.set_timeline(std::move(*timeline));
  }

  void read_snapshots() {
    for_each_in(bytes_, ProfileField::Snapshot, [this](std::string_view message) {
      move_to(message);
      spend(message.size() * sizeof(MemorySeries::Holding) / 2);
      const auto read =
          decode_snapshot(message, profile_.metadata.start, entry_of_sample_, profile_.memory);
      if (!read) throw damaged(read.error().cause);
    });
  }

  std::string_view bytes_;
  bool with_timeline_;
  int64_t most_intervals_;
  bool has_snapshots_ = false;
  size_t position_ = 0;  // Of what is being read, for errors.
  size_t expanded_ = 0;

  std::vector<std::string_view> strings_;
  std::vector<std::string_view> sample_types_;
  std::vector<uint64_t> comments_;
  Table mappings_;
  Table locations_;
  Table functions_;
  HashMap<uint64_t, std::vector<FrameId>> chains_;  // The locations read so far.

  std::optional<size_t> samples_index_;
  size_t weight_index_ = 0;
  std::vector<size_t> extra_indices_;
  uint64_t period_ = 1;
  uint64_t count_scale_ = 0;

  std::vector<FrameId> innermost_first_;  // Of the current sample.
  std::vector<double> values_;
  std::vector<std::optional<uint32_t>> entry_of_sample_;  // For the timeline and snapshots.
  Profile profile_;
};

}  // namespace
}  // namespace pprof

Result<Profile> parse_pprof(std::string_view bytes, bool with_timeline, int64_t most_intervals) {
  return pprof::Reader(bytes, with_timeline, most_intervals).read();
}

}  // namespace hotline
