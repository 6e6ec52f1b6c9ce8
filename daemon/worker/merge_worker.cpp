#include "daemon/worker/merge_worker.h"

#include <optional>

#include "base/file.h"
#include "daemon/worker/merged_windows.h"
#include "daemon/worker_protocol.h"
#include "profile/formats/pprof/pprof_writer.h"
#include "profile/formats/reader.h"

namespace hotline {
namespace {

Result<void> add_file_to(MergedWindows& merged, int folder, const std::string& name) {
  const auto file = open_at(folder, name);
  if (!file) return file.error();
  const auto window = read_profile(file->get());
  if (!window) return window.error().within(name);
  if (window->profile.metadata.event.empty()) return failure("{} is damaged", name);
  return merged.add(window->profile);
}

}  // namespace

Result<void> serve_merge(Channel& supervisor, int folder) {
  using namespace worker_protocol;
  std::optional<MergedWindows> merged;
  while (true) {
    supervisor.send(Response());  // The reply to the request before.
    const auto request = supervisor.receive<Request>(reply_timeout);
    if (!request) return request.error();
    if (!*request) return failure("the supervisor is silent");
    const auto* addition = std::get_if<AddToMerge>(&**request);
    if (addition == nullptr) break;
    if (!merged) merged.emplace(std::chrono::seconds(addition->span_seconds));
    if (auto added = add_file_to(*merged, folder, addition->file); !added) return added;
  }
  if (!merged) return failure("there is nothing to merge");

  WindowFiles files{.pprof = to_pprof(merged->profile())};
  merged.reset();
  // The windows are deleted next, so the result must be within the limits of the reader.
  if (const auto reread = parse_profile(files.pprof); !reread) return reread.error();
  supervisor.send(Response(std::move(files)));
  supervisor.send(Response());
  return {};
}

}  // namespace hotline
