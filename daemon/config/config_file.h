#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "daemon/config/config.h"

namespace hotline {

// The defaults, changed by the text of an INI file. An error begins with "NAME:LINE: ".
Result<Config> parse_config(std::string_view text, std::string_view name);

// The file and flags that the configuration is read from, at start-up and at each reload.
struct ConfigSource {
  struct Flag {
    const ConfigKey* key;
    std::string value;
  };

  std::string file;         // May be empty.
  std::vector<Flag> flags;  // They override the file's keys, and add to its selectors.

  Result<Config> load() const;
};

}  // namespace hotline
