hotline_library(recorder USES attribution loops profile runtimes)
