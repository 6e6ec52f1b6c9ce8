#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"
#include "profile/profile.h"
#include "report/text_style.h"

namespace hotline {

struct AnnotationOptions {
  double min_share = 0;           // A lighter line appears only as the context of another.
  uint32_t context = 2;           // Lines before and after.
  bool shows_activities = false;  // Only right if no filter has removed frames.
};

// Source files with own and total shares in the margin, the user's first. Of a library's file only
// the lines with own time appear. Fails if no frame has a line.
Result<std::string> annotation_text(const Profile& profile, const AnnotationOptions& options,
                                    const TextStyle& style);

}  // namespace hotline
