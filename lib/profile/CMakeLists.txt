hotline_library(profile USES base LINKS PkgConfig::re2 ZLIB::ZLIB)
