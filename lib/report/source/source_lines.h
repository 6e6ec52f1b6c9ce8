#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "profile/profile.h"
#include "report/text_style.h"

namespace hotline {

SourceText numbered_lines(std::string_view content);

// The text of source lines: as recorded if the profile has the file, else from the disk.
class SourceLines {
 public:
  explicit SourceLines(const Profile& profile) : profile_(profile) {}

  // Printable, with tabs expanded, and cut if it is very long.
  std::optional<std::string> line(const std::string& file, uint32_t number);
  // The frame's text, and after one of the user's frames the code on its line.
  std::string quote(const Frame& frame, const TextStyle& style);

  bool is_recorded(const std::string& file) const { return profile_.sources.contains(file); }

 private:
  const SourceText& text_of_file(const std::string& file);

  const Profile& profile_;
  std::string disk_file_;  // Only the last one is kept.
  SourceText disk_text_;
};

}  // namespace hotline
