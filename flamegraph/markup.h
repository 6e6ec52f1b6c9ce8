#pragma once

#include <string>
#include <string_view>

namespace hotline {

// These escape untrusted bytes: for use between tags, for an attribute in double quotes, and as a
// JSON string (quotes included) that is safe between tags.
std::string xml_text(std::string_view text);
std::string xml_attribute(std::string_view text);
std::string json_string(std::string_view text);

// Our own script or style sheet, with its line breaks.
std::string xml_character_data(std::string_view text);

// "1,234" or "1,234.5": at most two decimals, and none that are not needed.
std::string decimal_with_commas(double count);

}  // namespace hotline
