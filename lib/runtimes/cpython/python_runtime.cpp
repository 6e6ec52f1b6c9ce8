#include "runtimes/cpython/python_runtime.h"

#include <algorithm>

#include "base/advice_list.h"
#include "base/bounded_cache.h"
#include "runtimes/cpython/python_image.h"
#include "runtimes/cpython/steady_callers.h"
#include "runtimes/cpython/weave.h"
#include "runtimes/internal_copies.h"
#include "sampling/interpreter_watch.h"

namespace hotline {
namespace {

// Far more than there are distinct programs on a node.
constexpr size_t python_cache_size = 1024;

struct PythonProcess {
  uint64_t image_id = 0;
  AddressRange code;
  InterpreterLayout walk;  // With its address in this process.
  std::shared_ptr<PythonSites> sites;
};

class PythonRuntime final : public Runtime {
 public:
  void mapped(Process& process, const CodeRegion& region, JitTracker& /*jit*/,
              Sampler& sampler) override {
    const PythonImage* const image = python_in(process, region);
    if (image == nullptr) return;
    if (const auto known = processes_.find(process.pid); known != processes_.end()) {
      AddressRange& code = known->second.code;
      if (known->second.image_id != region.image->id()) return;
      code = {std::min(code.start, region.range.start), std::max(code.end, region.range.end)};
      return;
    }
    InterpreterLayout walk = image->layout.walk;
    walk.interpreters += region.from_image(image->runtime).value();
    auto sites = std::make_shared<PythonSites>(PythonHeap{process.memory, image->layout},
                                               process.working_directory);
    watch(process, {region.image->id(), region.range, walk, std::move(sites)}, sampler);
  }

  void forked(const Process& parent, Process& child, Sampler& sampler) override {
    const auto known = processes_.find(parent.pid);
    if (known == processes_.end()) return;
    PythonProcess copy = known->second;
    copy.sites = std::make_shared<PythonSites>(*copy.sites, child.memory);
    watch(child, std::move(copy), sampler);
  }

  void ended(const Process& process, Sampler& sampler) override {
    if (processes_.erase(process.pid) > 0) sampler.forget_interpreter(process.pid);
  }

  bool hides(const Process& process, const CodeRegion& region) override {
    return is_python_binary(region.image->module()) && python_in(process, region) != nullptr;
  }

  void describe(const CodeSite& site, std::vector<Call>& calls) override {
    if (python_in(site.process, site.region) == nullptr) return;
    // In a program that has CPython linked into it, only names tell the two apart.
    const std::string_view symbol = site.function ? site.function->symbol : "";
    if (is_python_binary(site.region.image->module()) || symbol.starts_with("Py") ||
        symbol.starts_with("_Py")) {
      for (Call& call : calls) call.internal = true;
    }
  }

  void weave(const Process& process, const Event& event, CallStack& stack) override {
    const auto known = processes_.find(process.pid);
    if (known == processes_.end() || stack.frames.empty()) return;
    PythonProcess& python = known->second;
    const auto& sample = std::get<Sample>(event.what);
    const NativeOutline native(stack.frames, python.code);
    for (StackFrame& frame : std::span(stack.frames).first(native.startup_frames())) {
      internal_.hide(frame);
    }
    if (native.loops().empty() && (!stack.truncated || sample.interpreter.frames.empty())) return;

    const std::vector<PythonFrame> frames = python.sites->frames_of(sample.interpreter);
    WeaveInput input{.sample = sample,
                     .native = native,
                     .frames = frames,
                     .one_frame_a_loop = python.walk.entry_mark == every_frame_is_entry};
    if (stack.truncated && !frames.empty() && !sample.interpreter.later_stack.empty()) {
      input.outer = examine_outer_stack(unwinder_, {.process = process,
                                                    .sample = sample,
                                                    .interpreter_code = python.code,
                                                    .end = stack.frames.front().stack.start,
                                                    .innermost = frames.back().site});
      input.outer.leads_to_python &= steady_callers_.vouch_for(event);
    }
    if (!process.memory) advise_on_memory();
    weave_python_frames(input, stack);
  }

  std::vector<Advice> advice() const override { return advice_.points(); }

 private:
  // The pointer holds until the next call.
  const PythonImage* python_in(const Process& process, const CodeRegion& region) {
    if (region.origin != CodeRegion::Origin::File || !region.image) return nullptr;
    // Searching the symbols of every library would slow each attach.
    if (!is_python_binary(region.image->module()) && region.path != process.executable) {
      return nullptr;
    }
    const auto& image = images_.get(region.image->id(), [&]() -> std::optional<PythonImage> {
      const auto found = find_python_in(*region.image);
      if (!found) advice_.add({found.error().cause, found.error().fix});
      return found.value_or(std::nullopt);
    });
    return image ? &*image : nullptr;
  }

  void watch(const Process& process, PythonProcess python, Sampler& sampler) {
    if (process.memory) {
      sampler.watch_interpreter(
          process.pid,
          {python.walk, process.memory, std::bind_front(&PythonSites::capture, python.sites)});
    }
    processes_.insert_or_assign(process.pid, std::move(python));
  }

  void advise_on_memory() {
    advice_.add({"the memory of a Python process could not be read, so its frames are [python?]",
                 "It may have ended too soon. If not, `hotline doctor -p PID` names the cause."});
  }

  BoundedCache<uint64_t, std::optional<PythonImage>> images_{python_cache_size};
  InternalCopies internal_;
  HashMap<pid_t, PythonProcess> processes_;
  Unwinder unwinder_;
  SteadyCallers steady_callers_;
  AdviceList advice_;
};

}  // namespace

std::unique_ptr<Runtime> make_python_runtime() { return std::make_unique<PythonRuntime>(); }

}  // namespace hotline
