#include "merge/source_change.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

namespace moonstate::detail {
namespace {

constexpr std::array name_roles = {FileSyntax::global, FileSyntax::field, FileSyntax::string};

std::vector<Word> words_only_in(const Tally& tally, const Tally& other) {
  const std::unordered_map<Word, std::uint32_t> others(other.begin(), other.end());
  std::vector<Word> words;
  for (const auto& entry : tally) {
    if (!others.contains(entry.first)) words.push_back(entry.first);
  }
  return words;
}

}  // namespace

SourceChange::SourceChange(const SavedOutline& its_outline, std::set<std::string> its_running,
                           std::string_view state)
    : outline(its_outline), running(std::move(its_running)) {
  std::set<std::string> paths = running;
  for (const std::string& path : outline.files()) {
    paths.insert(path);
    const std::optional<Vocabulary> before = outline.vocabulary(path);
    if (!before) continue;
    is_known_ = true;
    for (const auto& entry : before->words) old_words_.insert(entry.first);
    for (const auto& entry : before->literals) old_literals_.insert(entry.first);
  }
  for (const std::string& path : paths) {
    if (is_known_ && (outline.has_changed(path) || outline.lacks(path))) compare(path);
  }
  const std::string own_folder = fmt::format("states/{}/", state);
  for (const std::string& path : outline.today.paths()) {
    if (!path.starts_with("migrations/") &&
        (!path.starts_with("states/") || path.starts_with(own_folder) || std::ranges::count(path, '/') != 2))
      paths.insert(path);
  }
  for (const std::string& path : paths) {
    const auto file = outline.today.file(path);
    if (!file) continue;
    usage_.add_file(path, file->syntax(), file->outline());
    for (const auto& entry : file->vocabulary().words) words_.insert(entry.first);
    for (const auto& entry : file->vocabulary().literals) literals_.insert(entry.first);
  }
}

void SourceChange::compare(const std::string& path) {
  File& file =
      files_[path] = {outline.vocabulary(path).value_or(Vocabulary()), outline.today.file(path), {}, {}};
  static const Vocabulary none;
  const Vocabulary& after = file.today ? file.today->vocabulary() : none;
  file.gone = words_only_in(file.before.words, after.words);
  file.come = words_only_in(after.words, file.before.words);
  std::unordered_map<Word, std::int64_t> changes;
  for (const auto tally : {&Vocabulary::words, &Vocabulary::literals}) {
    for (const auto& [word, count] : file.before.*tally) changes[word] -= count;
    for (const auto& [word, count] : after.*tally) changes[word] += count;
  }
  for (const auto& [word, change] : changes) {
    if (change == 0) continue;
    (change < 0 ? lost_ : gained_).insert(word);
    net_changes_[word] += change;
  }
}

bool SourceChange::spells(bool is_old, std::span<const std::string> targets, const Literal& value) const {
  return std::ranges::any_of(targets, [&](const std::string& target) {
    return (is_old ? old_literals_ : literals_).contains(word_of(target, value));
  });
}

bool SourceChange::has_order(bool is_old, std::span<const Word> words) const {
  return std::ranges::any_of(files_, [&](const auto& entry) {
    const File& file = entry.second;
    if (!is_old && !file.today) return false;
    std::size_t found = 0;
    for (const auto& tallied : (is_old ? file.before : file.today->vocabulary()).words) {
      if (found < words.size() && tallied.first == words[found]) ++found;
    }
    return found == words.size();
  });
}

bool SourceChange::is_edited(const std::string& path, std::size_t function) const {
  if (!outline.has_changed(path) && !outline.lacks(path)) return false;
  const auto change = files_.find(path);
  return change == files_.end() ||
         std::ranges::count(change->second.before.wordings,
                            change->second.today->vocabulary().wordings[function]) == 0;
}

bool SourceChange::had_name(std::string_view name) const {
  return std::ranges::any_of(name_roles, [&](Role role) { return had(word_of(role, name)); });
}

bool SourceChange::has_name(std::string_view name) const {
  return std::ranges::any_of(name_roles, [&](Role role) { return has(word_of(role, name)); });
}

}  // namespace moonstate::detail
