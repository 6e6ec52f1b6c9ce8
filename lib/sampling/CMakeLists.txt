hotline_library(sampling USES access LINKS Threads::Threads)
