#include "runtimes/julia/julia_runtime.h"

#include "base/advice_list.h"
#include "base/text.h"
#include "runtimes/julia/calls.h"
#include "runtimes/julia/object_registry.h"
#include "runtimes/julia/overheads.h"
#include "runtimes/julia/plumbing.h"
#include "runtimes/julia/root_task.h"
#include "runtimes/julia/top_level.h"

namespace hotline {
namespace {

constexpr std::string_view gdb_listener_variable = "ENABLE_GDBLISTENER";

bool is_julia_library(const CodeRegion& region, std::string_view name) {
  return region.image && file_name_of(region.path).starts_with(name);
}

class JuliaRuntime : public Runtime {
 public:
  std::vector<HookVariable> hooks(const std::filesystem::path& /*data*/) const override {
    return {{.name = std::string(gdb_listener_variable), .value = "1"}};
  }

  void mapped(Process& process, const CodeRegion& region, JitTracker& jit,
              Sampler& /*sampler*/) override {
    if (is_julia_library(region, "libjulia-internal.so")) {
      julias_[process.pid].share_folder = julia::find_share_folder(*process.files, region.path);
    }
    if (is_julia_library(region, "libjulia-internal.so") ||
        is_julia_library(region, "libjulia.so")) {
      julias_[process.pid].root_task.find_variables_in(region);
    }
    if (is_julia_library(region, "libjulia-codegen.so")) follow_registry(process, region, jit);
  }

  void forked(const Process& parent, Process& child, Sampler& /*sampler*/) override {
    const auto found = julias_.find(parent.pid);
    if (found != julias_.end()) julias_.insert_or_assign(child.pid, Julia(found->second));
  }

  void ended(const Process& process, Sampler& /*sampler*/) override { julias_.erase(process.pid); }

  void describe(const CodeSite& site, std::vector<Call>& calls) override {
    const auto found = julias_.find(site.process.pid);
    if (found == julias_.end()) return;
    if (!is_julia_library(site.region, "libjulia-internal.so")) {
      julia::describe_compiled_code(site, found->second.share_folder, calls);
      return;
    }
    // What is inlined into plumbing is plumbing too.
    const bool all_plumbing = julia::is_plumbing(calls.front().name);
    for (Call& call : calls) call.internal = all_plumbing || julia::is_plumbing(call.name);
  }

  void weave(const Process& process, const UnwoundSample& sample, CallStack& stack) override {
    const auto found = julias_.find(process.pid);
    if (found == julias_.end()) return;
    Julia& state = found->second;
    stack.suspended_from = {};  // Julia's statements are read from within Python's native call.
    state.statements.weave(process, state.share_folder, sample, stack);
    julia::hide_plumbing(stack, internal_);
    julia::mark_overheads(stack, sample.sample().off_cpu, internal_);
  }

  std::optional<Sample> read_waiting_main_task(const Process& process) override {
    const auto found = julias_.find(process.pid);
    return found != julias_.end() ? found->second.root_task.read(process) : std::nullopt;
  }

  std::vector<Advice> advice() const override { return advice_.points(); }

 private:
  struct Julia {
    std::string share_folder;
    bool has_registry_source = false;
    julia::TopLevelStatements statements;
    julia::RootTask root_task;
  };

  void follow_registry(const Process& process, const CodeRegion& codegen, JitTracker& jit) {
    // With the listener, the GDB JIT list has the same objects, in a layout that is public.
    const auto listener = parse_integer<int>(process.variable(gdb_listener_variable).value_or(""));
    if (listener.value_or(0) != 0) return;
    if (std::exchange(julias_[process.pid].has_registry_source, true)) return;

    if (const auto symbol = codegen.image->find_symbol(julia::ObjectRegistry::symbol)) {
      jit.add(std::make_unique<julia::ObjectRegistry>(codegen.from_image(symbol->range.start)));
    } else {
      advice_.add(julia::ObjectRegistry::unreadable_advice());
    }
  }

  HashMap<pid_t, Julia> julias_;
  InternalCopies internal_;
  AdviceList advice_;
};

}  // namespace

std::unique_ptr<Runtime> make_julia_runtime() { return std::make_unique<JuliaRuntime>(); }

}  // namespace hotline
