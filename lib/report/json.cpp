#include "report/json.h"

#include <cmath>

#include "base/text.h"
#include "profile/formats/limits.h"

namespace hotline {
namespace {

Json json_count(double count, bool with_fractions) {
  constexpr double resolution = 1e9;  // Hides the last bits that adding fractions disturbs.
  count = with_fractions ? std::round(count * resolution) / resolution : std::round(count);
  if (count != std::floor(count) || count > static_cast<double>(profile_limits::count)) {
    return count;
  }
  return static_cast<uint64_t>(count);
}

}  // namespace

double rounded(double number) { return std::round(number * 1e6) / 1e6; }

Json frame_json(const Frame& frame) {
  return {{"name", printable(frame.name)},
          {"file", printable(frame.shows_line() ? frame.file : frame.module)},
          {"line", frame.shows_line() ? frame.line : 0}};
}

Json shares_json(const ActivityMix& activities) {
  Json shares = Json::object();
  for (const Activity activity : activities.ranked()) {
    shares[std::string(name_of(activity))] = rounded(activities[activity] / activities.total());
  }
  return shares;
}

std::string to_json(const Profile& profile, std::span<const Row> rows) {
  const bool with_fractions = profile.has_fractions();
  const bool with_meanwhile = has_meanwhile(rows);
  Json list = Json::array();
  for (const Row& row : rows) {
    list.push_back(frame_json(row.frame));
    list.back()["own"] = json_count(profile.count_of(row.own), with_fractions);
    list.back()["total"] = json_count(profile.count_of(row.total), with_fractions);
    if (with_meanwhile) {
      list.back()["meanwhile"] = json_count(profile.count_of(row.meanwhile), with_fractions);
    }
  }
  const Json document = {{"samples", json_count(profile.whole().samples, with_fractions)},
                         {"rows", std::move(list)}};
  return document.dump() + '\n';
}

}  // namespace hotline
