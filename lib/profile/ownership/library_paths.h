#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

// Where installed code lives, by convention. Nothing here looks at the disk.
namespace hotline {

// The short name of a file in a language's standard library or packages, which starts with
// "site-packages/", "stdlib/" or "julia/". Nothing for any other file.
std::optional<std::string> library_name_of(std::string_view path,
                                           std::span<const std::string> julia_depots = {});

// Whether a name in a frame's text has the form that library_name_of() gives.
bool is_library_name(std::string_view shown_file);

// Whether only a package manager, a vendor or the system puts files at this path.
bool is_package_path(std::string_view path);

// Whether the path is in a tree such as /apps, where a site installs its software. Containers and
// some users keep a project there too.
bool is_site_path(std::string_view path);

// Whether a path below an installation's prefix starts with one of the folders that it fills.
bool is_in_prefix_folder(std::string_view path_below_prefix);

// Whether this is the file name of a language's interpreter or its runtime library.
bool is_interpreter(std::string_view file_name);

// Whether a binary's file name or a Python module, without its path, is a library's.
bool is_library_module(std::string_view module);

}  // namespace hotline
