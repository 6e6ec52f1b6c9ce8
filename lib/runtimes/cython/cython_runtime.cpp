#include "runtimes/cython/cython_runtime.h"

#include "base/advice_list.h"
#include "base/bounded_cache.h"
#include "base/text.h"
#include "runtimes/cython/names.h"
#include "runtimes/cython/source_lines.h"
#include "runtimes/internal_copies.h"

namespace hotline {
namespace {

// A module's file is read whole, once, for its strings. Real ones have up to some 20 MB.
constexpr size_t cython_module_limit = size_t{64} << 20;

// Whether two layers of one function, rather than a recursive call, made these frames.
bool only_forwards(const Call& outer, std::string_view outer_symbol, const Call& inner,
                   std::string_view inner_symbol) {
  return outer.language == Language::Cython && inner.language == Language::Cython &&
         outer.name == inner.name && cython_layer(outer_symbol) < cython_layer(inner_symbol);
}

std::string_view symbol_at(const CodeSite& site, size_t level) {
  if (level == 0 && site.function && !site.function->symbol.empty()) return site.function->symbol;
  return level < site.locations.size() ? std::string_view(site.locations[level].name) : "";
}

void place(Call& call, const CythonLine& line) {
  call.language = Language::Cython;
  call.file = line.file;
  call.line = line.line;
  call.function_line = line.function_line;
  call.runtime_support = line.is_cythons_own;
}

class CythonRuntime final : public Runtime {
 public:
  void describe(const CodeSite& site, std::vector<Call>& calls) override {
    if (site.region.origin != CodeRegion::Origin::File) return;
    const bool is_extension = contains(site.region.image->module(), ".cpython-3");
    if (!is_extension && !is_cython_symbol(symbol_at(site, 0))) return;

    for (size_t level = 0; level < calls.size(); ++level) {
      describe_level(site, level, calls[level]);
      if (level == 0) continue;
      Call& outer = calls[level - 1];
      // The C API's inline functions are hidden, as the interpreter's own frames are.
      calls[level].internal |=
          outer.language == Language::Cython && contains(calls[level].file, "/include/python3");
      if (calls[level].internal) calls[level].language = outer.language;
      outer.internal |=
          only_forwards(outer, symbol_at(site, level - 1), calls[level], symbol_at(site, level));
    }
  }

  // Without debug info, a function may be inlined into its wrapper unseen, so the wrapper is shown
  // under its name. If a stack has both, this hides the duplicate.
  void weave(const Process& /*process*/, const UnwoundSample& /*sample*/,
             CallStack& stack) override {
    for (size_t index = 1; index < stack.frames.size(); ++index) {
      const Call& outer = *stack.frames[index - 1].call;
      const Call& inner = *stack.frames[index].call;
      if (only_forwards(outer, outer.symbol, inner, inner.symbol)) {
        internal_.hide(stack.frames[index - 1]);
      }
    }
  }

  std::vector<Advice> advice() const override { return advice_.points(); }

 private:
  void describe_level(const CodeSite& site, size_t level, Call& call) {
    const std::string_view symbol = symbol_at(site, level);
    const auto location = level < site.locations.size() ? site.locations[level] : SourceLocation{};
    const auto function = is_cython_symbol(symbol) ? names_in(site).decode(symbol) : std::nullopt;
    if (!function) {
      if (const auto line = lines_.find_if_cython(site, location)) place(call, *line);
      return;
    }

    call.name = function->name;
    call.module = function->module;
    if (function->origin != CythonFunction::Origin::Source) {
      place(call, {.is_cythons_own = true});
      call.internal = function->origin == CythonFunction::Origin::Support;
      return;
    }
    const auto line = lines_.find(site, location);
    place(call, line.value_or(CythonLine{}));
    if (!line) advise(site, function->module, line.error());
  }

  // Advice to rebuild a module is only for the user's own, not for an installed package such as
  // SciPy.
  void advise(const CodeSite& site, const std::string& module, const Error& error) {
    const std::string& path = site.region.path;
    if (contains(path, "/site-packages/") || contains(path, "/dist-packages/")) return;
    advice_.add({fmt::format("the Cython module {} has no .pyx lines: {}", module, error.cause),
                 error.fix});
  }

  const CythonNames& names_in(const CodeSite& site) {
    return names_.get(site.region.image->id(), [&] {
      const std::string& path = site.region.path;
      return CythonNames(path, site.process.files->read(path, cython_module_limit).value_or(""));
    });
  }

  BoundedCache<uint64_t, CythonNames> names_{64};  // By image.
  CythonLines lines_;
  InternalCopies internal_;
  AdviceList advice_;
};

}  // namespace

std::unique_ptr<Runtime> make_cython_runtime() { return std::make_unique<CythonRuntime>(); }

}  // namespace hotline
