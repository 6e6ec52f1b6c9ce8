#include "base/result.h"

#include <system_error>

namespace hotline {

Error Error::with_fix(std::string new_fix) const {
  Error error = *this;
  error.fix = std::move(new_fix);
  return error;
}

Error Error::within(std::string_view context) const {
  Error error = *this;
  error.cause = fmt::format("{}: {}", context, cause);
  return error;
}

Error Error::caused_by(int code) const {
  Error error = *this;
  error.cause = fmt::format("{}: {}", cause, std::generic_category().message(code));
  error.system_code = code;
  return error;
}

}  // namespace hotline
