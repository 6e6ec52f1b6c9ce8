#include "profile/formats/folded_reader.h"

#include <algorithm>
#include <utility>

#include <re2/re2.h>

#include "base/text.h"
#include "profile/formats/limits.h"
#include "profile/ownership/ownership.h"

namespace hotline {
namespace {

// Removes the last word of `text` and returns it, if it is a count that follows a blank.
std::optional<double> take_count(std::string_view& text) {
  const size_t blank = text.find_last_not_of("0123456789.eE+-");
  if (blank == std::string_view::npos || (text[blank] != ' ' && text[blank] != '\t')) return {};
  const std::string_view word = text.substr(blank + 1);
  const std::optional<double> count = parse_decimal(word);
  if (!count || word.starts_with('-')) return {};
  text = trim(text.substr(0, blank));
  return count;
}

// Turns the text of stacks into a profile's ids.
class StackInterner {
 public:
  explicit StackInterner(Profile& profile) : profile_(profile) {}

  // The stack of "a;b;", or nothing if that leaves no room for a leaf. Neighbouring lines mostly
  // start alike, and the frames that they share are not looked up again.
  std::optional<StackId> callers(std::string_view text) {
    size_t shared = 0;
    size_t start = 0;
    for (; shared < steps_.size(); ++shared) {
      const size_t length = steps_[shared].end - start;
      if (text.substr(start, length) != std::string_view(previous_).substr(start, length)) break;
      start += length;
    }
    steps_.resize(shared);
    previous_.resize(start);
    previous_ += text.substr(start);

    StackId stack = steps_.empty() ? StackId::Empty : steps_.back().stack;
    for (std::string_view rest = text.substr(start); !rest.empty();) {
      if (steps_.size() + 1 == profile_limits::stack_depth) return std::nullopt;
      stack = extend(stack, take_until(rest, ';'));
      steps_.push_back({text.size() - rest.size(), stack});
    }
    return stack;
  }

  StackId extend(StackId caller, std::string_view text) {
    ++lookups_;
    if (text.empty()) return caller;
    const bool outermost = caller == StackId::Empty;
    StringMap<FrameId>& ids = outermost ? outermost_ids_ : inner_ids_;
    auto found = ids.find(text);
    if (found == ids.end()) {
      Frame frame = parse_frame(text, outermost);
      frame.mine = looks_mine(frame);
      found = ids.emplace(text, profile_.intern(frame)).first;
    }
    return profile_.extend(caller, found->second);
  }

  StackId finish(StackId caller, std::string_view leaf) {
    return extend(caller, caller == StackId::Empty && leaf.empty() ? markers::unknown : leaf);
  }

  size_t lookups() const { return lookups_; }

 private:
  struct Step {
    size_t end;  // In `previous_`, past the frame's ';'.
    StackId stack;
  };

  Profile& profile_;
  std::string previous_;
  std::vector<Step> steps_;
  StringMap<FrameId> outermost_ids_;
  StringMap<FrameId> inner_ids_;
  size_t lookups_ = 0;
};

// The lines that are no stacks, and what they say about the file.
class BadLines {
 public:
  void add(size_t number, std::string_view line) {
    if (++count_ > lines_named) return;
    numbers_ += fmt::format("{}{}", count_ > 1 ? ", " : "", number);
    if (count_ == 1) first_ = fmt::format("line {} is '{}'", number, shortened(trim(line)));
    // "python 4242 1093.512345: ..." starts a sample; "\t7f01c2 main+0x1f (/bin/a)" is a frame.
    static const RE2 perf_script(R"( \d+\.\d{6,9}: |^\s+[0-9a-f]+ .+ \(.+\)\s*$)");
    from_perf_script_ |= RE2::PartialMatch(line, perf_script);
    has_zero_bytes_ |= line.find('\0') != std::string_view::npos;
  }

  size_t count() const { return count_; }

  // Other text has some lines that end in a number by chance.
  bool outweigh(size_t good_lines) const {
    return count_ > good_lines * (from_perf_script_ ? 1 : 10);
  }

  Error error() const {
    if (from_perf_script_) {
      return failure("this is the raw output of perf script, not folded stacks")
          .with_fix("Fold it first: perf script | stackcollapse-perf.pl");
    }
    if (has_zero_bytes_) {
      return failure("this is neither folded stacks nor pprof: it holds zero bytes")
          .with_fix(
              "If it is UTF-16 text without a byte order mark, convert it first: "
              "iconv -f UTF-16LE -t UTF-8 FILE");
    }
    return failure("this is neither folded stacks nor pprof: {}", first_).with_fix(line_format);
  }

  Advice advice() const {
    return {
        fmt::format("skipped {} without a valid count: {} {}{}",
                    count_ == 1 ? "1 line" : with_commas(count_) + " lines",
                    count_ == 1 ? "line" : "lines", numbers_, count_ > lines_named ? ", ..." : ""),
        line_format};
  }

 private:
  static constexpr size_t lines_named = 5;
  static constexpr const char* line_format =
      "A folded line is frames joined by ';', a space and a count: main;solve;dot 42";

  static std::string shortened(std::string_view line) {
    constexpr size_t longest = 60;
    return printable(line.substr(0, longest)) + (line.size() > longest ? "..." : "");
  }

  size_t count_ = 0;
  std::string numbers_;
  std::string first_;
  bool from_perf_script_ = false;
  bool has_zero_bytes_ = false;
};

class FoldedReader {
 public:
  explicit FoldedReader(const ReadOptions& options) : options_(options) {
    profile_.keeps_order = options.keep_order;
    profile_.metadata.owners_from_text = true;
  }

  Result<void> read_chunk(std::string_view chunk) {
    const bool is_first = line_number_ == 0 && unfinished_.empty();
    if (is_first && !contains(chunk, "\n") && contains(chunk.substr(0, chunk.size() - 1), "\r")) {
      line_end_ = '\r';
    }
    while (true) {
      const size_t end = chunk.find(line_end_);
      std::string_view line = chunk.substr(0, end);
      if (unfinished_.size() + line.size() > profile_limits::line_bytes) {
        return failure("line {} is longer than the limit of {} MiB", line_number_ + 1,
                       profile_limits::line_bytes >> 20);
      }
      if (end == std::string_view::npos || !unfinished_.empty()) line = unfinished_ += line;
      if (end == std::string_view::npos) return {};
      if (auto read = read_line(line); !read) return read;
      unfinished_.clear();
      chunk.remove_prefix(end + 1);
    }
  }

  size_t lines_and_frames() const { return line_number_ + stacks_.lookups(); }

  Result<LoadedProfile> finish() && {
    if (auto read = read_line(unfinished_); !read) return read.error();
    if (bad_lines_.outweigh(good_lines_)) return bad_lines_.error();
    LoadedProfile loaded;
    if (bad_lines_.count() > 0) loaded.advice.push_back(bad_lines_.advice());
    if (!undecided_.empty()) loaded.before = add_as_two_columns();
    loaded.profile = std::move(profile_);
    return loaded;
  }

 private:
  // Lines that end in two numbers. Those are two columns only if every line has them.
  struct Undecided {
    StackId callers;
    std::string leaf_and_number;
    double count = 0;
    double repeats = 0;
  };

  Result<void> read_line(std::string_view line) {
    ++line_number_;
    if (line.empty()) return {};
    consume_prefix(line, "\xef\xbb\xbf");  // On any line, as files get concatenated.
    const std::string_view content = trim(line);
    if (content.empty() || content.starts_with('#')) return {};

    // A blank and a count alone is how py-spy writes a sample without frames.
    std::string_view stack(line.begin(), content.end());
    const std::optional<double> count = take_count(stack);
    if (!count) return skip(line);
    if (*count > static_cast<double>(profile_limits::count)) {
      return failure("line {} has a count over the limit of 2^53", line_number_);
    }
    const size_t leaf_start = stack.rfind(';') + 1;
    const std::optional<StackId> callers = stacks_.callers(stack.substr(0, leaf_start));
    if (!callers) {
      return failure("line {} has more frames than the limit of {}", line_number_,
                     with_commas(profile_limits::stack_depth));
    }
    accept(*callers, stack.substr(leaf_start), *count);
    return {};
  }

  Result<void> skip(std::string_view line) {
    constexpr size_t enough_to_judge = 10'000;
    bad_lines_.add(line_number_, line);
    const bool hopeless = bad_lines_.count() > enough_to_judge && bad_lines_.outweigh(good_lines_);
    if (hopeless || options_.refuse_bad_lines) return bad_lines_.error();
    return {};
  }

  void accept(StackId callers, std::string_view leaf, double count) {
    const bool all_had_two = good_lines_++ == 0 || !undecided_.empty();
    if (std::string_view name = leaf; all_had_two && take_count(name)) {
      return put_off(callers, std::string(leaf), count);
    }
    for (const Undecided& line : std::exchange(undecided_, {})) {
      add(line.callers, line.leaf_and_number, line.count);
    }
    add(callers, leaf, count);
  }

  void put_off(StackId callers, const std::string& leaf, double count) {
    size_t index = undecided_.size();
    if (!options_.keep_order) {
      index = undecided_indices_.try_emplace({callers, leaf}, index).first->second;
    }
    if (index == undecided_.size()) undecided_.push_back({callers, leaf});
    undecided_[index].count += count;
    ++undecided_[index].repeats;
  }

  void add(StackId callers, std::string_view leaf, double count) {
    if (count > 0) profile_.add(stacks_.finish(callers, leaf), LabelsId::None, {count, count});
  }

  // Adds the second column, and returns the first.
  Profile add_as_two_columns() {
    std::vector<std::pair<StackId, double>> first_column;
    for (const Undecided& line : undecided_) {
      std::string_view leaf = line.leaf_and_number;
      const double count = std::min<double>(*take_count(leaf), profile_limits::count);
      first_column.emplace_back(stacks_.finish(line.callers, leaf), count * line.repeats);
    }
    Profile before = profile_;
    for (size_t i = 0; i < undecided_.size(); ++i) {
      const auto [stack, first] = first_column[i];
      const double second = undecided_[i].count;
      if (first > 0) before.add(stack, LabelsId::None, {first, first});
      if (second > 0) profile_.add(stack, LabelsId::None, {second, second});
    }
    return before;
  }

  ReadOptions options_;
  Profile profile_;
  StackInterner stacks_{profile_};
  std::vector<Undecided> undecided_;
  HashMap<std::pair<StackId, std::string>, size_t> undecided_indices_;
  BadLines bad_lines_;
  std::string unfinished_;  // The start of a line that the last chunk cut.
  char line_end_ = '\n';
  size_t line_number_ = 0;
  size_t good_lines_ = 0;
};

}  // namespace

Result<LoadedProfile> read_folded(const ChunkSource& utf8, const ReadOptions& options,
                                  bool is_inflated) {
  FoldedReader reader(options);
  while (true) {
    const auto chunk = utf8();
    if (!chunk) return chunk.error();
    if (chunk->empty()) return std::move(reader).finish();
    if (auto read = reader.read_chunk(*chunk); !read) return read.error();
    if (is_inflated && reader.lines_and_frames() > profile_limits::inflated_lines_and_frames) {
      return failure("it inflates to more than the limit of {} lines and frames",
                     with_commas(profile_limits::inflated_lines_and_frames))
          .with_fix("If it really is folded text, pipe it through zcat.");
    }
  }
}

}  // namespace hotline
