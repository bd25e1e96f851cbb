#include "script/modules/module_paths.hpp"

#include <fmt/ranges.h>
#include <algorithm>

#include "base/fail.hpp"
#include "base/near_name.hpp"
#include "base/path_text.hpp"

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

/// The path by which a file is required: as in Luau, an init.lua stands for its folder.
std::string module_path(std::string_view file) {
  const std::string folder = folder_part(file);
  const bool is_init = file.substr(folder.empty() ? 0 : folder.size() + 1) == "init.lua";
  return is_init ? folder : std::string(file.substr(0, file.rfind(".lua")));
}

/// A folder and those above it, the game's root last.
std::vector<std::string> folders_up_from(std::string folder) {
  std::vector<std::string> folders;
  for (; !folder.empty() && !folder.ends_with(".."); folder = folder_part(folder)) folders.push_back(folder);
  folders.emplace_back();
  return folders;
}

/// Splits `@lib/a/b` into `lib` and `/a/b`.
std::pair<std::string, std::string> split_alias(std::string_view spelt) {
  const std::size_t end = std::min(spelt.find('/'), spelt.size());
  return {lower_case(spelt.substr(1, end - 1)), std::string(spelt.substr(end))};
}

std::string joined(const std::string& folder, const std::string& path) {
  return normal_path(folder.empty() || path_of(path).has_root_path() ? path : folder + "/" + path);
}

/// Whether an alias's target starts with another alias. A folder whose own name has the `@` comes first.
bool names_alias(const Program& program, const std::string& folder, const std::string& target) {
  return target.starts_with('@') &&
         std::ranges::count(program.list_all(folder), target.substr(0, target.find('/')) + "/") == 0;
}

bool is_under(std::string_view file, const std::string& folder) {
  const auto rest =
      path_of(file).lexically_normal().lexically_relative(path_of(folder.empty() ? "." : folder));
  return !rest.empty() && *rest.begin() != "..";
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

std::string alias_target(const Program& program, const std::string& alias, std::string_view from) {
  std::vector<std::string> folders = folders_up_from(folder_part(module_path(from)));
  // Luau does not look beside an init.lua; here that is the last resort.
  folders.push_back(folder_part(from));
  std::vector<std::string> chain;
  std::string rest;
  for (std::string name = alias;;) {
    const auto home = std::ranges::find_if(
        folders, [&](const auto& folder) { return program.aliases_in(folder).contains(name); });
    if (home == folders.end()) {
      if (name == "self" && chain.empty()) return module_path(from);
      std::vector<std::string> names = {"@self"};
      for (const std::string& folder : folders) {
        for (const auto& known : program.aliases_in(folder)) names.push_back("@" + known.first);
      }
      fail("the host has no such module, and .luaurc has no alias '{}'{}", name,
           suggestion("@" + name, names));
    }
    if (std::ranges::count(chain, name) != 0)
      fail("the aliases of .luaurc form a cycle: @{} -> @{}", fmt::join(chain, " -> @"), name);
    chain.push_back(name);
    const std::string& target = program.aliases_in(*home).at(name);
    if (!names_alias(program, *home, target)) return joined(*home, (target.empty() ? "." : target) + rest);
    const auto [next, below] = split_alias(target);
    name = next;
    rest.insert(0, below);
    folders = folders_up_from(*home);
  }
}

bool may_reach(const Program& program, std::string_view file) {
  if (is_under(file, "")) return true;
  constexpr std::size_t most_folders = 10000;
  std::vector<std::string> folders = {""};
  for (std::size_t next = 0; next < std::min(folders.size(), most_folders); ++next) {
    const std::string folder = folders[next];
    const std::vector<std::string> entries = program.list_all(folder);
    for (const std::string& entry : entries) {
      if (entry.ends_with('/') && !entry.starts_with('.')) folders.push_back(joined(folder, entry));
    }
    if (!folder.empty() && std::ranges::count(entries, ".luaurc") == 0) continue;
    for (const auto& [alias, target] : program.aliases_in(folder)) {
      // An alias of an alias leads nowhere new.
      if (names_alias(program, folder, target)) continue;
      const std::string home = joined(folder, target);
      if (is_under(file, home) || file == home + ".lua") return true;
      if (!is_under(joined(home, "any.lua"), "") && std::ranges::count(folders, home) == 0)
        folders.push_back(home);
    }
  }
  return false;
}

std::string find_module(const Program& program, std::string_view spelt, std::string_view from) {
  std::string stem(spelt);
  if (spelt.starts_with('@')) {
    std::ranges::replace(stem, '\\', '/');
    const std::pair parts = split_alias(stem);
    const std::string folder = about(fmt::format("module '{}' not found", spelt),
                                     [&] { return alias_target(program, parts.first, from); });
    stem = joined(folder, "./" + parts.second);
    const bool is_own = parts.first == "self" && folder == module_path(from);
    if (is_own && stem.starts_with("..") && !from.starts_with(".."))
      fail("module '{}' not found: it is outside the game's folder", spelt);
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
    if (program.text(file) == nullptr) continue;
    // A load would not find it again.
    if (!may_reach(program, file))
      fail("module '{}' not found: {} is outside the game's folder and its aliases; give it one in .luaurc",
           spelt, file);
    return program.spelling_of(file);
  }
  const bool is_library = spelt == "io" || spelt == "debug";
  fail("module '{}' not found: tried {} and {}{}", spelt, plain, init,
       is_library ? fmt::format("; for Lua's library, add \"libraries\": [\"{}\"] to game.json", spelt)
                  : near_module(program, spelt, stem));
}

std::optional<std::string> path_in_game(std::string_view typed) {
  std::string path(typed);
  std::ranges::replace(path, '\\', '/');
  path = normal_path(path);
  const bool has_root = path.starts_with('/') || path.find(':') == 1;
  if (has_root || (path + "/").starts_with("../") || path.find('\0') != std::string::npos)
    return std::nullopt;
  return path;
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
