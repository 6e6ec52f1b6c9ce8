hotline_library(profile USES base LINKS absl::time PkgConfig::re2 ZLIB::ZLIB)
