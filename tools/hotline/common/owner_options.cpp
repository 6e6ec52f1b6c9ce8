#include "tools/hotline/common/owner_options.h"

#include <array>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "base/text.h"

namespace hotline {
namespace {

struct OwnerOption {
  const char* flag;
  const char* variable;
  const char* owner;
  bool mine;
};

constexpr std::array<OwnerOption, 2> owner_options = {{
    {"my-code", "HOTLINE_MY_CODE", "yours", true},
    {"library-code", "HOTLINE_LIBRARY_CODE", "a library's", false},
}};

}  // namespace

void declare_owner_options(CommandLine& line, OwnerOverrides& overrides,
                           std::vector<std::string>* named) {
  std::error_code folder_is_gone;
  overrides = OwnerOverrides(std::filesystem::current_path(folder_is_gone));
  for (const OwnerOption& option : owner_options) {
    const char* const list = std::getenv(option.variable);
    for (const std::string_view place : split(list != nullptr ? list : "", ':')) {
      if (!place.empty()) overrides.add(place, option.mine);
    }
    const auto add = [&overrides, &option, named](const std::string& place) -> Result<void> {
      if (place.empty()) return failure("it needs a folder, a file or a package's name");
      overrides.add(place, option.mine);
      if (named != nullptr) named->push_back(place);
      return {};
    };
    line.option(option.flag, "PLACE", add,
                fmt::format("count the code in this folder, file or package as {}; repeatable, and "
                            "adds to ${}",
                            option.owner, option.variable));
  }
}

}  // namespace hotline
