# Compiles a BPF program. It declares the kernel's structures itself, so no kernel's BTF is needed.

find_program(BPF_CLANG NAMES clang-14 clang REQUIRED)

# Builds SOURCE, and has the file EMBEDDER of the current folder see the object's path as
# HOTLINE_BPF_OBJECT.
function(hotline_embed_bpf source embedder)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/sampler.bpf.o)
  set(warnings -Wall -Wextra $<$<BOOL:${HOTLINE_WERROR}>:-Werror>)
  set(headers ${CMAKE_SYSROOT}/usr/include)
  list(TRANSFORM libbpf_INCLUDE_DIRS PREPEND -idirafter OUTPUT_VARIABLE libbpf_headers)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -std=gnu17 -O2 -g -ffreestanding -nostdlibinc
            ${warnings} -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -I${PROJECT_SOURCE_DIR}/lib
            -I${PROJECT_SOURCE_DIR}/lib/sampling/bpf/program/${CMAKE_SYSTEM_PROCESSOR} ${libbpf_headers}
            -idirafter${headers}/${CMAKE_LIBRARY_ARCHITECTURE} -idirafter${headers}
            -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMAND_EXPAND_LISTS VERBATIM)
  set_source_files_properties(${embedder} PROPERTIES
    OBJECT_DEPENDS ${object} COMPILE_DEFINITIONS HOTLINE_BPF_OBJECT="${object}")
endfunction()
