hotline_library(cli USES base LINKS Boost::program_options)
