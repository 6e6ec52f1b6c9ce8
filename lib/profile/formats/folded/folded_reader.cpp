#include "profile/formats/folded/folded_reader.h"

#include <algorithm>
#include <future>
#include <memory_resource>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/string_view.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/thread_start.h"
#include "profile/formats/folded/folded_batch.h"
#include "profile/formats/limits.h"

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

// Splits stacks into their frames, and collects them in a batch.
class StackSplitter {
 public:
  // Adds the stack "a;b;leaf". Fails if it has more frames than the limit.
  bool add(std::string_view stack, double count) {
    const size_t leaf_start = stack.rfind(';') + 1;
    const std::string_view callers = stack.substr(0, leaf_start);
    const size_t shared = keep_shared_callers(callers);
    for (size_t start = previous_.size(); start < callers.size(); start = ends_.back()) {
      if (ends_.size() + 1 == profile_limits::stack_depth) return false;
      const size_t end = callers.find(';', start);
      batch_.callers.push_back(id_of(callers.substr(start, end - start)));
      ends_.push_back(end + 1);
    }
    previous_ += callers.substr(previous_.size());
    frames_split_ += ends_.size() - shared + 1;

    const std::string_view leaf = stack.substr(leaf_start);
    batch_.lines.push_back({.shared_callers = static_cast<uint32_t>(shared),
                            .new_callers = static_cast<uint32_t>(ends_.size() - shared),
                            .leaf = {id_of(leaf), count},
                            .first_column = first_column_of(leaf)});
    return true;
  }

  size_t frames_split() const { return frames_split_; }
  size_t batch_size() const { return batch_.lines.size() + batch_.callers.size(); }

  // Hands over the batch, and goes on in the memory of the one that it replaces.
  void move_batch_to(FoldedBatch& other) {
    std::swap(batch_, other);
    batch_.new_texts.clear();
    batch_.callers.clear();
    batch_.lines.clear();
  }

 private:
  // Neighbouring lines often start alike, and the frames that they share are not split again. This
  // cuts the previous line's callers down to those frames, and returns their number.
  size_t keep_shared_callers(std::string_view callers) {
    size_t shared = 0;
    size_t start = 0;
    for (; shared < ends_.size(); start = ends_[shared++]) {
      const std::string_view frame(&previous_[start], ends_[shared] - start);
      if (!callers.substr(start).starts_with(frame)) break;
    }
    ends_.resize(shared);
    previous_.resize(start);
    return shared;
  }

  std::optional<FoldedBatch::Leaf> first_column_of(std::string_view leaf) {
    const std::optional<double> count = has_two_columns_ ? take_count(leaf) : std::nullopt;
    has_two_columns_ = count.has_value();
    if (!count) return std::nullopt;
    return {{id_of(leaf), std::min<double>(*count, profile_limits::count)}};
  }

  FrameTextId id_of(std::string_view text) {
    const auto found = ids_.find(absl::string_view(text.data(), text.size()));
    return found != ids_.end() ? found->second : add_text(text);
  }

  FrameTextId add_text(std::string_view text) {
    const auto id = static_cast<FrameTextId>(ids_.size());
    char* const stored = std::pmr::polymorphic_allocator<char>(&texts_).allocate(text.size());
    std::ranges::copy(text, stored);
    ids_.emplace(absl::string_view(stored, text.size()), id);
    batch_.new_texts.emplace_back(stored, text.size());
    return id;
  }

  FoldedBatch batch_;
  std::pmr::monotonic_buffer_resource texts_;
  absl::flat_hash_map<absl::string_view, FrameTextId> ids_;
  std::string previous_;      // The callers of the previous line: "a;b;".
  std::vector<size_t> ends_;  // Of each frame in `previous_`, past its ';'.
  bool has_two_columns_ = true;
  size_t frames_split_ = 0;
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

// Parses lines. In a large file, another thread meanwhile adds the last batch to the profile.
class FoldedReader {
 public:
  explicit FoldedReader(const ReadOptions& options)
      : options_(options), builder_(options.keep_order) {}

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

  size_t lines_and_frames() const { return line_number_ + splitter_.frames_split(); }

  Result<LoadedProfile> finish() && {
    if (auto read = read_line(unfinished_); !read) return read.error();
    if (bad_lines_.outweigh(good_lines_)) return bad_lines_.error();
    hand_over_batch(std::launch::deferred);
    building_.get();
    LoadedProfile loaded = std::move(builder_).finish();
    if (bad_lines_.count() > 0) loaded.advice.push_back(bad_lines_.advice());
    return loaded;
  }

 private:
  // In lines and frames: worth starting a thread for, and small enough to stay in the CPU's cache.
  static constexpr size_t full_batch = 40'000;
  static constexpr auto on_a_thread_if_possible = std::launch::async | std::launch::deferred;
  // Two threads that write to one cache line slow each other down.
  static constexpr size_t cache_line_bytes = 64;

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
    if (!splitter_.add(stack, *count)) {
      return failure("line {} has more frames than the limit of {}", line_number_,
                     with_commas(profile_limits::stack_depth));
    }
    ++good_lines_;
    if (splitter_.batch_size() >= full_batch) hand_over_batch(on_a_thread_if_possible);
    return {};
  }

  Result<void> skip(std::string_view line) {
    constexpr size_t enough_to_judge = 10'000;
    bad_lines_.add(line_number_, line);
    const bool hopeless = bad_lines_.count() > enough_to_judge && bad_lines_.outweigh(good_lines_);
    if (hopeless || options_.refuse_bad_lines) return bad_lines_.error();
    return {};
  }

  void hand_over_batch(std::launch policy) {
    if (policy != std::launch::deferred && !building_.valid()) prepare_to_start_threads();
    if (building_.valid()) building_.get();
    splitter_.move_batch_to(handed_over_);
    building_ = std::async(policy, [this] { builder_.add(handed_over_); });
  }

  ReadOptions options_;
  StackSplitter splitter_;
  BadLines bad_lines_;
  std::string unfinished_;  // The start of a line that the last chunk cut.
  char line_end_ = '\n';
  size_t line_number_ = 0;
  size_t good_lines_ = 0;

  // Until `building_` is done, only its thread may use the other two. It is destroyed first, which
  // waits for the thread.
  alignas(cache_line_bytes) FoldedBatch handed_over_;
  FoldedProfileBuilder builder_;
  std::future<void> building_;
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
