hotline_library(code USES base LINKS
  PkgConfig::libdw PkgConfig::decompressors ZLIB::ZLIB ${instruction_decoder} ${libiberty})
