hotline_library(process USES code)
