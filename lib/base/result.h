#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>
#include <tl/expected.hpp>

namespace hotline {

// Why something failed, and what the user can do about it.
struct Error {
  std::string cause;      // Lower case, without a full stop, so that a context can go before it.
  std::string fix;        // Whole sentences; empty when there is nothing to suggest.
  int system_code = 0;    // The errno behind it, for callers that adapt instead of giving up.
  bool is_usage = false;  // The command line is at fault.

  [[nodiscard]] Error with_fix(std::string new_fix) const;
  // Turns "bad header" into "a.pb.gz: bad header".
  [[nodiscard]] Error within(std::string_view context) const;
  // Appends the system's text for `code`, and remembers the code.
  [[nodiscard]] Error caused_by(int code) const;
};

template <class... Args>
[[nodiscard]] Error failure(fmt::format_string<Args...> format, Args&&... args) {
  return {.cause = fmt::format(format, std::forward<Args>(args)...)};
}

// For a system call that has just failed: the text, then what errno says.
template <class... Args>
[[nodiscard]] Error system_failure(fmt::format_string<Args...> format, Args&&... args) {
  const int code = errno;
  return failure(format, std::forward<Args>(args)...).caused_by(code);
}

template <class... Args>
[[nodiscard]] Error usage_failure(fmt::format_string<Args...> format, Args&&... args) {
  return {.cause = fmt::format(format, std::forward<Args>(args)...), .is_usage = true};
}

// A value or an Error. Either converts to it, so `return other.error();` passes a failure on.
template <class T>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;
  Result() = default;
  Result(Error error)  // NOLINT(google-explicit-constructor)
      : tl::expected<T, Error>(tl::unexpect, std::move(error)) {}
};

// Something that makes a result poorer without failing it, and how to get the better one.
struct Advice {
  std::string problem;  // Worded like Error::cause.
  std::string fix;      // Worded like Error::fix.

  bool operator==(const Advice&) const = default;
};

}  // namespace hotline
