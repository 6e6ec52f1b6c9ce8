# Links archives in place of shared libraries, so that the programs need nothing but a kernel.
#
# A static glibc must load no modules, as those of another glibc can crash it. So users and groups
# come from base/user_database.h, and nothing may call getpwuid, iconv or dlopen.

if(HOTLINE_SANITIZER)
  message(FATAL_ERROR "The sanitizers cannot be linked statically. Set HOTLINE_STATIC=OFF.")
endif()

# A static program crashes at its start if it has a search path for libraries.
set(CMAKE_SKIP_RPATH ON)

# In a property of an imported target, replaces each shared library that has an archive.
function(hotline_use_archives target property)
  get_property(libraries TARGET ${target} PROPERTY ${property})
  foreach(library IN LISTS libraries)
    unset(archive)
    if(library MATCHES "/(lib[^/]+)\\.so[.0-9]*$")
      find_library(archive ${CMAKE_MATCH_1}.a NO_CACHE)
    endif()
    if(archive)
      set(library ${archive})
    endif()
    list(APPEND replaced ${library})
  endforeach()
  set_property(TARGET ${target} PROPERTY ${property} ${replaced})
endfunction()

get_directory_property(imported IMPORTED_TARGETS)
foreach(target IN LISTS imported)
  get_property(locations TARGET ${target} PROPERTY IMPORTED_CONFIGURATIONS)
  list(TRANSFORM locations PREPEND IMPORTED_LOCATION_)
  foreach(property IMPORTED_LOCATION ${locations} INTERFACE_LINK_LIBRARIES)
    hotline_use_archives(${target} ${property})
  endforeach()
endforeach()

# Unlike a shared library, an archive does not bring what it needs, and that must follow it on the
# command line. CMake keeps such an order only between targets, so each archive becomes one.
function(hotline_archives_need target)
  get_property(archives TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
  list(REVERSE archives)
  set(needed ${ARGN})
  foreach(archive IN LISTS archives)
    string(MAKE_C_IDENTIFIER "${target}${archive}" name)
    add_library(${name} UNKNOWN IMPORTED)
    set_target_properties(${name} PROPERTIES
      IMPORTED_LOCATION ${archive} INTERFACE_LINK_LIBRARIES "${needed}")
    set(needed ${name})
  endforeach()
  set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES ${needed})
endfunction()

hotline_archives_need(PkgConfig::libbpf PkgConfig::libdw)
hotline_archives_need(PkgConfig::libdw ZLIB::ZLIB PkgConfig::decompressors bz2)
# Of Zycore, the decoder uses only headers.
if(instruction_decoder)
  set_property(TARGET ${instruction_decoder} PROPERTY INTERFACE_LINK_LIBRARIES)
endif()
