// symbolize FILE: for each hexadecimal address on stdin, prints its inline chain, innermost first
// and in llvm-symbolizer's layout.

#include <iostream>

#include "base/file.h"
#include "code/elf_image.h"

int main(int argc, char** argv) {
  using namespace hotline;
  const std::string path = argv[argc - 1];
  const auto open = [](const std::string& name) { return open_at(AT_FDCWD, name); };
  auto file = open(path);
  const auto image = file ? ElfImage::open(*file, path, open) : file.error();
  if (!image) {
    std::cerr << image.error().cause << '\n';
    return 1;
  }
  for (uint64_t address = 0; std::cin >> std::hex >> address;) {
    const auto function = (*image)->function_at(ImageAddress(address));
    const auto locations = (*image)->locations_at(ImageAddress(address));
    for (size_t level = locations.size(); level-- > 0;) {
      const SourceLocation& at = locations[level];
      const std::string_view linkage_name =
          level == 0 && function ? function->symbol : at.linkage_name;
      fmt::print("{}\n{}:{}\n", linkage_name.empty() ? at.name : linkage_name, at.file, at.line);
    }
    if (locations.empty()) fmt::print("{}\n??:0\n", function ? function->symbol : "??");
    fmt::print("\n");
  }
}
