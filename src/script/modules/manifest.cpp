#include "script/modules/manifest.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/near_name.hpp"
#include "script/modules/config_file.hpp"
#include "script/modules/module_paths.hpp"

namespace moonstate::detail {
namespace {

std::string text_of(const nlohmann::ordered_json& value, std::string_view key) {
  if (!value.is_string()) fail("\"{}\" must be a string", key);
  return value.get<std::string>();
}

}  // namespace

void check_library(const std::string& name) {
  if (name != "io" && name != "os" && name != "debug")
    fail("unknown library '{}': there are 'io', 'os' and 'debug'", name);
}

Manifest read_manifest(std::string_view text, bool is_for_saver) {
  Manifest manifest{.is_for_saver = is_for_saver};
  const nlohmann::ordered_json object = parse_config(text);
  for (const auto& [key, value] : object.items()) {
    const double number = value.is_number() ? value.get<double>() : 0;
    if (key == "name") {
      manifest.name = text_of(value, key);
    } else if (key == "start") {
      manifest.start = text_of(value, key);
    } else if (key == "entry") {
      manifest.entry = path_in_game(text_of(value, key)).value_or("");
      if (!manifest.entry.ends_with(".lua")) fail("\"entry\" must be a .lua file inside the game's folder");
    } else if (key == "save_loaded_code") {
      if (!value.is_boolean()) fail("\"save_loaded_code\" must be true or false");
      manifest.saves_loaded_code = value.get<bool>();
    } else if (key == "handlers") {
      if (!value.is_object()) fail(R"("handlers" must be an object such as {{"update": "app.tick"}})");
      for (const auto& handler : value.items())
        manifest.handlers[handler.key()] = text_of(handler.value(), "handlers." + handler.key());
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
    } else if (key != "$schema" && key != "edition") {
      fail("unknown key \"{}\"{}", key,
           suggestion(key, {"name", "version", "start", "tick_rate", "libraries", "entry", "handlers",
                            "save_loaded_code"}));
    }
  }
  if (!manifest.handlers.empty() && manifest.entry.empty())
    fail(R"("handlers" is for a program with an "entry")");
  return manifest;
}

std::map<std::string, std::string> read_aliases(std::string_view text) {
  const auto listed = parse_loose_config(text).value("aliases", nlohmann::ordered_json::object());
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
