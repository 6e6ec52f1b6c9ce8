#include "daemon/storage/retention.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/file.h"
#include "base/text.h"
#include "daemon/storage/names.h"
#include "daemon/storage/user_windows.h"

namespace hotline {
namespace {

// Each step goes this much further than it must, so that the tree is not walked for every window.
constexpr double spare_share = 0.1;

uint64_t share_of(const Retention& retention, double share) {
  return static_cast<uint64_t>(share * static_cast<double>(size_limit(retention)));
}

uint64_t total_bytes(const std::vector<UserWindows>& users) {
  uint64_t bytes = 0;
  for (const UserWindows& user : users) bytes += user.bytes();
  return bytes;
}

WallTime start_of_span(WallTime time, const MergedSpan& span) {
  return time - time.time_since_epoch() % span.length;
}

// The user's possible merges over this span, oldest first.
std::vector<Merge> merges_over(const MergedSpan& span, const UserWindows& user, WallTime settled) {
  std::map<std::pair<WallTime, std::string_view>, Merge> groups;
  for (const StoredWindow& window : user.newest_first() | std::views::reverse) {
    const WallTime start = start_of_span(window.time.start, span);
    if (window.time.span > span.length || start + span.length > settled) continue;
    Merge& merge = groups[{start, window.folder}];
    merge.time = {start, span.length, window.time.written};
    merge.sources.push_back(window.stem);
    merge.bytes += window.pprof_bytes + window.folded_bytes;
  }
  std::vector<Merge> merges;
  for (auto& [key, merge] : groups) {
    if (merge.sources.size() < 2) continue;
    merge.user = user.user();
    merge.folder = key.second;
    merge.stem = window_stem(key.first) + std::string(span.suffix);
    merges.push_back(std::move(merge));
  }
  return merges;
}

// Hours come before days, and a day waits until its hours are merged.
std::deque<Merge> plan_merges(std::span<const UserWindows> users, uint64_t excess,
                              const MergeLimits& limits) {
  std::deque<Merge> plan;
  uint64_t saved = 0;
  std::set<std::tuple<uid_t, std::string, WallTime>> unready_days;
  for (const MergedSpan& span : {merged_hour, merged_day}) {
    for (const UserWindows& user : users) {
      for (Merge& merge : merges_over(span, user, limits.settled)) {
        if (saved >= excess) return plan;
        const bool is_days_first =
            unready_days
                .emplace(merge.user, merge.folder, start_of_span(merge.time.start, merged_day))
                .second;
        if (span.length == merged_day.length && !is_days_first) continue;
        if (limits.failed.contains(merge.path())) continue;
        saved += merge.bytes / 2;  // Most merges save more.
        plan.push_back(std::move(merge));
      }
    }
  }
  return plan;
}

// Those who have more than an equal share of `bytes`, the largest first.
std::span<UserWindows> largest_users(std::vector<UserWindows>& users, uint64_t bytes) {
  std::ranges::sort(users, std::greater(), &UserWindows::bytes);
  return {users.begin(), std::ranges::find_if(users, [&](const UserWindows& user) {
            return user.bytes() <= bytes / users.size();
          })};
}

}  // namespace

std::string Merge::path() const { return fmt::format("{}/{}/{}", user, folder, stem); }

uint64_t size_limit(const Retention& retention) {
  return static_cast<uint64_t>(retention.megabytes * (1 << 20));
}

std::chrono::seconds age_limit(const Retention& retention) {
  return std::chrono::ceil<std::chrono::seconds>(retention.days * std::chrono::days(1));
}

DiskUsage enforce_retention(int tree, const Retention& retention,
                            std::chrono::system_clock::time_point now, const MergeLimits& limits) {
  std::vector<UserWindows> users;
  for (const std::string& name :
       list_directory_at(tree, ".").value_or(std::vector<std::string>{})) {
    const auto uid = parse_integer<uid_t>(name);
    if (!uid || std::to_string(*uid) != name) continue;
    UserWindows& user = users.emplace_back(tree, *uid);
    while (!user.empty() && now - user.oldest() > age_limit(retention)) user.delete_oldest();
    if (user.empty()) users.pop_back();
  }

  const bool is_crowded = total_bytes(users) > share_of(retention, crowded_share);
  const uint64_t roomy = share_of(retention, crowded_share - spare_share);
  const auto excess = [&] { return std::max(total_bytes(users), roomy) - roomy; };
  if (is_crowded) {
    for (UserWindows& user : largest_users(users, roomy)) user.delete_folded_twins(excess());
  }
  if (total_bytes(users) > size_limit(retention)) {
    while (total_bytes(users) > share_of(retention, 1 - spare_share)) {
      std::ranges::max_element(users, {}, &UserWindows::bytes)->delete_oldest();
    }
  }

  DiskUsage usage{.bytes = total_bytes(users)};
  if (is_crowded) usage.merges = plan_merges(largest_users(users, roomy), excess(), limits);
  for (const UserWindows& user : users) {
    if (!user.empty()) usage.oldest = std::min(user.oldest(), usage.oldest.value_or(user.oldest()));
  }
  return usage;
}

}  // namespace hotline
