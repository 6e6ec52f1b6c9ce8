hotline_library(profile USES base)
