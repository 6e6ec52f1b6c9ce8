#include "tools/hotline/common/profile_output.h"

#include <array>

#include "base/atomic_file.h"
#include "flamegraph/flamegraph.h"
#include "flamegraph/html/report_page.h"
#include "profile/formats/firefox_writer.h"
#include "profile/formats/folded/folded_writer.h"
#include "profile/formats/gzip.h"
#include "profile/formats/pprof/pprof_writer.h"
#include "profile/formats/pstats_writer.h"
#include "profile/operations/idle_threads.h"

namespace hotline {
namespace {

struct OutputFormat {
  std::string_view extension;
  Result<std::string> (*render)(const Profile&);
  bool holds_times = false;
};

Result<std::string> to_gzipped_folded(const Profile& profile) {
  const auto text = to_folded(profile);
  if (!text) return text.error();
  return gzip(*text);
}

std::string to_svg(const Profile& profile) {
  const std::optional<Profile> rest = without_idle_threads(profile);
  return render_flame_graph(rest ? *rest : profile);
}

std::string to_html(const Profile& profile) { return render_report_page(profile); }

template <auto Render>
Result<std::string> infallibly(const Profile& profile) {
  return Render(profile);
}

constexpr auto output_formats = std::to_array<OutputFormat>({
    {".folded", to_folded},
    {".folded.gz", to_gzipped_folded},
    {.extension = ".pb.gz", .render = infallibly<to_pprof>, .holds_times = true},
    {.extension = ".pprof", .render = infallibly<to_pprof>, .holds_times = true},
    {.extension = ".json.gz", .render = infallibly<to_firefox>, .holds_times = true},
    {.extension = ".html", .render = infallibly<to_html>, .holds_times = true},
    {".svg", infallibly<to_svg>},
    {".pstats", infallibly<to_pstats>},
});

Result<OutputFormat> output_format_of(const std::string& path) {
  for (const OutputFormat& format : output_formats) {
    if (path.ends_with(format.extension)) return format;
  }
  if (is_folded_output(path)) return output_formats.front();
  return usage_failure("cannot tell the format of '{}' from its name", path)
      .with_fix(
          fmt::format("End it in {}, or give - for folded stacks on stdout.", output_extensions()));
}

}  // namespace

std::string output_extensions() {
  std::string list(output_formats.front().extension);
  for (const OutputFormat& format : std::span(output_formats).subspan(1)) {
    list +=
        fmt::format("{}{}", &format == &output_formats.back() ? " or " : ", ", format.extension);
  }
  return list;
}

Result<void> check_profile_output(const std::string& path) {
  if (const auto format = output_format_of(path); !format) return format.error();
  return check_output(path);
}

Result<std::string> render_profile(const Profile& profile, const std::string& path) {
  const auto format = output_format_of(path);
  if (!format) return format.error();
  auto content = format->render(profile);
  if (!content) return content.error().within(path);
  return content;
}

Result<void> write_profile(const Profile& profile, const std::string& path) {
  const auto content = render_profile(profile, path);
  if (!content) return content.error();
  return write_output(path, *content);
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

std::string_view profile_extension_of(const std::string& path) {
  return output_format_of(path).value_or(output_formats.front()).extension;
}

bool output_holds_times(const std::string& path) {
  return output_format_of(path).value_or(output_formats.front()).holds_times;
}

bool is_folded_output(const std::string& path) {
  const bool is_device = path.starts_with("/dev/") && path.find('.') == std::string::npos;
  return path == "-" || is_device || path.ends_with(".folded");
}

}  // namespace hotline
