hotline_library(profile USES base
  LINKS absl::time nlohmann_json::nlohmann_json PkgConfig::re2 Threads::Threads ZLIB::ZLIB)
