hotline_library(recorder USES attribution profile runtimes)
