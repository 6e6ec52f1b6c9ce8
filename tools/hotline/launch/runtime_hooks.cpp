#include "tools/hotline/launch/runtime_hooks.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "base/file.h"
#include "base/text.h"

namespace hotline {

std::vector<HookVariable> runtime_hooks() {
  // Found from the program, so that the installed tree can be moved.
  const std::filesystem::path program = read_link_at(AT_FDCWD, "/proc/self/exe").value_or("");
  const std::filesystem::path data = program.parent_path().parent_path() / "share/hotline";

  std::vector<HookVariable> all;
  for (const auto& runtime : make_runtimes()) {
    std::ranges::move(runtime->hooks(data), std::back_inserter(all));
  }
  return all;
}

std::string hooked_value(const HookVariable& hook) {
  const char* existing = std::getenv(hook.name.c_str());
  if (existing == nullptr || *existing == '\0') return hook.value;
  if (!hook.separator || std::ranges::count(split(existing, *hook.separator), hook.value) > 0) {
    return existing;
  }
  return existing + (*hook.separator + hook.value);
}

}  // namespace hotline
