#include "recorder/process_stacks.h"

#include <algorithm>

#include "process/job_labels.h"

namespace hotline {
namespace {

// Each sampled instruction makes its own path. Beyond this many, they stay without a name.
constexpr size_t most_held_paths = 50'000;
// Far above the distinct lines of a real program; code that is generated without end gets here.
constexpr size_t most_remembered_calls = size_t{1} << 17;

Labels labels_of(const Process& process) {
  JobLabels place = job_labels_of(process);
  return {.pid = static_cast<uint32_t>(process.pid),
          .host = process.host->name(),
          .job = std::move(place.job),
          .rank = std::move(place.rank)};
}

}  // namespace

ProcessStacks::ProcessStacks(const Process& process, OpenProfile& open)
    : process_(process), open_(open), style_(process, open.style), labels_(labels_of(process)) {}

FrameId ProcessStacks::frame_id(const SharedCall& call) {
  if (const auto known = frame_ids_.find(call); known != frame_ids_.end()) return known->second;
  if (frame_ids_.size() >= most_remembered_calls) frame_ids_.clear();

  const Frame frame = style_.frame_for(*call);
  const size_t frames_before = open_.profile.frames().size();
  const FrameId id = open_.profile.intern(frame);
  const bool is_new = open_.profile.frames().size() > frames_before;
  if (open_.sources) open_.sources->collect(process_, call->file, frame, is_new, open_.profile);
  frame_ids_.emplace(call, id);
  return id;
}

LabelsId ProcessStacks::labels_id(pid_t tid, const std::string& thread_name) {
  LabelsId& id = labels_ids_[tid];
  if (id == LabelsId::None || open_.profile.labels(id).thread != thread_name) {
    labels_.tid = tid;
    labels_.thread = thread_name;
    id = open_.profile.intern(labels_);
  }
  return id;
}

void ProcessStacks::add(const CallStack& stack, pid_t tid, const std::string& thread_name,
                        Cost cost) {
  path_.labels = labels_id(tid, thread_name);
  path_.leaf_is_unnamed = false;
  path_.steps.clear();
  if (stack.truncated) {
    static const SharedCall truncated = marker_call(markers::truncated);
    path_.steps.emplace_back(frame_id(truncated));
    open_.profile.metadata.quality.truncated_samples += static_cast<uint64_t>(cost.samples);
  }

  // An interpreter that starts up or shuts down has nothing else to show.
  const bool shows_internals =
      open_.keeps_internals || std::ranges::all_of(stack.frames, [](const StackFrame& frame) {
        return frame.call->internal || frame.call->language == Language::Kernel;
      });
  bool awaits_name = false;
  for (const StackFrame& frame : stack.frames) {
    const Call& call = *frame.call;
    if (call.internal && !shows_internals) continue;
    if (frame.call == unclaimed_code()) {
      awaits_name = true;
      path_.steps.emplace_back(frame.pc);
    } else {
      path_.steps.emplace_back(frame_id(frame.call));
    }
    if (call.language != Language::Kernel && call.language != Language::Marker) {
      path_.leaf_is_unnamed = !call.named;
    }
  }

  if (awaits_name && (held_.size() < most_held_paths || held_.contains(path_))) {
    held_[path_] += cost;
  } else {
    enter(path_, cost, nullptr);
  }
}

void ProcessStacks::enter(const Path& path, Cost cost, Symbolizer* symbolizer) {
  Profile& profile = open_.profile;
  if (!root_) {
    const Frame root{.name = process_.name.empty() ? std::string(markers::unknown) : process_.name,
                     .kind = FrameKind::Root};
    root_ = profile.extend(StackId::Empty, profile.intern(root));
  }

  StackId stack = *root_;
  bool leaf_is_unnamed = path.leaf_is_unnamed;
  for (const Step& step : path.steps) {
    if (const FrameId* frame = std::get_if<FrameId>(&step)) {
      stack = profile.extend(stack, *frame);
      continue;
    }
    const Address pc = std::get<Address>(step);
    const CodeRegion* region = symbolizer != nullptr ? process_.code.find(pc) : nullptr;
    if (region == nullptr || region->origin != CodeRegion::Origin::Jit) {
      stack = profile.extend(stack, frame_id(unclaimed_code()));
      continue;
    }
    for (const SharedCall& call : symbolizer->user_calls(process_, region, pc)) {
      if (!call->internal || open_.keeps_internals) stack = profile.extend(stack, frame_id(call));
      if (&step == &path.steps.back()) leaf_is_unnamed = !call->named;
    }
  }
  profile.add(stack, path.labels, cost);
  if (leaf_is_unnamed)
    profile.metadata.quality.unnamed_samples += static_cast<uint64_t>(cost.samples);
}

void ProcessStacks::settle(Symbolizer& symbolizer) {
  for (const auto& [path, cost] : std::exchange(held_, {})) enter(path, cost, &symbolizer);
  root_.reset();
  frame_ids_ = {};
  labels_ids_ = {};
}

}  // namespace hotline
