#include "script/module_paths.hpp"

#include "common/fail.hpp"
#include "common/near_name.hpp"
#include "common/path_text.hpp"

namespace moonstate::detail {
namespace {

std::string normal_path(const std::string& path) {
  const std::u8string text = path_of(path).lexically_normal().generic_u8string();
  std::string normal(text.begin(), text.end());
  if (normal.ends_with('/')) normal.pop_back();
  return normal == "." ? "" : normal;
}

std::string folder_part(std::string_view file) {
  const std::size_t slash = file.rfind('/');
  return std::string(file.substr(0, slash == std::string_view::npos ? 0 : slash));
}

std::string expand_alias(const Program& program, std::string_view spelt) {
  const std::size_t end = std::min(spelt.find('/'), spelt.size());
  const std::string alias = lower_case(spelt.substr(1, end - 1));
  if (const auto found = program.aliases().find(alias); found != program.aliases().end())
    return normal_path(fmt::format("{}/{}", found->second.empty() ? "." : found->second, spelt.substr(end)));
  std::vector<std::string> names;
  for (const auto& known : program.aliases()) names.push_back("@" + known.first);
  fail("module '{}' not found: the host has no such module, and .luaurc has no alias '{}'{}", spelt, alias,
       suggestion("@" + alias, names));
}

std::string near_module(const Program& program, std::string_view spelt, const std::string& stem) {
  const std::string leaf = stem.substr(stem.rfind('/') + 1);
  if (!spelt.ends_with(leaf)) return "";
  const std::string prefix(spelt.substr(0, spelt.size() - leaf.size()));
  std::vector<std::string> names;
  for (const std::string& entry : program.list(folder_part(stem)))
    names.push_back(prefix + entry.substr(0, entry.size() - (entry.ends_with('/') ? 1 : 4)));
  if (spelt.ends_with(".lua")) names.emplace_back(spelt.substr(0, spelt.size() - 4));
  std::erase(names, spelt);
  return suggestion(spelt, names);
}

}  // namespace

std::string find_module(const Program& program, std::string_view spelt, std::string_view from) {
  std::string stem(spelt);
  if (spelt.starts_with('@')) {
    stem = expand_alias(program, spelt);
  } else {
    if (spelt.starts_with("./") || spelt.starts_with("../")) {
      stem = fmt::format("./{}/{}", folder_part(from), spelt);
    } else {
      std::ranges::replace(stem, '.', '/');
    }
    stem = normal_path(stem);
    // Only an alias, which the game's author wrote down, leads out of the game's folder.
    if ((stem.starts_with("..") && !from.starts_with("..")) || path_of(stem).has_root_path())
      fail("module '{}' not found: it is outside the game's folder", spelt);
  }
  const std::string plain = stem + ".lua";
  const std::string init = stem.empty() ? "init.lua" : stem + "/init.lua";
  for (const std::string& file : {plain, init}) {
    if (program.text(file) != nullptr) return file;
  }
  const bool is_library = spelt == "io" || spelt == "debug";
  fail("module '{}' not found: tried {} and {}{}", spelt, plain, init,
       is_library ? fmt::format("; for Lua's library, add \"libraries\": [\"{}\"] to game.json", spelt)
                  : near_module(program, spelt, stem));
}

std::string dotted_name(const Program& program, std::string_view file) {
  std::string name(file.substr(0, file.size() - 4));
  if (name.ends_with("/init") && program.text(folder_part(name) + ".lua") == nullptr)
    name = folder_part(name);
  // With a dot in the path, dots for slashes could give two files one name.
  if (name.find('.') != std::string::npos) return "./" + name;
  std::ranges::replace(name, '/', '.');
  return name;
}

}  // namespace moonstate::detail
