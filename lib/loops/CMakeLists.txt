hotline_library(loops USES profile unwind LINKS ${instruction_decoder})
