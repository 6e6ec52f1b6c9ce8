#include "runtimes/julia/calls.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <span>

#include "base/text.h"
#include "runtimes/julia/names.h"

namespace hotline::julia {
namespace {

constexpr std::string_view share_mark = "/share/julia/";
constexpr std::string_view macro_expansion = "macro expansion";

// Where a file would be in share/julia. Debug info has Base's files by their name in base/, and
// the rest of what comes with Julia by its path on the machine that built it.
std::optional<std::string> path_in_share_folder(std::string_view file) {
  if (const size_t mark = file.rfind(share_mark); mark != std::string_view::npos) {
    return std::string(file.substr(mark + share_mark.size()));
  }
  if (const size_t mark = file.rfind("/base/JuliaSyntax/"); mark != std::string_view::npos) {
    return std::string(file.substr(mark + 1));
  }
  if (file.empty() || file.starts_with('/')) return std::nullopt;
  return fmt::format("base/{}", file);
}

// The loop under `@inbounds for` is the code of the function that it stands in, though it comes as
// an inlined "macro expansion". A macro's own code differs: it is in another file, or further up.
void credit_macro_argument(std::span<Call> chain) {
  Call& expansion = chain.back();
  const auto outward = chain.first(chain.size() - 1) | std::views::reverse;
  const auto host =
      std::ranges::find_if(outward, [](const Call& call) { return call.name != macro_expansion; });
  if (host == outward.end()) return;
  // Threads.@threads moves the loop into a closure of its own.
  const bool is_in_macros_closure = host->name.ends_with(anonymous) &&
                                    contains(host->file, share_mark) &&
                                    !contains(expansion.file, share_mark);
  // The line of a top-level macro call can be any; see statement_extent.h.
  const uint32_t call_line = host->name == top_level_scope ? host->function_line : host->line;
  const bool is_argument =
      host->file == expansion.file ? expansion.line >= call_line : is_in_macros_closure;
  if (!is_argument) return;
  expansion.name = host->name;
  expansion.function_line = host->file == expansion.file ? host->function_line : expansion.line;
  std::for_each(outward.begin(), std::next(host), [](Call& call) { call.internal = true; });
}

}  // namespace

std::string find_share_folder(const TargetFiles& files, std::string_view library) {
  // The library is in lib/julia, in lib, or in a distribution's lib/ARCHITECTURE/julia.
  constexpr int deepest = 4;
  std::string_view folder = library;
  for (int depth = 0; depth < deepest && contains(folder, "/"); ++depth) {
    folder = folder.substr(0, folder.rfind('/'));
    std::string share = fmt::format("{}/share/julia", folder);
    if (files.exists(share + "/base")) return share;
  }
  return {};
}

void locate_source(Call& call, const TargetFiles& files, std::string_view share_folder) {
  while (call.file.starts_with("./")) call.file.erase(0, 2);
  const auto path = path_in_share_folder(call.file);
  if (!path) return;
  std::string installed = fmt::format("{}/{}", share_folder, *path);
  if (files.exists(installed)) {
    call.file = std::move(installed);
  } else if (!call.file.starts_with('/')) {
    // Either Base, installed without its source, or typed in: "REPL[2]", "In[3]", "none" for -e.
    call.runtime_support |= call.file.ends_with(".jl") && share_folder.empty();
  }
}

void describe_compiled_code(const CodeSite& site, std::string_view share_folder,
                            std::vector<Call>& calls) {
  const auto symbol = site.function ? decode_symbol(site.function->symbol) : std::nullopt;
  if (!symbol) return;

  for (size_t level = 0; level < calls.size(); ++level) {
    // A jitdump's lines come with the symbol for a name.
    const bool has_name = level < site.locations.size() && !site.locations[level].name.empty() &&
                          site.locations[level].name != site.function->symbol;
    const bool is_wrapper = level == 0 && symbol->is_wrapper;
    FunctionName name =
        function_name(has_name && !is_wrapper ? site.locations[level].name : symbol->name);

    Call& call = calls[level];
    call.name = std::move(name.text);
    call.language = Language::Julia;
    call.internal = call.runtime_support = is_wrapper;
    locate_source(call, *site.process.files, share_folder);
    if (level == 0) continue;
    if (name.is_keyword_body && calls[level - 1].name == call.name) {
      calls[level - 1].internal = true;
    }
    if (call.name == macro_expansion) credit_macro_argument(std::span(calls).first(level + 1));
  }
}

bool sorts_keywords_for(const Call& caller, const Call& callee) {
  if (callee.language != Language::Julia || caller.name != callee.name) return false;
  const auto is_body = [](const Call& call) {
    const auto symbol = decode_symbol(call.symbol);
    if (!symbol) return false;
    const FunctionName name = function_name(symbol->name);
    return name.is_keyword_body && name.text == call.name;
  };
  return is_body(callee) && !is_body(caller);
}

}  // namespace hotline::julia
