hotline_library(unwind USES process LINKS Zydis::Zydis)
