hotline_library(report USES profile LINKS nlohmann_json::nlohmann_json)
