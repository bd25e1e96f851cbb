#include "script/manifest.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "common/fail.hpp"
#include "common/near_name.hpp"

namespace moonstate::detail {
namespace {

nlohmann::json parse_object(std::string_view text) {
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return nlohmann::json::object();
  try {
    nlohmann::json object = nlohmann::json::parse(text, nullptr, true, /*ignore_comments=*/true);
    if (!object.is_object()) fail("it must hold a JSON object");
    return object;
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    fail("{}", message.substr(message.find("] ") + 2));
  }
}

/// Blanks each comma that only space and comments part from a closing bracket.
std::string without_trailing_commas(std::string text) {
  std::size_t comma = std::string::npos;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      const std::string_view end = rest[1] == '/' ? "\n" : "*/";
      at += std::min(rest.find(end, 2), rest.size()) + end.size() - 1;
    } else if (rest.find_first_not_of(" \t\r\n") == 0) {
      if ((rest[0] == '}' || rest[0] == ']') && comma != std::string::npos) text[comma] = ' ';
      comma = rest[0] == ',' ? at : std::string::npos;
      if (rest[0] != '"') continue;
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1U : 0U;
    }
  }
  return text;
}

std::string text_of(const nlohmann::json& value, std::string_view key) {
  if (!value.is_string()) fail("\"{}\" must be a string", key);
  return value;
}

}  // namespace

void check_library(const std::string& name) {
  if (name != "io" && name != "os" && name != "debug")
    fail("unknown library '{}': there are 'io', 'os' and 'debug'", name);
}

Manifest read_manifest(std::string_view text) {
  Manifest manifest;
  const nlohmann::json object = parse_object(text);
  for (const auto& [key, value] : object.items()) {
    const double number = value.is_number() ? value.get<double>() : 0;
    if (key == "name") {
      manifest.name = text_of(value, key);
    } else if (key == "start") {
      manifest.start = text_of(value, key);
    } else if (key == "version") {
      if (!value.is_number() || number < 0 || number > 1e15 || number != std::floor(number))
        fail("\"version\" must be a whole number, 0 or more");
      manifest.version = static_cast<std::int64_t>(number);
    } else if (key == "tick_rate") {
      if (number < 0.001) fail("\"tick_rate\" must be a positive number");
      manifest.tick_rate = number;
    } else if (key == "libraries") {
      if (!value.is_array()) fail("\"libraries\" must be an array of names");
      for (const auto& name : value)
        check_library(manifest.libraries.emplace_back(text_of(name, "libraries[]")));
    } else if (key != "$schema") {
      fail("unknown key \"{}\"{}", key,
           suggestion(key, {"name", "version", "start", "tick_rate", "libraries"}));
    }
  }
  return manifest;
}

std::map<std::string, std::string> read_aliases(std::string_view text) {
  const nlohmann::json listed =
      parse_object(without_trailing_commas(std::string(text))).value("aliases", nlohmann::json::object());
  if (!listed.is_object()) fail("\"aliases\" must be an object");
  std::map<std::string, std::string> aliases;
  for (const auto& [name, path] : listed.items()) {
    std::string& folder = aliases[lower_case(name.substr(name.starts_with('@') ? 1 : 0))] =
        text_of(path, name);
    std::ranges::replace(folder, '\\', '/');
  }
  return aliases;
}

}  // namespace moonstate::detail
