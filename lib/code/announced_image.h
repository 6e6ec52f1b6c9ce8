#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "code/code_image.h"

namespace hotline {

// One function that a perf map or a jitdump announced. An ImageAddress in it is the Address at
// which the function was first loaded.
class AnnouncedImage final : public CodeImage {
 public:
  // Holds from `start` up to the next line's.
  struct Line {
    ImageAddress start;
    uint32_t line = 0;
    uint32_t file = 0;  // An index into Details::files.
  };

  // What a jitdump may add to a name. Each part may be empty.
  struct Details {
    std::vector<std::byte> code;  // Without it, the unwinder reads the target's memory.
    std::vector<Line> lines;      // In any order.
    std::vector<std::string> files;
    std::vector<std::byte> eh_frame;  // Without .eh_frame_hdr.
    ImageAddress eh_frame_address;    // What its relative pointers take for its first byte.
  };

  AnnouncedImage(std::string name, ImageRange range, std::string module);
  AnnouncedImage(std::string name, ImageRange range, std::string module, Details details);

  // Function::symbol and SourceLocation::name are the name as it was announced.
  std::optional<Function> function_at(ImageAddress address) override;
  std::vector<SourceLocation> locations_at(ImageAddress address) override;
  std::optional<UnwindRule> unwind_rule_at(ImageAddress address) override;
  Bytes code_in(ImageRange range) override;

 private:
  std::string name_;
  ImageRange range_;
  std::unique_ptr<Details> details_;  // Apart, because most functions have none.
};

}  // namespace hotline
