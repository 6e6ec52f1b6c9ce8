#include "runtimes/cython/source_lines.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/text.h"

namespace hotline {
namespace {

// lxml's etree.c, among the largest that Cython writes, has some 13 MB.
constexpr size_t cython_file_limit = size_t{64} << 20;

bool is_cython_source(std::string_view path) {
  constexpr std::array extensions{".pyx", ".pxd", ".pxi", ".py"};
  return std::ranges::any_of(extensions, [&](auto each) { return path.ends_with(each); });
}

bool is_c_source(std::string_view path) {
  constexpr std::array extensions{".c", ".cpp", ".cxx", ".cc"};
  return std::ranges::any_of(extensions, [&](auto each) { return path.ends_with(each); });
}

// Where a file may be that was named relative to an unknown folder, or has moved with the module.
std::vector<std::string> places_of(const std::filesystem::path& name, const std::string& c_file,
                                   const std::string& binary) {
  std::vector<std::string> places;
  for (const std::filesystem::path neighbour : {c_file, binary}) {
    for (auto path = neighbour; path.has_relative_path(); path = path.parent_path()) {
      places.push_back((path.parent_path() / name).lexically_normal());
      if (name.is_absolute()) break;
    }
    places.push_back(neighbour.parent_path() / name.filename());
  }
  return places;
}

bool was_compiled_from(const GeneratedC& file, CodeImage& image) {
  const auto init = image.find_symbol(file.init_symbol());
  if (!init) return false;
  const auto locations = image.locations_at(init->range.start);
  return !locations.empty() && locations.front().function_line == file.init_line();
}

Result<GeneratedC> read_generated_c(const CodeSite& site, const std::string& path) {
  const TargetFiles& files = *site.process.files;
  const std::string beside_module =
      std::filesystem::path(site.region.path).replace_filename(file_name_of(path));
  const auto text = files.read(files.exists(path) ? path : beside_module, cython_file_limit);
  if (!text && text.error().system_code == EFBIG) {
    return failure("{} is larger than the limit of {} MiB", path, cython_file_limit >> 20)
        .with_fix("Build it with `cython --line-directives`, which needs no C file.");
  }
  if (!text) {
    return failure("cannot read {}, which Cython generated", path)
        .caused_by(text.error().system_code)
        .with_fix(
            "Keep that file where it was built, or beside the module; or build with "
            "`cython --line-directives`.");
  }
  auto file = GeneratedC::parse(*text);
  if (!file || !was_compiled_from(*file, *site.region.image)) {
    return failure("{} has changed since the module was compiled", path)
        .with_fix("Build the module again, and restart the program.");
  }
  return std::move(*file);
}

}  // namespace

Result<CythonLine> CythonLines::find(const CodeSite& site, const SourceLocation& location) {
  if (location.file.empty()) {
    return failure("it has no debug info")
        .with_fix(
            "Build it with CPPFLAGS=-g, which leaves its speed alone. "
            "(CFLAGS=-g can turn optimisation off.)");
  }
  if (!is_c_source(location.file)) {  // Built with --line-directives.
    return in_source(site, {location.file, location.line, location.function_line}, location.file);
  }
  const auto& file = generated_c(site, location.file);
  if (!file) return file.error();
  const auto origin = file->origin_of(location.line, location.function_line);
  // The compiler gives line 0 to code that it merged, and start-up code has no source.
  if (!origin) return CythonLine{};
  return in_source(site, *origin, location.file);
}

std::optional<CythonLine> CythonLines::find_if_cython(const CodeSite& site,
                                                      const SourceLocation& location) {
  if (is_c_source(location.file)) {
    const auto& file = generated_c(site, location.file);
    if (!file || !file->starts_source_function(location.function_line)) return std::nullopt;
  } else if (!is_cython_source(location.file)) {
    return std::nullopt;
  }
  return find(site, location).value_or(CythonLine{});
}

const Result<GeneratedC>& CythonLines::generated_c(const CodeSite& site, const std::string& path) {
  return generated_.get({site.region.image->id(), path},
                        [&] { return read_generated_c(site, path); });
}

CythonLine CythonLines::in_source(const CodeSite& site, const GeneratedC::Origin& origin,
                                  const std::string& c_file) {
  if (!is_cython_source(origin.file)) {
    return {std::string(file_name_of(origin.file)), origin.line, origin.function_line, true};
  }
  const std::string name(origin.file);
  const Source& source = sources_.get({site.region.image->id(), name}, [&] {
    for (const std::string& path : places_of(name, c_file, site.region.path)) {
      const auto text = site.process.files->read(path, cython_file_limit);
      if (text) return Source{path, static_cast<uint32_t>(std::ranges::count(*text, '\n') + 1)};
    }
    return Source{name};
  });
  // After a #line directive the compiler counts on through C that spans several lines.
  const bool is_past_end = source.line_count != 0 && origin.line > source.line_count;
  return {.file = source.path,
          .line = is_past_end ? 0 : origin.line,
          .function_line = origin.function_line,
          .is_cythons_own = source.line_count == 0 && name.ends_with(".pxd")};
}

}  // namespace hotline
