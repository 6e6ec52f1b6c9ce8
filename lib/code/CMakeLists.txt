hotline_library(code USES base LINKS PkgConfig::libdw)
