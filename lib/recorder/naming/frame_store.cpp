#include "recorder/naming/frame_store.h"

namespace hotline {

SharedFrame FrameStore::frame_for(const Process& process, const SharedCall& call, Frame frame) {
  SharedFrame& shared =
      by_hash_.get(absl::HashOf(*call, call->binary, frame.mine), [] { return nullptr; });
  if (shared && shared->frame == frame && *shared->call == *call) return shared;

  NamedFrame named{call, std::move(frame)};
  if (keeps_source_ && (keeps_internals_ || !call->internal)) {
    named.source = sources_.excerpt(process, call->file, named.frame);
  }
  shared = std::make_shared<const NamedFrame>(std::move(named));
  return shared;
}

SharedFrame FrameStore::root_for(const std::string& process_name) {
  const std::string name = process_name.empty() ? std::string(markers::unknown) : process_name;
  return roots_.get(name, [&] {
    return std::make_shared<const NamedFrame>(
        NamedFrame{marker_call(name), {.name = name, .kind = FrameKind::Root}});
  });
}

void FrameStore::clear() {
  by_hash_.clear();
  sources_.forget_files();
}

}  // namespace hotline
