#include "profile/loading/wall_time.h"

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

absl::CivilDay local_day(WallTime time) {
  const std::time_t since_epoch = time.time_since_epoch().count();
  std::tm fields{};
  ::localtime_r(&since_epoch, &fields);
  return absl::CivilDay(absl::CivilSecond() + since_epoch + fields.tm_gmtoff);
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
std::optional<WallTime> on_day(absl::CivilDay day, std::string_view clock) {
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
  const absl::CivilSecond time(day.year(), day.month(), day.day(), number_or_zero(hour),
                               number_or_zero(minute), number_or_zero(second));
  if (zone.empty()) return from_local(time);
  const std::chrono::minutes offset(number_or_zero(zone_hours) * 60 + number_or_zero(zone_minutes));
  return from_utc(time) - (sign == "-" ? -offset : offset);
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
  return on_day(date, clock);
}

std::optional<WallTime> parse_recent(std::string_view text, WallTime now) {
  const absl::CivilDay today = local_day(now);
  const absl::CivilDay yesterday = today - 1;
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
  const absl::Time moment = absl::FromUnixSeconds(time.time_since_epoch().count());
  return absl::FormatTime("%Y-%m-%d %H:%M:%S UTC", moment, absl::UTCTimeZone());
}

}  // namespace hotline
