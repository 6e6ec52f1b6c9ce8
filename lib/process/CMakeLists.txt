hotline_library(process USES access code)
