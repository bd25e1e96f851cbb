#include <algorithm>

#include "base/hash.hpp"
#include "syntax/function_matching.hpp"

namespace moonstate::detail {
namespace {

/// `a.lua` and `a/init.lua` are one module.
std::string other_form_of(const std::string& path) {
  constexpr std::string_view init = "/init.lua";
  if (path.ends_with(init)) return path.substr(0, path.size() - init.size()) + ".lua";
  return path.substr(0, path.rfind('.')) + std::string(init);
}

std::string_view leaf_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// How sure it is that a new file is an old one: 0 for not at all.
int kinship(const std::string& old_path, const OldFile& old, const std::string& path,
            const SourceFile& file) {
  const Outline& outline = file.outline();
  const int same_leaf = leaf_of(old_path) == leaf_of(path) ? 1 : 0;
  if (old.hash == file.hash() ||
      (!old.functions.empty() && !outline.empty() && old.functions[0].body == outline[0].signs.body))
    return 2 + same_leaf;
  std::set<Sign> bodies;
  for (const FunctionOutline& function : outline) bodies.insert(function.signs.body);
  std::size_t own = 0;
  std::size_t kept = 0;
  for (const FunctionSigns& function : old.functions) {
    if (function.parent != 0 || !function.was_unique) continue;
    ++own;
    kept += bodies.contains(function.body) ? 1U : 0U;
  }
  // A file that has taken in one function of another is not that file.
  const auto present = static_cast<std::size_t>(
      std::ranges::count_if(outline, [](const auto& function) { return function.signs.parent == 0; }));
  const std::size_t all = std::max(own, present);
  return kept != 0 && (2 * kept > all || (2 * kept == all && same_leaf != 0)) ? 1 : 0;
}

/// Today's files that the old program lacked, by what `kinship` looks at.
class NewFiles {
 public:
  NewFiles(const OldProgram& old, const SourceTree& today) {
    for (const std::string& path : today.paths()) {
      const auto file = old.contains(path) ? nullptr : today.file(path);
      if (!file) continue;
      std::set<std::uint64_t> signs = {Hash().add(file->hash()).value()};
      for (const FunctionOutline& function : file->outline()) signs.insert(function.signs.body);
      for (const std::uint64_t sign : signs) {
        paths_[sign].push_back(path);
        paths_[Hash().add(sign).add(leaf_of(path)).value()].push_back(path);
      }
    }
  }

  std::set<std::string> akin_to(const std::string& old_path, const OldFile& old) {
    // More would only tie.
    constexpr std::size_t most_for_a_sign = 8;
    std::vector<std::uint64_t> signs = {Hash().add(old.hash).value()};
    for (const FunctionSigns& function : old.functions) {
      if (function.parent < 0 || (function.parent == 0 && function.was_unique))
        signs.push_back(function.body);
    }
    std::set<std::string> found;
    for (const std::uint64_t sign : signs) {
      for (const std::uint64_t key : {sign, Hash().add(sign).add(leaf_of(old_path)).value()})
        std::copy_n(paths_[key].begin(), std::min(paths_[key].size(), most_for_a_sign),
                    std::inserter(found, found.end()));
    }
    return found;
  }

 private:
  std::map<std::uint64_t, std::vector<std::string>> paths_;
};

}  // namespace

std::map<std::string, std::string> find_moved_files(const OldProgram& old, const SourceTree& today) {
  std::map<std::string, std::string> moves;
  std::optional<NewFiles> new_files;
  for (const auto& [old_path, old_file] : old) {
    if (today.file(old_path)) continue;
    if (const std::string other = other_form_of(old_path); !old.contains(other) && today.file(other)) {
      moves[old_path] = other;
      continue;
    }
    if (!new_files) new_files.emplace(old, today);
    std::map<int, std::vector<std::string>, std::greater<>> ranked;
    for (const std::string& path : new_files->akin_to(old_path, old_file))
      ranked[kinship(old_path, old_file, path, *today.file(path))].push_back(path);
    if (!ranked.empty() && ranked.begin()->first != 0 && ranked.begin()->second.size() == 1)
      moves[old_path] = ranked.begin()->second[0];
  }
  std::map<std::string, int> claims;
  for (const auto& move : moves) ++claims[move.second];
  std::erase_if(moves, [&](const auto& move) { return claims[move.second] > 1; });
  return moves;
}

}  // namespace moonstate::detail
