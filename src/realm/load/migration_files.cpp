#include "realm/load/migration_files.hpp"

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"
#include "base/near_name.hpp"
#include "syntax/lexer.hpp"

namespace moonstate::detail {
namespace {

/// Each word of each string in the folder's scripts, as `helpers` is of `require "./helpers"`.
std::set<std::string> words_in_strings(const Program& program, const std::vector<std::string>& names) {
  std::set<std::string> words;
  for (const std::string& name : names) {
    const std::string* text = name.ends_with(".lua") ? program.text("migrations/" + name) : nullptr;
    if (text == nullptr) continue;
    for (const Token& token : about("migrations/" + name, [&] { return tokenize(*text); })) {
      if (token.kind != Token::Kind::string) continue;
      for (std::string_view rest = token.contents(); !rest.empty();) {
        const std::string_view word = rest.substr(0, rest.find_first_of("./"));
        words.emplace(word);
        rest.remove_prefix(std::min(word.size() + 1, rest.size()));
      }
    }
  }
  return words;
}

/// A README is not, nor what an editor leaves beside a file, such as `2.lua~`.
bool looks_like_migration(const std::string& name, const std::vector<std::string>& names) {
  const std::string lower = lower_case(name);
  if (name.starts_with('.')) return false;
  if (lower.ends_with(".lua") || lower.ends_with(".json") || name.ends_with('/')) return true;
  const auto is_original = [&](const std::string& other) { return other != name && name.find(other) <= 1; };
  const bool has_code = lower.find(".lua") != std::string::npos || lower.find(".json") != std::string::npos;
  return (has_code || name.substr(0, name.find('.')).find_first_not_of("0123456789") == std::string::npos) &&
         !lower.ends_with(".md") && std::ranges::none_of(names, is_original);
}

}  // namespace

std::map<std::int64_t, MigrationFiles> find_migration_files(const Program& program) {
  std::vector<std::string> names = program.list_all("migrations");
  std::ranges::sort(names);
  std::map<std::int64_t, MigrationFiles> found;
  std::vector<Problem> problems;
  std::optional<std::set<std::string>> required;
  for (const std::string& name : names) {
    const std::string path = "migrations/" + name;
    const auto refuse = [&](const std::string& cause, const std::string& fix) {
      problems.push_back(
          {Code::other, "", path, 0, fmt::format("{} would never run: {}; {}", path, cause, fix), fix});
    };
    std::int64_t version = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), version);
    const std::string_view ending = error == std::errc() ? end : "";
    if (ending != ".lua" && ending != ".json") {
      if (!looks_like_migration(name, names)) continue;
      if (!required) required = words_in_strings(program, names);
      if (!required->contains(name.substr(0, name.find_first_of("./"))))
        refuse("a migration is named for its version alone",
               fmt::format("name it {0}.lua or {0}.json, or move it out",
                           version > 0 ? version : program.manifest().version));
    } else if (version < 1) {
      refuse("no save is older than its version", "name it for the version that it leads to");
    } else if (version > program.manifest().version) {
      refuse(fmt::format("the game is only at version {}", program.manifest().version),
             fmt::format("put \"version\": {} in game.json", version));
    } else {
      std::string& own = ending == ".lua" ? found[version].script : found[version].renames;
      if (!own.empty()) fail("{} and {} are both the migration to version {}", own, path, version);
      own = path;
    }
  }
  if (!problems.empty()) throw Error(std::move(problems));
  return found;
}

}  // namespace moonstate::detail
