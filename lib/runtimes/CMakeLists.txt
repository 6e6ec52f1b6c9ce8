hotline_library(runtimes USES jit)
