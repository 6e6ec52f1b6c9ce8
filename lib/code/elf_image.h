#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "code/code_image.h"

namespace hotline {

// Opens an absolute path as the image's process sees it. Used to find split debug info.
using FileOpener = std::function<Result<UniqueFd>(const std::string& path)>;

// An executable, a shared library, the vDSO, or a relocatable object that a JIT has loaded.
class ElfImage : public CodeImage {
 public:
  // Cheap: reads the headers only, and keeps no descriptor open.
  static Result<std::shared_ptr<ElfImage>> open(const UniqueFd& file, const std::string& path,
                                                FileOpener open_debug_file);
  // For a JIT's object, whose sections carry their load addresses, an ImageAddress equals the
  // Address in the target. `path` may be a mere name.
  static Result<std::shared_ptr<ElfImage>> from_bytes(std::vector<std::byte> bytes,
                                                      const std::string& path,
                                                      FileOpener open_debug_file = nullptr);

  // False once its file has been overwritten. It answers nothing from then on.
  virtual bool is_intact() = 0;
  // The address of the first byte of an executable mapping of `size` bytes at `offset`.
  virtual std::optional<ImageAddress> address_of_mapping(FileOffset offset, uint64_t size) = 0;
  // Where an object's executable sections lie.
  virtual std::vector<ImageRange> code_ranges() = 0;

 protected:
  using CodeImage::CodeImage;
};

}  // namespace hotline
