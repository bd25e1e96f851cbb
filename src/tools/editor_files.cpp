#include <fmt/ranges.h>

#include <algorithm>
#include <moonstate/tools.hpp>

#include "base/fail.hpp"
#include "embedded/game_meta_lua.hpp"
#include "script/bindings/host_functions.hpp"
#include "script/bindings/linking.hpp"
#include "script/modules/config_file.hpp"
#include "script/modules/module_paths.hpp"

namespace moonstate {
namespace {

using namespace detail;

constexpr std::string_view types_folder = ".moonstate/types";

std::string annotation(const Bindings& bindings, const Parameter& parameter) {
  return type_name(bindings, parameter) + (parameter.is_optional ? "?" : "");
}

/// `skipped` is 1 for a method, whose object is implied.
std::string declare(const Bindings& bindings, const std::string& prefix, const Functions& functions,
                    std::size_t skipped) {
  std::string text;
  for (const auto& [name, overloads] : functions) {
    for (const Overload& overload : name.starts_with("__") ? Overloads() : overloads) {
      std::vector<std::string> names;
      for (std::size_t i = skipped; i < overload.parameters.size(); ++i) {
        names.push_back(names.size() < overload.names.size() ? overload.names[names.size()]
                                                             : fmt::format("arg{}", names.size() + 1));
        text += fmt::format("---@param {} {}\n", names.back(), annotation(bindings, overload.parameters[i]));
      }
      for (const Parameter& result : overload.results)
        text += fmt::format("---@return {}\n", annotation(bindings, result));
      text += fmt::format("function {}{}({}) end\n\n", prefix, name, fmt::join(names, ", "));
    }
  }
  return text;
}

std::string declare_module(const Bindings& bindings, const std::string& prefix, const ModuleBinding& module) {
  std::string text = declare(bindings, prefix, module.functions, 0);
  for (const auto& [name, value] : module.constants) {
    const char* type = value.is_number_integer() ? "integer"
                       : value.is_structured()   ? "table"
                       : value.is_null()         ? "nil"
                                                 : value.type_name();
    text += fmt::format("---@type {}\n{}{} = nil\n\n", type, prefix, name);
  }
  return text;
}

std::string declare_type(const Bindings& bindings, const std::type_index& id, const TypeBinding& type) {
  constexpr std::array operators = {"__add", "__sub",  "__mul",    "__div", "__mod",
                                    "__pow", "__idiv", "__concat", "__unm", "__len"};
  std::vector<std::string_view> bases;
  for (const TypeBinding::Base& base : type.bases) {
    if (const auto bound = bindings.types().find(base.type); bound != bindings.types().end())
      bases.push_back(bound->second.name);
  }
  std::string text =
      fmt::format("---@class {}{}{}\n", type.name, bases.empty() ? "" : ": ", fmt::join(bases, ", "));
  for (const auto& [name, getters] : type.getters) {
    for (const Parameter& result : getters.front().results)
      text += fmt::format("---@field {} {}\n", name, annotation(bindings, result));
  }
  for (const auto& [name, overloads] : type.methods) {
    for (const Overload& overload : overloads) {
      if (overload.results.empty() || overload.parameters.empty() || overload.parameters[0].type != id)
        continue;
      const std::string operand =
          overload.parameters.size() > 1 ? type_name(bindings, overload.parameters[1]) : "";
      const std::string result = type_name(bindings, overload.results[0]);
      if (name == "__index") text += fmt::format("---@field [{}] {}\n", operand, result);
      if (std::ranges::find(operators, name) != operators.end())
        text += fmt::format("---@operator {}{}: {}\n", name.substr(2),
                            operand.empty() ? "" : "(" + operand + ")", result);
    }
  }
  return text + fmt::format("local {} = {{}}\n\n", type.name) +
         declare(bindings, type.name + ":", type.methods, 1);
}

/// LuaLS knows no aliases, so each module under one gets a definition that forwards to it.
void forward_aliases(const Program& program, std::map<std::string, std::string>& files) {
  for (const auto& entry : program.aliases_in("")) {
    const std::string& alias = entry.first;
    std::string root = alias_target(program, alias, "");
    if (!root.empty()) root += '/';
    constexpr std::size_t most_folders = 1000;
    std::vector<std::string> folders = {""};
    for (std::size_t next = 0; next < std::min(folders.size(), most_folders); ++next) {
      const std::string folder = root + folders[next];
      for (const std::string& leaf :
           program.list_all(folder.empty() ? folder : folder.substr(0, folder.size() - 1))) {
        const std::string path = folders[next] + leaf;
        if (leaf.starts_with('.') || leaf.find_first_of("\"\\\n") != std::string::npos) continue;
        if (leaf.ends_with('/')) folders.push_back(path);
        if (!leaf.ends_with(".lua")) continue;
        std::string name = "@" + alias + "/" + path.substr(0, path.size() - 4);
        if (name.ends_with("/init")) name.resize(name.size() - 5);
        files[fmt::format("{}/{}.lua", types_folder, name)] =
            fmt::format("---@meta {}\n\nreturn require(\"{}\")\n", name, dotted_name(program, root + path));
      }
    }
  }
}

/// A setting may be one dotted key, or nested objects, or some of each; and it may start with `Lua`. Null if
/// it is unset.
// NOLINTNEXTLINE(misc-no-recursion): the name gets shorter.
nlohmann::ordered_json* find_setting(nlohmann::ordered_json& settings, const std::string& name) {
  for (auto member = settings.begin(); settings.is_object() && member != settings.end(); ++member) {
    if (member.key() == name) return &member.value();
    if (!name.starts_with(member.key() + ".")) continue;
    if (auto* found = find_setting(member.value(), name.substr(member.key().size() + 1))) return found;
  }
  return nullptr;
}

void add_settings(nlohmann::ordered_json& settings) {
  const auto setting = [&](const std::string& name) -> nlohmann::ordered_json& {
    for (const std::string& spelling : {name, "Lua." + name}) {
      if (nlohmann::ordered_json* found = find_setting(settings, spelling)) return *found;
    }
    return settings[name];
  };
  const auto add_to = [&](const char* key, std::string_view item) {
    nlohmann::ordered_json& list = setting(key);
    if (!list.is_null() && !list.is_array()) fail("\"{}\" must be an array", key);
    if (std::ranges::find(list, nlohmann::ordered_json(item)) == list.end()) list.push_back(item);
  };
  setting("runtime.version") = "Lua 5.4";
  add_to("workspace.library", types_folder);
  // Handlers and saved data are globals, and two scripts may define one handler.
  add_to("diagnostics.disable", "lowercase-global");
  add_to("diagnostics.disable", "duplicate-set-field");
}

void add_luarc(const Program& program, std::map<std::string, std::string>& files) {
  // Editors read the second only where there is no first.
  const bool is_jsonc = program.text(".luarc.json") == nullptr && program.text(".luarc.jsonc") != nullptr;
  const std::string file = is_jsonc ? ".luarc.jsonc" : ".luarc.json";
  const std::string* text = program.text(file);
  about(file, [&] {
    const nlohmann::ordered_json present = parse_loose_config(text != nullptr ? *text : "");
    nlohmann::ordered_json settings = present;
    add_settings(settings);
    // Writing it anew would lose its comments.
    const bool is_plain = text == nullptr || nlohmann::ordered_json::accept(*text);
    if (is_plain || settings != present)
      files[is_plain ? file : suggested_editor_settings] = settings.dump(2) + "\n";
  });
}

}  // namespace

std::map<std::string, std::string> editor_files(const Source& source, const Bindings& bindings) {
  const Program program(source);
  Bindings all = bindings;
  bind_fastlist(all);
  std::map<std::string, std::string> files = {
      {fmt::format("{}/@moonstate/game.lua", types_folder), std::string(game_meta_lua)}};
  std::string& host = files[fmt::format("{}/host.lua", types_folder)] = "---@meta _\n\n";
  for (const auto& [id, type] : all.types()) host += declare_type(all, id, type);
  for (const auto& [name, module] : all.modules()) {
    if (name.empty()) {
      host += declare_module(all, "", module);
    } else {
      files[fmt::format("{}/{}.lua", types_folder, name)] =
          fmt::format("---@meta {}\n\nlocal module = {{}}\n\n{}return module\n", name,
                      declare_module(all, "module.", module));
    }
  }
  forward_aliases(program, files);
  add_luarc(program, files);
  return files;
}

}  // namespace moonstate
