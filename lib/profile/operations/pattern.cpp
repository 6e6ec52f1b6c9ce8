#include "profile/operations/pattern.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/markers.h"

namespace hotline {

Result<Pattern> Pattern::compile(const std::string& expression) {
  // People paste markers. As a regular expression, [gc] would match any frame with a g or a c.
  RE2::Options options(RE2::Quiet);
  options.set_literal(std::ranges::count(markers::all, expression) > 0);
  auto regex = std::make_shared<const RE2>(expression, options);
  if (regex->ok()) return Pattern(std::move(regex));
  return usage_failure("'{}' is not a regular expression: {}", expression, regex->error())
      .with_fix(R"(To match ( ) [ ] * + or ? itself, put \ before it, or the text in \Q...\E.)");
}

bool Pattern::found_in(std::string_view text) const { return RE2::PartialMatch(text, *regex_); }

const std::string& Pattern::expression() const { return regex_->pattern(); }

}  // namespace hotline
