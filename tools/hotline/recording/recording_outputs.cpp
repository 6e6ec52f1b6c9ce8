#include "tools/hotline/recording/recording_outputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "tools/hotline/common/profile_output.h"
#include "tools/hotline/recording/output_paths.h"

namespace hotline {
namespace {

// Writes into `folder`, under a name like that of `path` which nothing has yet: for out.svg, that
// is out.RANK.svg or out.PID.svg, or else that with a count.
Result<std::string> write_under_free_name(const std::filesystem::path& folder,
                                          const std::string& path, std::string_view content,
                                          mode_t mode) {
  const std::string_view extension = profile_extension_of(path);
  std::string_view stem = file_name_of(path);
  if (!consume_suffix(stem, extension)) stem = "hotline";
  const std::string rank = own_rank();
  const std::string label = rank.empty() ? std::to_string(::getpid()) : rank;
  for (int count = 1;; ++count) {
    const std::string repeat = count == 1 ? "" : fmt::format("-{}", count);
    std::string name = folder / fmt::format("{}.{}{}{}", stem, label, repeat, extension);
    const auto written = write_new_file(name, content, mode);
    if (written) return name;
    if (written.error().system_code != EEXIST) return written.error();
  }
}

// A node's own temporary folders come last, as a cluster may empty them when the job ends.
std::optional<std::string> write_elsewhere(const std::string& path, std::string_view content) {
  const std::initializer_list<const char*> folders = {".", std::getenv("HOME"),
                                                      std::getenv("TMPDIR"), "/var/tmp", "/tmp"};
  for (const char* folder : folders) {
    if (folder == nullptr) continue;
    std::error_code problem;
    const std::filesystem::path whole = std::filesystem::canonical(folder, problem);
    if (problem) continue;
    // Only the user may read it: it holds source code, and this folder may be open to others.
    if (auto name = write_under_free_name(whole, path, content, S_IRUSR | S_IWUSR)) return *name;
  }
  return std::nullopt;
}

}  // namespace

Result<RecordingOutputs> RecordingOutputs::plan(const std::vector<std::string>& patterns,
                                                pid_t pid) {
  const auto paths = output_paths(patterns, pid);
  if (!paths) return paths.error();
  RecordingOutputs planned;
  for (const std::string& path : *paths) planned.outputs_.push_back({path, version_of_file(path)});
  return planned;
}

RecordingOutputs::Outcome RecordingOutputs::write(const Profile& profile) {
  Outcome outcome;
  for (Output& output : outputs_) {
    const auto content = render_profile(profile, output.path);
    const Result<void> written = content ? write_one(output, *content) : content.error();
    if (written) {
      outcome.written.push_back(output.path);
      continue;
    }
    Error& error = outcome.errors.emplace_back(written.error());
    // A reader that has closed its pipe, as `head` does, wants no more.
    if (!content || error.system_code == EPIPE) continue;
    if (const auto name = write_elsewhere(output.path, *content)) {
      outcome.written.push_back(*name);
      error.fix = fmt::format("The recording is saved as {} instead.", *name);
    }
  }
  outcome.notes = notes_;
  return outcome;
}

std::optional<Error> RecordingOutputs::rewrite_regular_files(const Profile& profile) {
  std::optional<Error> first_error;
  for (Output& output : outputs_) {
    if (is_written_in_place(output.path)) continue;
    const auto content = render_profile(profile, output.path);
    const Result<void> written = content ? write_one(output, *content) : content.error();
    if (!written && !first_error) first_error = written.error();
  }
  return first_error;
}

bool RecordingOutputs::has_regular_file() const {
  return !std::ranges::all_of(outputs_, is_written_in_place, &Output::path);
}

Result<void> RecordingOutputs::write_one(Output& output, std::string_view content) {
  std::string& path = output.path;
  auto written = write_output_unless_changed(path, content, output.replaceable);
  if (!written && written.error().system_code != EEXIST) return written;
  if (!written) {
    // The new file gets no wider permissions than the file whose name it could not take.
    struct stat beside{};
    const mode_t mode = ::stat(path.c_str(), &beside) == 0 ? beside.st_mode : DEFFILEMODE;
    const auto name = write_under_free_name(std::filesystem::path(path).parent_path(), path,
                                            content, mode & DEFFILEMODE);
    if (!name) return name.error();
    notes_.push_back(
        {fmt::format("another process wrote {} meanwhile, so this recording is in {}", path, *name),
         "Give each recording its own name with -o: %r in it is the rank, and %p the pid."});
    path = *name;
  }
  output.replaceable = version_of_file(path);
  return {};
}

}  // namespace hotline
