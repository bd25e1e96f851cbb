#include "upgrade/saved_game.hpp"

#include <algorithm>
#include <utility>

#include "graph/function_name.hpp"
#include "merge/renaming.hpp"
#include "upgrade/old_state.hpp"

namespace moonstate::detail {

namespace {

/// The older formats have the tables as its keys.
void list_borrowed_by_place(SavedState& state) {
  const NodeId borrowed = state.root(root::borrowed);
  std::vector<Field> entries;
  for (const auto [table, place] :
       borrowed == no_node ? std::vector<Field>() : state.graph.fields(borrowed)) {
    if (table.is_node() && place.is(Kind::integer))
      entries.insert(entries.end(), {{table, {}}, {place, table}});
  }
  if (!entries.empty()) state.set_entries(borrowed, entries);
}

}  // namespace

SavedGame::SavedGame(Snapshot save, const SourceTree& today, Renames renames,
                     const Renames::Names& last_renamed, KeepsGlobal keeps_global)
    : save_(std::move(save)),
      renames_(std::move(renames)),
      keeps_global_(std::move(keeps_global)),
      states_(document().states()) {
  for (std::size_t state = 0; document().has_baselines() && state < states_.size(); ++state)
    outlines_.emplace_back(*programs_.emplace_back(document().program(state)).sources, today);
  if (outlines_.empty())
    outlines_.emplace_back(document().graph(),
                           document().has_baselines() ? Datum() : outline_in(document().graph()), today);
  for (const SavedOutline& each : outlines_)
    has_changed_files_.push_back(each.is_empty() || !each.changed_files().empty());
  apply(renames_);
  Renames::Names moves;
  for (const SavedOutline& each : outlines_) {
    if (!each.lost_files().empty()) moves.merge(find_moved_files(each.program(), today));
  }
  if (moves.empty()) return;
  // A problem spells its rename with the file's new path.
  for (const auto& entry : last_renamed) {
    const auto is_in = [file = file_of_function(entry.first)](const auto& move) {
      return move.second == file;
    };
    if (Renames::kind_of(entry.first) != Renames::Kind::file && std::ranges::any_of(moves, is_in))
      moves.insert(entry);
  }
  Renames moved;
  moved.add_step(moves, today);
  apply(moved);
  renames_.add_step(moves, today);
}

void SavedGame::apply(const Renames& renames) {
  if (renames.is_empty()) return;
  const auto now = [&](const std::string& name) { return renames.follow(name).name; };
  for (SavedOutline& each : outlines_) each.rename_files(now);
  for (StateRecord& state : states_) {
    state.name = now(std::string(Renames::state_prefix) + state.name).substr(Renames::state_prefix.size());
    std::ranges::transform(state.boot.required, state.boot.required.begin(), now);
    for (const std::string& file : std::exchange(state.code.repeated_files, {}))
      state.code.repeated_files.insert(now(file));
  }
}

bool SavedGame::names_chunk(std::string_view start) const {
  const auto has_name = [&](const Graph& graph) {
    return std::ranges::any_of(graph.all_values(),
                               [&](Datum value) { return graph.text_or_empty(value).starts_with(start); });
  };
  return has_name(document().graph()) || std::ranges::any_of(programs_, [&](const Document::Program& each) {
           return has_name(each.baseline->graph());
         });
}

void SavedGame::release_document() {
  // The outline of an older format lies in it.
  if (is_whole()) save_.reset();
}

DataRenames SavedGame::data_renames(std::size_t state, std::size_t first_step) const {
  DataRenames data = renames_.data_from(first_step);
  std::erase_if(data.globals, [&](const auto& entry) {
    return keeps_global_(states_[state].name, entry.first, entry.second);
  });
  return data;
}

std::unique_ptr<SavedState> SavedGame::open(std::size_t index, const Boot& boot, CodeCatalog& catalog,
                                            LoadTerms terms, LoadReport& report,
                                            std::vector<Join>& joins) const {
  DataRenames data = data_renames(index, 0);
  std::unique_ptr<SavedState> state;
  if (is_whole()) {
    state = std::make_unique<SavedState>(document().whole_state(index), &catalog, std::move(terms));
    state->baseline = programs_[index].baseline;
    state->record.code = states_[index].code;
    rename_code(*state, renames_);
    rename_records(*state, renames_);
  } else {
    state =
        upgrade_state(document(), index, {boot, catalog, std::move(terms), renames_, keeps_global_}, report);
    data.globals.clear();
    list_borrowed_by_place(*state);
  }
  state->record.name = states_[index].name;
  state->graph.set(state->self, "name", state->graph.add_string(state->record.name));
  state->record.boot = states_[index].boot;
  joins = rename_data(*state, data);
  return state;
}

}  // namespace moonstate::detail
