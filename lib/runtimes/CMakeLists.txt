hotline_library(runtimes USES jit sampling unwind LINKS ZLIB::ZLIB)
