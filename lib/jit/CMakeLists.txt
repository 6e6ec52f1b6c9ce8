hotline_library(jit USES process)
