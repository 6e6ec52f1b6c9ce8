hotline_library(access USES base)
