hotline_library(sampling USES access LINKS absl::time Threads::Threads)
