#include "script/modules/config_file.hpp"

#include <set>

#include "base/fail.hpp"

namespace moonstate::detail {
namespace {

/// The length of the comment with which `text` starts, or 0.
std::size_t comment_length(std::string_view text) {
  std::string end = "\n";
  if (text.starts_with("/*")) {
    end = "*/";
  } else if (text.starts_with("--[")) {
    const std::size_t level = std::min(text.find_first_not_of('=', 3), text.size()) - 3;
    if (text.substr(3 + level).starts_with('[')) end = "]" + std::string(level, '=') + "]";
  } else if (!text.starts_with("--") && !text.starts_with("//")) {
    return 0;
  }
  return std::min(std::min(text.find(end, 2), text.size()) + end.size(), text.size());
}

/// Moves the string with which `text` starts to `strict`, in double quotes.
void move_string(std::string_view& text, std::string& strict) {
  const char quote = text[0];
  std::size_t at = 1;
  for (strict += '"'; at < text.size() && text[at] != quote; ++at) {
    const bool is_escape = text[at] == '\\' && at + 1 < text.size();
    if (is_escape) ++at;
    if ((is_escape && text[at] != '\'') || text[at] == '"') strict += '\\';
    strict += text[at];
  }
  if (at < text.size()) strict += '"';
  text.remove_prefix(std::min(at + 1, text.size()));
}

/// Each line keeps its number.
std::string to_strict_json(std::string_view text) {
  std::string strict;
  std::size_t last_comma = std::string::npos;
  while (!text.empty()) {
    const char letter = text[0];
    if (const std::size_t length = comment_length(text); length != 0) {
      for (const char hidden : text.substr(0, length)) strict += hidden == '\n' ? '\n' : ' ';
      text.remove_prefix(length);
      continue;
    }
    if ((letter == '}' || letter == ']') && last_comma != std::string::npos) strict[last_comma] = ' ';
    if (std::string_view(" \t\r\n").find(letter) == std::string_view::npos)
      last_comma = letter == ',' ? strict.size() : std::string::npos;
    if (letter == '"' || letter == '\'') {
      move_string(text, strict);
    } else {
      strict += letter;
      text.remove_prefix(1);
    }
  }
  return strict;
}

}  // namespace

nlohmann::ordered_json parse_config(std::string_view text, bool refuses_twins) {
  using Json = nlohmann::ordered_json;
  std::set<std::pair<int, std::string>> keys;
  const auto check_key = [&](int depth, Json::parse_event_t event, const Json& key) {
    if (refuses_twins && event == Json::parse_event_t::key && !keys.emplace(depth, key).second)
      fail("the key {} stands twice", key.dump());
    return true;
  };
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return nlohmann::ordered_json::object();
  try {
    auto object = Json::parse(text, check_key, true, /*ignore_comments=*/true);
    if (!object.is_object()) fail("it must hold a JSON object");
    return object;
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    fail("{}", message.substr(message.find("] ") + 2));
  }
}

nlohmann::ordered_json parse_loose_config(std::string_view text) {
  return parse_config(to_strict_json(text));
}

}  // namespace moonstate::detail
