hotline_library(control USES base)
