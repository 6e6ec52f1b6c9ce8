#include "profile/loading/wall_time.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include <absl/time/civil_time.h>
#include <absl/time/time.h>
#include <re2/re2.h>

#include "base/text.h"

namespace hotline {
namespace {

using std::chrono::seconds;

int number_or_zero(const std::string& digits) { return parse_integer<int>(digits).value_or(0); }

WallTime from_utc(absl::CivilSecond time) { return WallTime(seconds(time - absl::CivilSecond())); }

// The local zone is left to the C library, as Abseil takes a rule such as TZ=CET-1 for UTC.
WallTime from_local(absl::CivilSecond time) {
  std::tm fields = absl::ToTM(absl::FromCivil(time, absl::UTCTimeZone()), absl::UTCTimeZone());
  fields.tm_isdst = -1;
  return WallTime(seconds(std::mktime(&fields)));
}

seconds local_offset_at(WallTime time) {
  const std::time_t since_epoch = time.time_since_epoch().count();
  std::tm fields{};
  ::localtime_r(&since_epoch, &fields);
  return seconds(fields.tm_gmtoff);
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

struct TimeOfDay {
  seconds since_midnight;
  std::optional<seconds> zone;  // Its offset from UTC. Nothing for local time.

  WallTime on(absl::CivilDay day) const {
    const absl::CivilSecond time = absl::CivilSecond(day) + since_midnight.count();
    return zone ? from_utc(time) - *zone : from_local(time);
  }

  // The date in this time's zone.
  absl::CivilDay day_at(WallTime time) const {
    const seconds offset = zone ? *zone : local_offset_at(time);
    return absl::CivilDay(absl::CivilSecond() + (time + offset).time_since_epoch().count());
  }
};

// "", "05:30", "05:30:00" or "053000", and then a zone or none.
std::optional<TimeOfDay> parse_time_of_day(std::string_view clock) {
  static const RE2 format(R"((?:(\d\d?):?(\d\d)(?::?(\d\d)(?:\.\d+)?)?)?)"
                          R"( ?(Z|UTC|([-+])(\d\d):?(\d\d)?)?)");
  std::array<std::string, 7> parts;
  auto& [hour, minute, second, zone, sign, zone_hours, zone_minutes] = parts;
  if (!RE2::FullMatch(clock, format, &hour, &minute, &second, &zone, &sign, &zone_hours,
                      &zone_minutes)) {
    return std::nullopt;
  }
  if (number_or_zero(hour) > 23 || number_or_zero(minute) > 59 || number_or_zero(second) > 60) {
    return std::nullopt;
  }
  TimeOfDay time{
      seconds(number_or_zero(hour) * 3600 + number_or_zero(minute) * 60 + number_or_zero(second))};
  const seconds offset(number_or_zero(zone_hours) * 3600 + number_or_zero(zone_minutes) * 60);
  if (!zone.empty()) time.zone = sign == "-" ? -offset : offset;
  return time;
}

std::optional<WallTime> parse_date(std::string_view text) {
  static const RE2 format(R"((\d{4})-?(\d\d)-?(\d\d)(?:[T ](.*))?)");
  int year = 0;
  int month = 0;
  int day = 0;
  std::string clock;
  if (!RE2::FullMatch(text, format, &year, &month, &day, &clock)) return std::nullopt;
  const absl::CivilDay date(year, month, day);  // Turns 30 February into a day of March.
  if (date.month() != month || date.day() != day) return std::nullopt;
  const std::optional<TimeOfDay> time = parse_time_of_day(clock);
  return time ? std::optional(time->on(date)) : std::nullopt;
}

std::optional<WallTime> parse_recent(std::string_view text, WallTime now) {
  const bool is_yesterday = consume_prefix(text, "yesterday");
  const bool names_day = is_yesterday || consume_prefix(text, "today");
  text = trim(text);
  if (!names_day && !contains(text, ":")) return std::nullopt;
  const std::optional<TimeOfDay> clock = parse_time_of_day(text);
  if (!clock) return std::nullopt;
  const absl::CivilDay today = clock->day_at(now);
  // In the morning, "22:00" means last night.
  return clock->on(is_yesterday || (!names_day && clock->on(today) > now) ? today - 1 : today);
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

Result<CutPoint> parse_cut_point(std::string_view text, WallTime now) {
  constexpr double most_seconds = 1e9;
  if (const std::optional<double> number = parse_decimal(trim(text))) {
    return CutPoint(duration_of_seconds(std::clamp(*number, -most_seconds, most_seconds)));
  }
  const auto time = parse_time(text, now);
  if (time) return CutPoint(*time);
  return time.error().with_fix(
      "Write seconds from the start such as 2.5, or from the end such as -10, or a time such as "
      "03:00, '2026-12-25 05:30' or 2h for two hours ago.");
}

std::optional<WallTime> time_in_name(std::string_view file_name) {
  const size_t zone = file_name.find('Z');
  if (zone == std::string_view::npos) return std::nullopt;
  return parse_date(file_name.substr(0, zone + 1));
}

std::string utc_text(WallTime time) {
  const absl::Time moment = absl::FromUnixSeconds(time.time_since_epoch().count());
  return absl::FormatTime("%Y-%m-%d %H:%M:%S UTC", moment, absl::UTCTimeZone());
}

std::string local_text(WallClock::time_point time, const char* format) {
  const WallTime second = std::chrono::floor<seconds>(time);
  const WallTime shifted = second + local_offset_at(second);
  return absl::FormatTime(format, absl::FromUnixSeconds(shifted.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

}  // namespace hotline
