hotline_library(recorder USES profile runtimes)
