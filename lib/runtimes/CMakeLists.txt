hotline_library(runtimes USES process)
