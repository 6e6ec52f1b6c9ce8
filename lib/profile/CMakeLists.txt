hotline_library(profile USES base LINKS absl::time PkgConfig::re2 Threads::Threads ZLIB::ZLIB)
