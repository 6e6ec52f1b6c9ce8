#include "report/json.h"

#include <cmath>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "profile/formats/limits.h"

namespace hotline {
namespace {

using Json = nlohmann::ordered_json;

Json json_count(double count, bool with_fractions) {
  constexpr double resolution = 1e9;  // Hides the last bits that adding fractions disturbs.
  count = with_fractions ? std::round(count * resolution) / resolution : std::round(count);
  if (count != std::floor(count) || count > static_cast<double>(profile_limits::count)) {
    return count;
  }
  return static_cast<uint64_t>(count);
}

}  // namespace

std::string to_json(const Profile& profile, std::span<const Row> rows) {
  const bool with_fractions = profile.has_fractions();
  const bool with_meanwhile = has_meanwhile(rows);
  Json list = Json::array();
  for (const Row& row : rows) {
    const Frame& frame = row.frame;
    list.push_back({{"name", printable(frame.name)},
                    {"file", printable(frame.shows_line() ? frame.file : frame.module)},
                    {"line", frame.shows_line() ? frame.line : 0},
                    {"own", json_count(profile.count_of(row.own), with_fractions)},
                    {"total", json_count(profile.count_of(row.total), with_fractions)}});
    if (with_meanwhile) {
      list.back()["meanwhile"] = json_count(profile.count_of(row.meanwhile), with_fractions);
    }
  }
  const Json document = {{"samples", json_count(profile.whole().samples, with_fractions)},
                         {"rows", std::move(list)}};
  return document.dump() + '\n';
}

}  // namespace hotline
