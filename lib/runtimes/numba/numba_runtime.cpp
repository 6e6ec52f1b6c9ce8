#include "runtimes/numba/numba_runtime.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/bounded_cache.h"
#include "base/text.h"
#include "runtimes/internal_copies.h"
#include "runtimes/numba/enclosing_function.h"
#include "runtimes/numba/packages.h"
#include "runtimes/numba/symbol.h"
#include "runtimes/pools/pool_frames.h"

namespace hotline {
namespace {

// Each cache has an entry for a module or a loop; programs have far fewer.
constexpr size_t numba_cache_size = 4096;

// Numba's extension modules that only pass a call on.
bool is_numba_plumbing(std::string_view path) {
  constexpr std::array modules{"/numba/_dispatcher.",        "/numba/_dynfunc.",
                               "/numba/np/ufunc/_internal.", "/numba/np/ufunc/omppool.",
                               "/numba/np/ufunc/tbbpool.",   "/numba/np/ufunc/workqueue."};
  return std::ranges::any_of(modules, [&](auto module) { return contains(path, module); });
}

bool is_numba_frame(const StackFrame& frame) { return frame.call->language == Language::Numba; }

bool is_numpy_core(const Call& call) { return call.module.starts_with("_multiarray_umath."); }

// DWARF puts a folder before "<string>" as before any other name.
std::string python_file(const std::string& path) {
  const std::string_view name = file_name_of(path);
  return name.starts_with('<') && name.ends_with('>') ? std::string(name) : path;
}

// The hook names a function that has only one line "name:line". All its code is on that line, even
// what LLVM has left without one.
SourceLocation apply_only_line(SourceLocation location) {
  std::string_view rest = location.name;
  const std::string_view name = take_until(rest, ':');
  if (const auto line = parse_integer<uint32_t>(rest)) {
    if (location.line == 0) location.line = *line;
    location.name = std::string(name);
  }
  return location;
}

// LLVM drops a kernel from the object of its loop once it has inlined it there.
bool loop_holds_kernel(const CodeSite& site, const NumbaSymbol& loop) {
  return !site.region.image->find_symbol(loop.kernel);
}

// The kernel that is inlined into the loop at `site`, at its first line. Empty if none shows.
SourceLocation inlined_kernel(const CodeSite& site) {
  const ImageRange code = site.function->range;
  // About the length of an instruction, and a bound on the work for a damaged symbol.
  const uint64_t step = std::max<uint64_t>(4, code.size() / 4096);
  for (uint64_t offset = 0; offset < code.size(); offset += step) {
    auto locations = site.region.image->locations_at(code.start + offset);
    if (locations.size() < 2) continue;
    locations[1].line = locations[1].function_line;
    return locations[1];
  }
  return {};
}

class NumbaRuntime final : public Runtime {
 public:
  std::vector<HookVariable> hooks(const std::filesystem::path& data) const override {
    return {{.name = "PYTHONPATH", .value = data / "python", .separator = ':'}};
  }

  void describe(const CodeSite& site, std::vector<Call>& calls) override {
    if (site.region.origin == CodeRegion::Origin::Jit) {
      describe_jit_code(site, calls);
    } else if (is_numba_plumbing(site.region.path)) {
      for (Call& call : calls) call.internal = true;
    }
  }

  // Hides NumPy's and a thread pool's frames where they only pass a call on to Numba's code.
  void weave(const Process& /*process*/, const UnwoundSample& /*sample*/,
             CallStack& stack) override {
    auto frame = std::ranges::find_if(stack.frames, is_numba_frame);
    if (frame == stack.frames.end()) return;
    for (; frame != stack.frames.begin() && is_numpy_core(*frame[-1].call); --frame) {
      internal_.hide(frame[-1]);
    }

    const auto pool = find_pool_frames(stack);
    if (!pool || !pool->body || !is_numba_frame(stack.frames[*pool->body])) return;
    for (size_t index = pool->first; index < *pool->body; ++index) {
      internal_.hide(stack.frames[index]);
    }
  }

  std::vector<Advice> advice() const override {
    if (!lines_missing_) return {};
    return {{.problem = "Numba code has no line numbers, and inlined functions no frames",
             .fix = "Start the program with `hotline record -- COMMAND`, or after "
                    "`eval \"$(hotline env)\"`; its speed stays the same."}};
  }

 private:
  using Role = NumbaSymbol::Role;

  void describe_jit_code(const CodeSite& site, std::vector<Call>& calls) {
    const auto symbol = site.function ? parse_numba_symbol(site.function->symbol) : std::nullopt;
    if (!symbol) return;
    calls = {outermost_call(site, *symbol)};
    for (size_t level = 1; level < site.locations.size(); ++level) {
      const SourceLocation& location = site.locations[level];
      calls.push_back(call_at(site, location.linkage_name, location));
    }
    const Call& outermost = calls.front();
    lines_missing_ |= site.locations.empty() && !outermost.internal && outermost.package.empty();
  }

  Call outermost_call(const CodeSite& site, const NumbaSymbol& symbol) {
    const bool has_lines = !site.locations.empty();
    if (symbol.kernel.empty()) {
      return call_at(site, site.function->symbol, has_lines ? site.locations[0] : SourceLocation{});
    }
    // Where the kernel has no frame of its own, the loop that applies it takes its name.
    if (site.locations.size() > 1 || !loop_holds_kernel(site, symbol)) {
      Call loop = call_at(site, symbol.kernel, {});
      loop.name.insert(0, "loop::");
      loop.internal = true;
      return loop;
    }
    if (!has_lines) return call_at(site, symbol.kernel, {});
    const std::pair key(site.region.image->id(), site.function->range.start);
    SourceLocation kernel = kernels_.get(key, [&] { return inlined_kernel(site); });
    // Only the loop's own code has a line here. The rest may be from any line of the kernel.
    if (site.locations[0].line == 0) kernel.line = 0;
    return call_at(site, symbol.kernel, kernel);
  }

  // `mangled` is empty for a function that Numba itself inlined, and `given` without debug info.
  Call call_at(const CodeSite& site, std::string_view mangled, const SourceLocation& given) {
    const SourceLocation location = apply_only_line(given);
    const NumbaSymbol symbol = parse_numba_symbol(mangled).value_or(NumbaSymbol{});
    const bool name_is_generated = location.name.empty() || location.name.starts_with("__numba_");
    const bool has_lines = !location.file.empty();
    const bool is_glue = symbol.role == Role::Glue || location.name == array_expression;
    Call call{.name = name_is_generated ? symbol.name : location.name,
              .file = python_file(location.file),
              .module = mangled.empty() ? std::string(file_name_of(location.file)) : symbol.module,
              .line = location.line,
              .function_line = location.function_line,
              .language = Language::Numba,
              .jit = true,
              .internal = is_glue || (symbol.role == Role::Adapter && has_lines),
              .symbol = std::string(site.function->symbol)};
    if (symbol.role == Role::ParallelBody) name_after_enclosing(site.process, mangled, call);
    if (!has_lines) call.package = package_of(site.process, call.module);
    return call;
  }

  void name_after_enclosing(const Process& process, std::string_view body, Call& call) {
    const auto& enclosing =
        enclosing_.get(std::string(body), [&] { return find_enclosing_function(process, body); });
    if (!enclosing) return;
    call.name = enclosing->name;
    call.module = enclosing->module;
    if (call.file != "<string>") return;
    // Numba's own debug info mixes the enclosing file's lines with those of the loop it wrote.
    call.file = python_file(enclosing->file);
    call.function_line = enclosing->function_line;
    if (call.line < call.function_line) call.line = 0;
  }

  const std::string& package_of(const Process& process, const std::string& module) {
    return packages_.get({process.pid, module}, [&] { return installed_package(process, module); });
  }

  BoundedCache<std::pair<pid_t, std::string>, std::string> packages_{numba_cache_size};
  BoundedCache<std::string, std::optional<EnclosingFunction>> enclosing_{numba_cache_size};
  BoundedCache<std::pair<uint64_t, ImageAddress>, SourceLocation> kernels_{numba_cache_size};
  InternalCopies internal_;
  bool lines_missing_ = false;
};

}  // namespace

std::unique_ptr<Runtime> make_numba_runtime() { return std::make_unique<NumbaRuntime>(); }

}  // namespace hotline
