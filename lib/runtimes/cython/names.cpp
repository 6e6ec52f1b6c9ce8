// A function's C name is "__pyx_", its kind, and its scopes and name:
// __pyx_f_3sim_4mesh_4Grid_step.

#include "runtimes/cython/names.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "runtimes/cython/punycode.h"
#include "runtimes/python_names.h"

namespace hotline {
namespace {

constexpr std::string_view wrapper_prefix = "__pyx_pw_";
// Far beyond real names, and a bound on the work for a damaged one.
constexpr size_t longest_cython_name = 1024;
constexpr size_t most_cython_names = 50'000;

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

// Without C++'s mangling, and without the compiler's suffixes, as in "f._omp_fn.0".
std::string_view c_name_of(std::string_view symbol) {
  if (consume_prefix(symbol, "_Z")) {
    consume_prefix(symbol, "L");
    const size_t length = parse_integer<size_t>(take_digits(symbol)).value_or(0);
    symbol = symbol.substr(0, length);
  }
  return take_until(symbol, '.');
}

// A specialisation of a fused function starts with the choice of types: "__pyx_fuse_0_1".
std::string_view without_specialisation(std::string_view name) {
  if (!consume_prefix(name, "__pyx_fuse_")) return name;
  take_digits(name);
  while (name.size() > 1 && name[0] == '_' && is_digit(name[1])) {
    name.remove_prefix(1);
    take_digits(name);
  }
  return name;
}

std::string decoded_c_name(std::string_view symbol) {
  std::string_view name = without_specialisation(c_name_of(symbol));
  if (!consume_prefix(name, "__pyx_U")) return std::string(name);
  return decode_punycode(fmt::format("__pyx_{}", name)).value_or(std::string(symbol));
}

// Cython numbers what has no name: "lambda", "lambda1".
bool is_numbered(std::string_view name, std::string_view word) {
  return consume_prefix(name, word) && std::ranges::all_of(name, is_digit);
}

// Calls `visit` with each C string that holds `mark`, and with that string's end from the mark on.
// False if there are too many.
template <class Visit>
bool for_each_string_with(std::string_view content, std::string_view mark, const Visit& visit) {
  size_t at = content.find(mark);
  for (size_t count = 0; at != std::string_view::npos && count < most_cython_names; ++count) {
    const size_t end = std::min(content.find('\0', at), content.size());
    const size_t start = content.rfind('\0', at) + 1;
    if (end - start <= longest_cython_name) {
      visit(content.substr(start, end - start), content.substr(at, end - at));
    }
    at = content.find(mark, end);
  }
  return at == std::string_view::npos;
}

std::optional<CythonFunction> decode_memoryview(std::string_view name) {
  constexpr std::array prefixes{"__pyx_memoryview", "__pyx_memview_", "__pyx_array_"};
  if (std::ranges::none_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); }) ||
      contains(name, "___pyx_pf_")) {  // Those bodies are named by their wrappers.
    return std::nullopt;
  }
  consume_prefix(name, "__pyx_");
  std::string shown(name);
  if (const size_t method = shown.find("___"); method != std::string::npos) shown[method] = '.';
  return CythonFunction{CythonFunction::Origin::MemoryView, shown, "View.MemoryView"};
}

}  // namespace

// "3sim_4mesh_2step", with as many scopes as it can be read to have.
struct CythonNames::ScopedName {
  explicit ScopedName(std::string_view mangled) : text(mangled) {
    for (std::string_view rest = text;;) {
      const auto length = parse_integer<size_t>(take_digits(rest));
      if (!length || rest.empty() || *length >= rest.size() - 1 || rest[*length] != '_') return;
      scopes.push_back(rest.substr(0, *length));
      rest.remove_prefix(*length + 1);
    }
  }

  // What follows the scopes, counter included.
  std::string_view tail() const {
    return scopes.empty() ? text : text.substr(scopes.back().end() + 1 - text.begin());
  }

  std::string_view last() const {
    std::string_view rest = tail();
    take_digits(rest);
    return rest;
  }

  std::string qualify(size_t first_scope, std::string_view name) const {
    const auto shown = std::span(scopes).subspan(first_scope);
    return fmt::format("{}{}{}", fmt::join(shown, "."), shown.empty() ? "" : ".", name);
  }

  std::string_view text;
  std::vector<std::string_view> scopes;
};

bool is_cython_symbol(std::string_view symbol) {
  const std::string_view name = c_name_of(symbol);
  return name.starts_with("__pyx_") || name.starts_with("__Pyx_");
}

CythonLayer cython_layer(std::string_view symbol) {
  const std::string name = decoded_c_name(symbol);
  if (name.starts_with(wrapper_prefix)) return CythonLayer::Wrapper;
  return name.starts_with("__pyx_pf_") ? CythonLayer::Def : CythonLayer::Cdef;
}

CythonNames::CythonNames(std::string path, std::string_view content) : path_(std::move(path)) {
  std::string_view file = file_name_of(path_);
  stem_ = take_until(file, '.');
  const auto add_traceback_name = [&](std::string_view whole, std::string_view tail) {
    traceback_names_.emplace(tail);
    // The package may be named like the module.
    traceback_names_.emplace(whole.substr(whole.rfind(stem_ + '.')));
  };
  const auto add_wrapper = [&](std::string_view symbol, std::string_view /*tail*/) {
    std::string_view name = without_specialisation(c_name_of(symbol));
    if (consume_prefix(name, wrapper_prefix)) wrappers_.emplace(name);
  };
  // Use all of the names or none, because a name's absence is taken as evidence.
  if (!for_each_string_with(content, stem_ + '.', add_traceback_name)) traceback_names_.clear();
  if (!for_each_string_with(content, wrapper_prefix, add_wrapper)) wrappers_.clear();
}

std::optional<CythonFunction> CythonNames::decode(std::string_view symbol) const {
  if (symbol.size() > longest_cython_name || !is_cython_symbol(symbol)) return std::nullopt;
  const std::string name = decoded_c_name(symbol);
  if (contains(name, "__pyx_lambda_funcdef_")) return CythonFunction{{}, "<lambda>", stem_};
  if (name.starts_with("__pyx_pymod_exec_")) return CythonFunction{{}, "<module>", stem_};
  if (auto function = decode_memoryview(name)) return function;

  std::string_view rest = name;
  consume_prefix(rest, "__pyx_");
  const std::string_view kind = take_until(rest, '_');
  const bool is_function = kind == "f" || kind == "pf" || kind == "pw" || kind == "gb";
  if (is_function && !ScopedName(rest).scopes.empty() && !rest.starts_with("15View_dot_")) {
    return decode_scoped(kind, rest);
  }
  return CythonFunction{CythonFunction::Origin::Support, name, stem_};
}

CythonFunction CythonNames::decode_scoped(std::string_view kind, std::string_view text) const {
  ScopedName scoped(text);
  const size_t module_scopes = module_scope_count(scoped);
  if (kind == "pf" || kind == "pw") resolve_counter(scoped, module_scopes, kind == "pw");

  std::string name(without_specialisation(scoped.last()));
  // The def of a fused cpdef function is named after its cdef.
  if (auto cdef = name.starts_with("__pyx_f_") ? decode(name) : std::nullopt) return *cdef;
  if (kind == "gb") name = generator_name(scoped);
  if (is_numbered(name, "genexpr")) name = "<genexpr>";
  return {.name = is_numbered(name, "lambda") ? "<lambda>" : scoped.qualify(module_scopes, name),
          .module = fmt::to_string(fmt::join(std::span(scoped.scopes).first(module_scopes), "."))};
}

// The scopes that spell the end of the file's path, or else those up to its name. An inline
// function from another module's .pxd has neither.
size_t CythonNames::module_scope_count(const ScopedName& name) const {
  const auto& scopes = name.scopes;
  for (size_t count = scopes.size(); count > 0; --count) {
    const auto tail = fmt::format("/{}.", fmt::join(std::span(scopes).first(count), "/"));
    if (scopes[count - 1] == stem_ && contains(path_, tail)) return count;
  }
  if (const auto own = std::ranges::find(scopes, stem_); own != scopes.end()) {
    return own - scopes.begin() + 1;
  }
  return std::find_if(scopes.begin() + 1, scopes.end(), is_named_like_class) - scopes.begin();
}

// Undoes the reading of a counter and the start of a name as one more scope. Each def has a counter
// except the first of its scope, and even that one's wrapper has.
void CythonNames::resolve_counter(ScopedName& name, size_t module_scopes,
                                  bool needs_counter) const {
  for (ScopedName reading = name;; reading.scopes.pop_back()) {
    const std::string qualified = reading.qualify(module_scopes, reading.last());
    if (traceback_names_.contains(fmt::format("{}.{}", stem_, qualified))) {
      name = reading;
      return;
    }
    if (reading.scopes.size() == module_scopes) break;
  }
  const auto is_likely = [&] {
    const std::string_view last = name.last();
    if (needs_counter && last == name.tail()) return false;
    return is_named_like_class(name.scopes.back()) || last.starts_with("__") ||
           is_numbered(last, "genexpr") || is_numbered(last, "lambda");
  };
  while (name.scopes.size() > module_scopes && !is_likely()) name.scopes.pop_back();
}

// A generator's body is named "generator", with the counter after that of its wrapper.
std::string CythonNames::generator_name(const ScopedName& body) const {
  if (wrappers_.empty()) return "<generator>";
  std::string_view tail = body.tail();
  const std::string_view scopes = body.text.substr(0, body.text.size() - tail.size());
  const auto counter = parse_integer<uint32_t>(take_digits(tail)).value_or(0);
  const std::string prefix = fmt::format("{}{}", scopes, counter - 1);

  for (auto it = wrappers_.lower_bound(prefix); it != wrappers_.end() && it->starts_with(prefix);
       ++it) {
    ScopedName wrapper(*it);
    if (wrapper.scopes.size() < body.scopes.size()) continue;
    resolve_counter(wrapper, module_scope_count(wrapper), true);
    const std::string_view name = wrapper.last();
    if (wrapper.scopes == body.scopes && prefix.size() + name.size() == it->size()) {
      return std::string(name);
    }
  }
  return "<genexpr>";  // Those have no wrapper.
}

}  // namespace hotline
