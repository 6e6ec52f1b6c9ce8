hotline_library(unwind USES process LINKS ${instruction_decoder})
