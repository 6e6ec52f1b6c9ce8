#include "code/announced_image.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "code/cfi/frame_table.h"

namespace hotline {

AnnouncedImage::AnnouncedImage(std::string name, ImageRange range, std::string module)
    : CodeImage(std::move(module)), name_(std::move(name)), range_(range) {}

AnnouncedImage::AnnouncedImage(std::string name, ImageRange range, std::string module,
                               Details details)
    : AnnouncedImage(std::move(name), range, std::move(module)) {
  details_ = std::make_unique<Details>(std::move(details));
  std::ranges::stable_sort(details_->lines, {}, &Line::start);
}

std::optional<Function> AnnouncedImage::function_at(ImageAddress address) {
  if (!range_.contains(address)) return std::nullopt;
  return Function{name_, range_};
}

std::vector<SourceLocation> AnnouncedImage::locations_at(ImageAddress address) {
  if (!details_ || !range_.contains(address)) return {};
  const auto after = std::ranges::upper_bound(details_->lines, address, {}, &Line::start);
  if (after == details_->lines.begin()) return {};
  const Line& line = *std::prev(after);
  if (line.file >= details_->files.size()) return {};
  return {{.name = name_, .file = details_->files[line.file], .line = line.line}};
}

std::optional<UnwindRule> AnnouncedImage::unwind_rule_at(ImageAddress address) {
  if (!details_) return std::nullopt;
  return FrameTable({details_->eh_frame, details_->eh_frame_address}).rule_at(address);
}

Bytes AnnouncedImage::code_in(ImageRange range) {
  if (!details_) return {};
  return slice(details_->code, range.start - range_.start, range.size());
}

}  // namespace hotline
