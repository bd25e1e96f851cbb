#include "merge/inferred_renames.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "document/keys.hpp"
#include "graph/record_id.hpp"

namespace moonstate::detail {
namespace {

using Role = FileSyntax::Role;

/// A save has only hashes of words, so an old one is known by the state's having it.
struct OldWord {
  Role role;
  std::string text;
};
using OldWords = std::unordered_map<Word, OldWord>;

class FileProver {
 public:
  FileProver(const SourceChange& source, const SourceChange::File& file)
      : source_(source), file_(file), syntax_(file.today->syntax()), phrases_(phrases_of(syntax_)) {
    old_wordings_.insert(file.before.wordings.begin(), file.before.wordings.end());
    for (const Word wording : file.today->vocabulary().wordings) old_wordings_.erase(wording);
    come_.insert(file.come.begin(), file.come.end());
  }

  /// Adds to `instead` the old word for each new one that it can prove.
  void prove(std::unordered_map<Word, Word>& instead, std::map<Word, std::pair<Role, std::string>>& texts) {
    for (std::size_t function = 1; function < phrases_.size(); ++function) {
      std::vector<const Phrase::Item*> unknown;
      for (const Phrase::Item& item : phrases_[function].items) {
        if (is_new(item) && !instead.contains(item.word) &&
            std::ranges::count(unknown, item.word, &Phrase::Item::word) == 0)
          unknown.push_back(&item);
      }
      if (unknown.empty() || !try_words(phrases_[function], unknown, instead)) continue;
      for (const Phrase::Item* item : unknown) {
        const Token& token = syntax_.tokens[item->token];
        texts[item->word] = {item->role, item->role == FileSyntax::string
                                             ? std::get<std::string>(value_of_literal(token).value())
                                             : std::string(token.text)};
      }
    }
  }

 private:
  bool is_new(const Phrase::Item& item) const {
    return come_.contains(item.word) && (item.role == FileSyntax::file_local || !source_.had(item.word));
  }

  /// Tries each way to put words that are gone in the places of these.
  bool try_words(const Phrase& phrase, std::span<const Phrase::Item* const> unknown,
                 std::unordered_map<Word, Word>& instead) const {
    constexpr std::size_t most_work = 4'000'000;
    std::size_t ways = 1;
    for (std::size_t i = 0; i < unknown.size() && ways <= most_work; ++i) ways *= file_.gone.size();
    const auto fits = [&](auto choose) {
      for (std::size_t i = 0; i < unknown.size(); ++i) instead[unknown[i]->word] = choose(i);
      return old_wordings_.contains(wording_of(phrase, instead));
    };
    // Where nothing else has changed, the words that are gone stood in the order of those that have come.
    if (file_.gone.size() == file_.come.size() && fits([&](std::size_t i) {
          return file_.gone[static_cast<std::size_t>(std::ranges::find(file_.come, unknown[i]->word) -
                                                     file_.come.begin())];
        }))
      return true;
    // A wording has few bits, so many tries would find one by chance.
    constexpr std::size_t most_chances = 4096;
    for (std::size_t way = 0;
         ways * phrase.items.size() <= most_work && ways * old_wordings_.size() <= most_chances && way < ways;
         ++way) {
      std::size_t rest = way;
      if (fits([&](std::size_t) {
            return file_.gone[std::exchange(rest, rest / file_.gone.size()) % file_.gone.size()];
          }))
        return true;
    }
    for (const Phrase::Item* item : unknown) instead.erase(item->word);
    return false;
  }

  const SourceChange& source_;
  const SourceChange::File& file_;
  FileSyntax syntax_;
  std::vector<Phrase> phrases_;
  std::set<Word> old_wordings_, come_;
};

OldWords list_old_words(const SavedState& state) {
  const Graph& graph = state.graph;
  OldWords words;
  std::set<std::pair<Role, std::uint64_t>> seen;
  const auto add = [&](Role role, Datum text) {
    if (text.is(Kind::string) && seen.emplace(role, text.bits()).second)
      words.try_emplace(word_of(role, graph.text(text)), OldWord{role, std::string(graph.text(text))});
  };
  const NodeId globals = state.root(root::globals);
  std::set<ShapeId> shapes;
  for (const NodeId id : state.list_nodes()) {
    const bool is_globals = id == globals || id == state.was[globals];
    if (!graph.is_table(id)) continue;
    if (state.was[id] != no_node)
      add(FileSyntax::string, identity_of(graph, Datum::of_node(state.was[id])).value);
    for (const Datum key :
         is_globals || shapes.insert(graph.shape(id)).second ? graph.keys(id) : std::span<const Datum>())
      add(is_globals ? FileSyntax::global : FileSyntax::field, key);
  }
  for (const Field& task : graph.entries(state.record.tasks))
    add(FileSyntax::string, graph.get(task.value, key::event));
  for (const auto& entry : state.roots) {
    const std::string_view name = root::name_of_local(entry.first);
    if (!name.empty())
      words.try_emplace(word_of(FileSyntax::file_local, name),
                        OldWord{FileSyntax::file_local, std::string(name)});
  }
  return words;
}

std::uint32_t count_in(const Tally& tally, Word word) {
  const auto found = std::ranges::find(tally, word, &Tally::value_type::first);
  return found == tally.end() ? 0 : found->second;
}

}  // namespace

DataRenames infer_renames(const SavedState& state, const SourceChange& source) {
  DataRenames renames;
  std::optional<OldWords> old_words;
  std::set<std::pair<DataRenames::Names*, std::string>> doubtful;
  const auto add = [&](DataRenames::Names& names, const std::string& from, const std::string& to) {
    if (names.try_emplace(from, to).first->second != to) doubtful.emplace(&names, from);
  };
  for (const auto& [path, file] : source.files()) {
    if (!file.today || file.gone.empty() || file.come.empty()) continue;
    std::unordered_map<Word, Word> instead;
    std::map<Word, std::pair<Role, std::string>> texts;
    FileProver prover(source, file);
    // One that has been proved may leave another function with a single unknown.
    for (int round = 0; round < 2; ++round) prover.prove(instead, texts);
    if (!old_words && !texts.empty()) old_words = list_old_words(state);
    for (const auto& [word, named] : texts) {
      const auto& [role, to] = named;
      const auto old = old_words->find(instead.at(word));
      if (old == old_words->end() || old->second.role != role ||
          std::ranges::count(instead, old->first, [](const auto& entry) { return entry.second; }) != 1)
        continue;
      const std::string& from = old->second.text;
      const bool is_gone = role == FileSyntax::file_local ||
                           (role == FileSyntax::global ? !source.has(old->first)
                                                       : !source.has(word_of(FileSyntax::field, from)) &&
                                                             !source.has(word_of(FileSyntax::string, from)));
      // One that stands only once may as well have been replaced by another thing.
      std::uint32_t count = 0;
      for (const auto& other : source.files()) count += count_in(other.second.before.words, old->first);
      if (!is_gone || count < 2) continue;
      if (role == FileSyntax::file_local)
        add(renames.locals, fmt::format("{}:{}", path, from), fmt::format("{}:{}", path, to));
      if (role == FileSyntax::global) add(renames.globals, from, to);
      if (role == FileSyntax::field) add(renames.fields, from, to);
      if (role != FileSyntax::string) continue;
      add(renames.ids, from, to);
      add(renames.events, from, to);
    }
  }
  for (const auto& [names, from] : doubtful) names->erase(from);
  return renames;
}

}  // namespace moonstate::detail
