#include "tools/hotline/profile_output.h"

#include <array>

#include "base/atomic_file.h"
#include "flamegraph/flamegraph.h"
#include "profile/folded_writer.h"
#include "profile/gzip.h"
#include "profile/pprof_writer.h"
#include "profile/pstats_writer.h"

namespace hotline {
namespace {

struct OutputFormat {
  std::string_view extension;
  std::string (*render)(const Profile&);
};

constexpr auto output_formats = std::to_array<OutputFormat>({
    {".folded", to_folded},
    {".folded.gz", [](const Profile& profile) { return gzip(to_folded(profile)); }},
    {".pb.gz", to_pprof},
    {".pprof", to_pprof},
    {".svg", [](const Profile& profile) { return render_flame_graph(profile); }},
    {".pstats", to_pstats},
});

Result<OutputFormat> output_format_of(const std::string& path) {
  std::string known;
  for (const OutputFormat& format : output_formats) {
    if (path.ends_with(format.extension)) return format;
    known += fmt::format("{}, ", format.extension);
  }
  if (is_folded_output(path)) return output_formats.front();
  return usage_failure("cannot tell the format of '{}' from its name", path)
      .with_fix(fmt::format("End it in one of {}or give - for folded stacks on stdout.", known));
}

}  // namespace

Result<void> check_profile_output(const std::string& path) {
  if (const auto format = output_format_of(path); !format) return format.error();
  return check_output(path);
}

Result<void> write_profile(const Profile& profile, const std::string& path) {
  const auto format = output_format_of(path);
  if (!format) return format.error();
  return write_output(path, format->render(profile));
}

Result<void> check_profile_outputs(std::span<const std::string> paths) {
  for (const std::string& path : paths) {
    if (auto usable = check_profile_output(path); !usable) return usable;
  }
  return {};
}

Result<void> write_profiles(const Profile& profile, std::span<const std::string> paths) {
  for (const std::string& path : paths) {
    if (auto written = write_profile(profile, path); !written) return written;
  }
  return {};
}

bool is_folded_output(const std::string& path) {
  const bool is_device = path.starts_with("/dev/") && path.find('.') == std::string::npos;
  return path == "-" || is_device || path.ends_with(".folded");
}

}  // namespace hotline
