#pragma once

#include <cmath>

namespace hotline {

// A table tests hundreds of rows at once, so the usual two standard errors would flag a dozen by
// chance. Three flag one row in 370.
inline constexpr double standard_errors_of_noise = 3;

// How much time one sample stands for, in each of two runs.
struct SampleLengths {
  double before = 0;
  double after = 0;

  // Whether two times may well be of the same work. Beside the chance of sampling, that allows 5%
  // for a machine's changing speed. The flame graph's page has this test too, in view.js.
  bool is_noise(double time_before, double time_after) const {
    const double standard_error = std::sqrt(time_before * before + time_after * after);
    return std::abs(time_after - time_before) <=
           standard_errors_of_noise * standard_error + 0.05 * (time_before + time_after) / 2;
  }
};

}  // namespace hotline
