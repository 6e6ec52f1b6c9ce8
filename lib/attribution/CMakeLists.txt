hotline_library(attribution USES profile runtimes)
