#include "syntax/function_matching.hpp"

#include <algorithm>
#include <array>

namespace moonstate::detail {

FunctionMatching::FunctionMatching(const OldProgram& old, const SourceTree& today,
                                   std::set<std::string> running)
    : old_(old), today_(today), running_(std::move(running)) {
  for (const auto& entry : old) running_.insert(entry.first);
}

const FunctionSigns& FunctionMatching::signs_of(const FunctionAt& function) const {
  return today_.file(function.file)->outline()[function.index].signs;
}

const std::vector<std::size_t>& FunctionMatching::children_of(const FunctionAt& parent) {
  const auto [entry, is_new] = new_children_.try_emplace(parent.file);
  if (is_new) {
    const Outline& outline = today_.file(parent.file)->outline();
    entry->second.resize(outline.size());
    for (std::size_t i = 1; i < outline.size(); ++i)
      entry->second[static_cast<std::size_t>(outline[i].signs.parent)].push_back(i);
  }
  return entry->second[parent.index];
}

const std::vector<FunctionAt>& FunctionMatching::functions_with_body(Sign body, bool is_running) {
  const auto [index, is_new] = by_body_.try_emplace(is_running);
  if (!is_new) return index->second[body];
  for (const std::string& path :
       is_running ? std::vector(running_.begin(), running_.end()) : today_.paths()) {
    const auto file = running_.contains(path) == is_running ? today_.file(path) : nullptr;
    for (std::size_t i = 1; file && i < file->outline().size(); ++i)
      index->second[file->outline()[i].signs.body].push_back({path, i});
  }
  return index->second[body];
}

std::optional<FunctionAt> FunctionMatching::find_moved(const FunctionSigns& old, bool is_running) {
  if (!old.was_unique) return std::nullopt;
  const std::vector<FunctionAt>& found = functions_with_body(old.body, is_running);
  return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
}

bool FunctionMatching::was_another_function(const FunctionSigns& now) {
  if (!old_bodies_) {
    old_bodies_.emplace();
    for (const auto& entry : old_) {
      for (const FunctionSigns& function : entry.second.functions) {
        if (function.was_unique) old_bodies_->insert(function.body);
      }
    }
  }
  return old_bodies_->contains(now.body) && functions_with_body(now.body).size() == 1;
}

/// A declared function that has moved into or out of another, and was edited on the way.
std::optional<FunctionAt> FunctionMatching::find_in_other_parent(const std::string& file,
                                                                 const FunctionSigns& old) {
  const auto source = today_.file(file);
  if (!old.is_declared || !source) return std::nullopt;
  const auto [entry, is_new] = declared_.try_emplace(file);
  for (std::size_t i = 0; is_new && i < source->outline().size(); ++i)
    entry->second.emplace(source->outline()[i].signs.name, i);
  const auto [first, last] = entry->second.equal_range(old.name);
  if (first == last || std::next(first) != last) return std::nullopt;
  const FunctionAt found{file, first->second};
  return !is_taken(found) && likeness(old, signs_of(found)) >= some_likeness ? std::optional(found)
                                                                             : std::nullopt;
}

std::optional<FunctionAt> FunctionMatching::find_far(const std::string& file, const FunctionSigns& old) {
  if (auto found = find_in_other_parent(file, old)) return found;
  return old.was_unique && functions_with_body(old.body).empty() ? find_moved(old, false) : std::nullopt;
}

void FunctionMatching::settle(FileMatch& match, std::size_t old, const FunctionAt& found) {
  match.found[old] = found;
  taken_.insert(found);
}

/// A callback that is put around another, or taken from around it, is mostly that other's text. So before any
/// likeness counts, one that has kept its setting is sought inside those whose settings have come or gone.
void FunctionMatching::match_across_wrappers(const OldFile& old, FileMatch& match, std::size_t parent) {
  Family& family = match.families.at(parent);
  SiblingMatching& matching = family.matching.value();
  const std::string& file = family.parent.value().file;
  const Outline& outline = today_.file(file)->outline();
  // By setting: the functions, each with its place among the siblings, if it is one.
  using Inside = std::vector<std::pair<std::size_t, std::optional<std::size_t>>>;
  Inside olds;
  Inside news;
  for (const std::size_t place : matching.old_strangers())
    olds.emplace_back(match.children[parent][place], place);
  for (const std::size_t place : matching.new_strangers())
    news.emplace_back(family.new_children[place], place);
  std::map<std::uint64_t, std::array<Inside, 2>> groups;
  for (std::size_t next = 0; next < olds.size(); ++next) {
    groups[name_and_setting(old.functions[olds[next].first])][0].push_back(olds[next]);
    for (const std::size_t child : match.children[olds[next].first]) olds.emplace_back(child, std::nullopt);
  }
  for (std::size_t next = 0; next < news.size(); ++next) {
    groups[name_and_setting(outline[news[next].first].signs)][1].push_back(news[next]);
    for (const std::size_t child : children_of({file, news[next].first}))
      news.emplace_back(child, std::nullopt);
  }
  for (const auto& group : groups) {
    if (group.second[0].size() != 1 || group.second[1].size() != 1) continue;
    const auto [was, old_place] = group.second[0][0];
    const auto [now, new_place] = group.second[1][0];
    if ((!old_place && !new_place) || is_taken({file, now}) ||
        likeness(old.functions[was], outline[now].signs) < some_likeness)
      continue;
    settle(match, was, {file, now});
    if (old_place) matching.withdraw_old(*old_place);
    if (new_place) matching.withdraw_new(*new_place);
  }
}

void FunctionMatching::match_children(const OldFile& old, FileMatch& match, std::size_t parent) {
  const std::vector<std::size_t>& children = match.children[parent];
  Family& family = match.families[parent];
  family.parent = match.found[parent];
  SiblingMatching::Functions before;
  SiblingMatching::Functions after;
  for (const std::size_t child : children) before.push_back(&old.functions[child]);
  if (family.parent) {
    family.new_children = children_of(*family.parent);
    const Outline& outline = today_.file(family.parent->file)->outline();
    for (const std::size_t child : family.new_children) after.push_back(&outline[child].signs);
  }
  SiblingMatching& matching = family.matching.emplace(before, after);
  for (std::size_t place = 0; place < children.size(); ++place) {
    if (match.found[children[place]]) matching.withdraw_old(place);
  }
  matching.match_exactly();
  for (std::size_t place = 0; place < children.size(); ++place) {
    if (const auto moved = matching.match(place) || match.found[children[place]]
                               ? std::nullopt
                               : find_moved(*before[place])) {
      settle(match, children[place], *moved);
      matching.withdraw_old(place);
    }
  }
  const bool has_unmatched = std::ranges::any_of(children, [&](std::size_t child) {
    return !match.found[child] && !matching.match(match.places[child]);
  });
  for (std::size_t place = 0; has_unmatched && place < after.size(); ++place) {
    if (was_another_function(*after[place])) matching.withdraw_new(place);
  }
  if (has_unmatched && family.parent) match_across_wrappers(old, match, parent);
  matching.match_edited();
  matching.match_twins();
  for (std::size_t place = 0; place < children.size(); ++place) {
    if (const auto now = matching.match(place))
      settle(match, children[place], {family.parent.value().file, family.new_children[*now]});
  }
}

FunctionMatching::FileMatch& FunctionMatching::match_file(const std::string& file) {
  const auto [entry, is_new] = files_.try_emplace(file);
  FileMatch& match = entry->second;
  if (!is_new) return match;
  const OldFile& old = old_.at(file);
  const std::size_t count = old.functions.size();
  match.found.resize(count);
  match.children.resize(count);
  match.places.resize(count);
  for (std::size_t i = 1; i < count; ++i) {
    std::vector<std::size_t>& siblings = match.children[static_cast<std::size_t>(old.functions[i].parent)];
    match.places[i] = siblings.size();
    siblings.push_back(i);
  }
  if (const auto source = today_.file(file); source && !source->outline().empty() && count != 0)
    settle(match, 0, {file, 0});
  // Those whose parents are found go first, so that the others see what has been taken.
  for (const bool seeks_far : {false, true}) {
    for (std::size_t i = 0; i < count; ++i) {
      if (const auto far =
              seeks_far && i != 0 && !match.found[i] ? find_far(file, old.functions[i]) : std::nullopt)
        settle(match, i, *far);
      if (!match.children[i].empty() && !match.families.contains(i) && (match.found[i] || seeks_far))
        match_children(old, match, i);
    }
  }
  return match;
}

FunctionMatching::Result FunctionMatching::find(const std::string& file, std::size_t index) {
  FileMatch& match = match_file(file);
  const FunctionSigns& old = old_.at(file).functions.at(index);
  Result result{match.found[index]};
  if (index == 0) return result;
  if (result.found) {
    const auto family = match.families.find(static_cast<std::size_t>(old.parent));
    result.is_twin =
        family != match.families.end() && family->second.matching.value().is_twin(match.places[index]);
    if (old.is_declared && signs_of(*result.found).body != old.body) result.old_body = find_moved(old);
    return result;
  }
  const Family& family = match.families.at(static_cast<std::size_t>(old.parent));
  std::set<FunctionAt> candidates;
  for (const std::size_t now : family.matching.value().candidates(match.places[index]))
    candidates.insert({family.parent.value().file, family.new_children[now]});
  if (old.was_unique)
    candidates.insert(functions_with_body(old.body).begin(), functions_with_body(old.body).end());
  result.candidates.assign(candidates.begin(), candidates.end());
  return result;
}

bool has_lost_its_name(std::string_view saved_name, const FunctionSigns& function) {
  return function.is_declared && saved_name.find("[]") != std::string_view::npos &&
         function.name.find_first_of("[(") == std::string::npos;
}

std::string declared_name(const std::vector<FunctionSigns>& functions, std::size_t index) {
  std::string name;
  for (; index != 0; index = static_cast<std::size_t>(functions[index].parent))
    name.insert(0, functions[index].name + (name.empty() ? "" : "/"));
  std::ranges::replace(name, ':', '.');
  return name;
}

}  // namespace moonstate::detail
