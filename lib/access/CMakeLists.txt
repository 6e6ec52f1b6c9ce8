hotline_library(access USES base LINKS PkgConfig::libbpf)

# The privileged side must hold the program itself: it cannot load what a worker hands it.
hotline_embed_bpf(${PROJECT_SOURCE_DIR}/lib/sampling/bpf/program/sampler.bpf.c bpf_loader.cpp)
