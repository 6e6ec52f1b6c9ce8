#include "profile/loading/wall_time.h"

#include <array>
#include <cmath>
#include <ctime>

#include <re2/re2.h>

#include "base/text.h"

namespace hotline {
namespace {

using std::chrono::seconds;

int number_or_zero(const std::string& digits) { return parse_integer<int>(digits).value_or(0); }

WallTime from_local(std::tm fields) {
  fields.tm_isdst = -1;
  return WallTime(seconds(std::mktime(&fields)));
}

std::optional<seconds> parse_age(std::string_view text) {
  static const RE2 part(
      R"(\s*(\d{1,6}(?:\.\d+)?)\s*)"
      R"((s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?))");
  constexpr std::string_view units = "smhdw";
  constexpr std::array<double, units.size()> unit_seconds = {1, 60, 3600, 86'400, 604'800};
  consume_suffix(text, " ago");
  re2::StringPiece rest(text);
  double total = 0;
  double amount = 0;
  for (std::string unit; RE2::Consume(&rest, part, &amount, &unit);) {
    total += amount * unit_seconds[units.find(unit.front())];
  }
  if (text.empty() || !rest.empty()) return std::nullopt;
  return seconds(std::llround(total));
}

// "", "05:30", "05:30:00" or "053000", and then a zone or none, on the given day.
std::optional<WallTime> on_day(std::tm day, std::string_view clock) {
  static const RE2 format(R"((?:(\d\d?):?(\d\d)(?::?(\d\d)(?:\.\d+)?)?)?)"
                          R"( ?(Z|UTC|([-+])(\d\d):?(\d\d)?)?)");
  std::array<std::string, 7> parts;
  auto& [hour, minute, second, zone, sign, zone_hours, zone_minutes] = parts;
  if (!RE2::FullMatch(clock, format, &hour, &minute, &second, &zone, &sign, &zone_hours,
                      &zone_minutes)) {
    return std::nullopt;
  }
  day.tm_hour = number_or_zero(hour);
  day.tm_min = number_or_zero(minute);
  day.tm_sec = number_or_zero(second);
  if (day.tm_hour > 23 || day.tm_min > 59 || day.tm_sec > 60) return std::nullopt;
  if (zone.empty()) return from_local(day);
  const std::chrono::minutes offset(number_or_zero(zone_hours) * 60 + number_or_zero(zone_minutes));
  return WallTime(seconds(::timegm(&day))) - (sign == "-" ? -offset : offset);
}

std::optional<WallTime> parse_date(std::string_view text) {
  static const RE2 format(R"((\d{4})-?(\d\d)-?(\d\d)(?:[T ](.*))?)");
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  std::string clock;
  if (!RE2::FullMatch(text, format, &year, &month, &day, &clock)) return std::nullopt;
  if (!(std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day)).ok()) {
    return std::nullopt;
  }
  return on_day({.tm_mday = static_cast<int>(day),
                 .tm_mon = static_cast<int>(month) - 1,
                 .tm_year = year - 1900},
                clock);
}

std::optional<WallTime> parse_recent(std::string_view text, WallTime now) {
  const std::time_t now_seconds = now.time_since_epoch().count();
  std::tm today{};
  ::localtime_r(&now_seconds, &today);
  std::tm yesterday = today;
  --yesterday.tm_mday;
  if (consume_prefix(text, "today")) return on_day(today, trim(text));
  if (consume_prefix(text, "yesterday")) return on_day(yesterday, trim(text));
  if (!contains(text, ":")) return std::nullopt;
  // In the morning, "22:00" means last night.
  const std::optional<WallTime> time = on_day(today, text);
  return time && *time > now ? on_day(yesterday, text) : time;
}

}  // namespace

Result<WallTime> parse_time(std::string_view text, WallTime now) {
  text = trim(text);
  if (text == "now") return now;
  if (const auto age = parse_age(text)) return now - *age;
  if (const auto date = parse_date(text)) return *date;
  if (const auto recent = parse_recent(text, now)) return *recent;
  return failure("'{}' is not a time", text)
      .with_fix(
          "Write an age such as 90s, 30m, 2h or 7d, or a time such as yesterday, 22:00, "
          "2026-12-25 or '2026-12-25 05:30'. End it in Z for UTC.");
}

std::optional<WallTime> time_in_name(std::string_view file_name) {
  const size_t zone = file_name.find('Z');
  if (zone == std::string_view::npos) return std::nullopt;
  return parse_date(file_name.substr(0, zone + 1));
}

std::string utc_text(WallTime time) {
  const std::time_t since_epoch = time.time_since_epoch().count();
  std::tm fields{};
  ::gmtime_r(&since_epoch, &fields);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T UTC", &fields)};
}

}  // namespace hotline
