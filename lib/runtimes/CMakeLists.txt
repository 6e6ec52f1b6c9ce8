hotline_library(runtimes USES jit profile sampling unwind LINKS ZLIB::ZLIB)
