#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

namespace re2 {
class RE2;
}

namespace hotline {

// A user's regular expression, in RE2's syntax. No pattern can make a search slow.
class Pattern {
 public:
  static Result<Pattern> compile(const std::string& expression);

  bool found_in(std::string_view text) const;
  const std::string& expression() const;

 private:
  explicit Pattern(std::shared_ptr<const re2::RE2> regex) : regex_(std::move(regex)) {}

  std::shared_ptr<const re2::RE2> regex_;
};

}  // namespace hotline
