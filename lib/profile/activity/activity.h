#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace hotline {

// What a sample's time was spent on. It is judged from the frames when a profile is read, so old
// recordings and other tools' files have it too.
enum class Activity : uint8_t {
  Python,
  Native,
  Compile,
  Import,
  Gc,
  Dispatch,
  Gil,
  Mpi,
  Spin,
  Kernel,
  Sleep,
};

inline constexpr auto activity_names =
    std::to_array<std::string_view>({"python", "native", "compile", "import", "gc", "dispatch",
                                     "gil", "mpi", "spin", "kernel", "sleep"});

inline std::string_view name_of(Activity activity) {
  return activity_names[static_cast<size_t>(activity)];
}
std::optional<Activity> activity_named(std::string_view name);

// How much of each activity there is.
class ActivityMix {
 public:
  double& operator[](Activity activity) { return amounts_[static_cast<size_t>(activity)]; }
  double operator[](Activity activity) const { return amounts_[static_cast<size_t>(activity)]; }
  ActivityMix& operator+=(const ActivityMix& other);

  double total() const;
  // Those of which there is any, the heaviest first.
  std::vector<Activity> ranked() const;

 private:
  std::array<double, activity_names.size()> amounts_{};
};

// The activity of each stack of a profile. Filters must not have removed frames from it.
class Activities {
 public:
  explicit Activities(const Profile& profile);

  Activity operator[](StackId stack) const { return activities_[static_cast<size_t>(stack)]; }

 private:
  std::vector<Activity> activities_;
};

}  // namespace hotline
