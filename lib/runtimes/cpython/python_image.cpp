#include "runtimes/cpython/python_image.h"

namespace hotline {
namespace {

Error unknown_python(const CodeImage& image, std::string_view version) {
  return failure("{} is {}, whose frames cannot be read; its native frames are shown instead",
                 image.module(), version)
      .with_fix(fmt::format("Python functions and lines need a release of CPython 3.{} to 3.{}.",
                            oldest_python, newest_python));
}

Result<int> minor_version_of(CodeImage& image) {
  if (const auto symbol = image.find_symbol("Py_Version")) {  // From 3.11 on.
    const auto hex = load<uint32_t>(image.code_in(symbol->range)).value_or(0);
    const auto minor = static_cast<int>(hex >> 16 & 0xFF);
    constexpr uint32_t release_candidate = 0xC;  // Structures change until then.
    const bool is_settled = (hex >> 4 & 0xF) >= release_candidate;
    if (hex >> 24 == 3 && minor <= newest_python && is_settled) return minor;
    return unknown_python(
        image, fmt::format("{}Python {}.{}", is_settled ? "" : "a preview of ", hex >> 24, minor));
  }
  // Functions that each version was the first to export.
  if (image.find_symbol("PyIter_Send")) return 10;
  if (image.find_symbol("PyFrame_GetCode")) return 9;
  return unknown_python(image, "a Python older than 3.9");
}

}  // namespace

Result<std::optional<PythonImage>> find_python_in(CodeImage& image) {
  if (!image.find_symbol("PyEval_EvalFrameEx")) return std::nullopt;
  const auto minor = minor_version_of(image);
  if (!minor) return minor.error();

  const auto runtime = image.find_symbol("_PyRuntime");
  const ImageAddress start = runtime ? runtime->range.start : ImageAddress();
  const auto layout = python_layout(*minor, image.code_in({start, start + debug_offsets_size}));
  // This build pads every object with two pointers.
  const bool traces_references = *minor < 13 && image.find_symbol("_Py_PrintReferences");
  if (!runtime || !layout || traces_references) {
    return unknown_python(image, fmt::format("an unusual build of Python 3.{}", *minor));
  }
  return PythonImage{
      .layout = *layout, .runtime = start, .collector = PythonCollector::find_in(image)};
}

bool is_python_binary(std::string_view module) {
  return module.starts_with("python") || module.starts_with("libpython") ||
         module.starts_with("platform-python");  // Red Hat's.
}

}  // namespace hotline
