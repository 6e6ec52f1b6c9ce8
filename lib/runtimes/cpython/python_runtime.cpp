#include "runtimes/cpython/python_runtime.h"

#include <algorithm>

#include "base/advice_list.h"
#include "base/bounded_cache.h"
#include "runtimes/cpython/late_read/placement.h"
#include "runtimes/cpython/late_read/sampled_instructions.h"
#include "runtimes/cpython/late_read/sampled_sites.h"
#include "runtimes/cpython/marker_causes.h"
#include "runtimes/cpython/notebook_cells.h"
#include "runtimes/cpython/overheads/markers.h"
#include "runtimes/cpython/plumbing.h"
#include "runtimes/cpython/python_image.h"
#include "runtimes/cpython/threads/awaiting.h"
#include "runtimes/cpython/threads/python_threads.h"
#include "runtimes/cpython/weave.h"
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
  std::shared_ptr<PythonThreads> threads = std::make_shared<PythonThreads>(sites, walk);

  SampledSites sampled_sites;
  CallTree tree;
  SubstitutionQuota substitutions;
  // Frames that BPF reads are exact, so the tree is kept only once a chain has been found broken.
  bool needs_tree = false;
};

class PythonRuntime final : public Runtime {
 public:
  void mapped(Process& process, const CodeRegion& region, JitTracker& /*jit*/,
              Sampler& sampler) override {
    const PythonImage* const image = python_in(process, region);
    if (image == nullptr) return;
    if (const auto known = processes_.find(process.pid); known != processes_.end()) {
      auto& python = known->second;
      if (python.image_id == region.image->id()) python.code = hull_of(python.code, region.range);
      return;
    }
    InterpreterLayout walk = image->layout.walk;
    walk.interpreters += region.from_image(image->runtime).value();
    auto sites = std::make_shared<PythonSites>(
        PythonHeap{process.memory, image->layout, process.host}, process.working_directory);
    watch(process, {region.image->id(), region.range, walk, std::move(sites)}, sampler);
  }

  void forked(const Process& parent, Process& child, Sampler& sampler) override {
    const auto known = processes_.find(parent.pid);
    if (known == processes_.end()) return;
    const PythonProcess& python = known->second;
    auto sites = std::make_shared<PythonSites>(*python.sites, child.memory);
    watch(child, {python.image_id, python.code, python.walk, std::move(sites)}, sampler);
  }

  void ended(const Process& process, Sampler& sampler) override {
    if (processes_.erase(process.pid) > 0) sampler.forget_interpreter(process.pid);
  }

  bool skips_debug_info(const Process& process, const CodeRegion& region) override {
    return is_python_binary(region.image->module()) && python_in(process, region) != nullptr;
  }

  void describe(const CodeSite& site, std::vector<Call>& calls) override {
    const PythonImage* const image = python_in(site.process, site.region);
    if (image == nullptr) return;
    const bool is_collector =
        site.function && image->collector && image->collector->includes(*site.function);
    // In a program that has CPython linked into it, only names tell the two apart.
    const std::string_view symbol = site.function ? site.function->symbol : "";
    if (is_python_binary(site.region.image->module()) || symbol.starts_with("Py") ||
        symbol.starts_with("_Py") || symbol.starts_with("take_gil") || is_collector) {
      for (Call& call : calls) call.internal = true;
    }
    if (is_collector) mark_python_collector(calls);
  }

  void weave(const Process& process, const UnwoundSample& sample, CallStack& stack) override {
    const auto known = processes_.find(process.pid);
    if (known == processes_.end() || stack.frames.empty()) return;
    PythonProcess& python = known->second;
    const PythonLayout& layout = python.sites->heap().layout;
    plumbing_.root_at_greenlet(stack);
    plumbing_.hide_startup(stack, python.code);
    if (layout.minor_version >= first_python_with_jit) {
      PythonPlumbing::hide_compiled_bytecode(stack);
    }
    mark_python_overheads(stack, python.code, internal_);

    const InterpreterStack& read = sample.sample().interpreter;
    std::vector<PythonFrame> frames = python.sites->frames_of(read);
    const bool lacks_callees =
        read.delay != Duration::zero() && python.tree.remove_unconfirmed_calls(read, frames);
    const bool is_broken = !frames.empty() && !frames.front().anchor && !read.cut;
    python.needs_tree |= is_broken || read.delay != Duration::zero();
    std::vector<const CallContext*> contexts;
    if (python.needs_tree && !is_broken) contexts = python.tree.add(sample.event, frames);

    const auto sampled_site = [&](const NativeOutline::Loop& loop) {
      return python.sampled_sites.site_of(*python.sites, instructions_.find(process, layout, loop),
                                          loop, frames, sample.event.time);
    };
    weave_python_frames(
        {sample, python.code, layout.has_one_frame_a_loop(), frames, sampled_site, lacks_callees},
        {python.tree, python.substitutions, contexts}, stack);
    if (stack.marker_cause != nullptr && !process.memory) {
      stack.marker_cause = &python_memory_is_closed;
    }
    add_awaiting_tasks(sample.event, *python.sites, internal_, stack);
  }

  std::optional<std::string> thread_name(const Process& process, pid_t tid) override {
    const auto known = processes_.find(process.pid);
    return known != processes_.end() ? known->second.threads->name_of(tid) : std::nullopt;
  }

  std::string source_in_memory(const Process& process, const std::string& path) override {
    const auto known = processes_.find(process.pid);
    if (known == processes_.end()) return {};
    return notebook_cell_text(known->second.sites->heap(), known->second.walk, path);
  }

  void weave_without_native(const Process& process, const InterpreterStack& read,
                            CallStack& stack) override {
    const auto known = processes_.find(process.pid);
    if (known == processes_.end() || read.cut) return;
    const std::vector<PythonFrame> frames = known->second.sites->frames_of(read);
    if (std::ranges::any_of(frames, [](auto& frame) { return !frame.site.call; })) return;
    for (const PythonFrame& frame : frames) stack.frames.push_back({frame.site.call});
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
      const auto capture = [sites = python.sites, threads = python.threads](const Event& event) {
        sites->capture(std::get<Sample>(event.what).interpreter);
        threads->read_name(event);
      };
      sampler.watch_interpreter(process.pid,
                                {python.walk, process.memory, capture,
                                 std::bind_front(&PythonSites::line_of, python.sites),
                                 std::bind_front(&PythonThreads::read_tasks, python.threads)});
    }
    processes_.insert_or_assign(process.pid, std::move(python));
  }

  BoundedCache<uint64_t, std::optional<PythonImage>> images_{python_cache_size};
  PythonPlumbing plumbing_;
  InternalCopies internal_;
  HashMap<pid_t, PythonProcess> processes_;
  SampledInstructions instructions_;
  AdviceList advice_;
};

}  // namespace

std::unique_ptr<Runtime> make_python_runtime() { return std::make_unique<PythonRuntime>(); }

}  // namespace hotline
