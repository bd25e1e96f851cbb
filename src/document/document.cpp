#include "document/document.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include "document/keys.hpp"
#include "document/loans.hpp"
#include "document/old_loans.hpp"
#include "document/sections.hpp"
#include "document/view.hpp"
#include "graph/expect.hpp"
#include "graph/function_name.hpp"
#include "json/codec.hpp"
#include "json/host_json.hpp"

namespace moonstate::detail {
namespace {

std::int64_t read_tick(const Graph& graph, Datum owner) {
  const std::int64_t tick = expect_integer(graph.get(owner, "tick"), "`tick`");
  if (tick < 0 || tick > INT64_MAX / 4) fail_invalid("`tick` is out of range");
  return tick;
}

std::vector<std::string> read_texts(const Graph& graph, Datum owner, std::string_view member) {
  std::vector<std::string> texts;
  for (const Datum item : expect_list(graph, graph.get(owner, member), fmt::format("`{}`", member)))
    texts.emplace_back(expect_text(graph, item, fmt::format("an item of `{}`", member)));
  return texts;
}

template <typename Texts>
Field write_texts(Graph& graph, std::string_view member, const Texts& texts) {
  std::vector<Datum> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(graph.intern(text));
  return {graph.intern(member), items.empty() ? Datum() : graph.add_list(items)};
}

BootRecord read_boot(const Graph& graph, Datum state) {
  const Datum boot = graph.get(state, Tag::boot);
  BootRecord record{read_tick(graph, boot),
                    std::string(expect_text(graph, graph.get(boot, "random"), "`random`")),
                    read_texts(graph, boot, "requires")};
  for (const Datum seed : expect_list(graph, graph.get(state, "seeds"), "`seeds`"))
    record.seeds.push_back(expect_integer(seed, "a seed"));
  record.has_read_chance = !graph.get(boot, "drew").is_nil();
  record.has_read_outside = !graph.get(boot, "outside").is_nil();
  return record;
}

void write_boot(Graph& graph, const BootRecord& boot, std::vector<Field>& state) {
  const auto flag = [&](std::string_view member, bool is_set) {
    return Field{graph.intern(member), is_set ? Datum::of_boolean(true) : Datum()};
  };
  state.push_back({Tag::boot, graph.add_record({{graph.intern("tick"), Datum::of_integer(boot.tick)},
                                                {graph.intern("random"), graph.add_string(boot.random)},
                                                write_texts(graph, "requires", boot.required),
                                                flag("drew", boot.has_read_chance),
                                                flag("outside", boot.has_read_outside)})});
  std::vector<Datum> seeds;
  std::ranges::transform(boot.seeds, std::back_inserter(seeds), Datum::of_integer);
  if (!seeds.empty()) state.push_back({graph.intern("seeds"), graph.add_list(seeds)});
}

SavedCode read_code(const Graph& graph, Datum state) {
  const std::vector<std::string> repeated = read_texts(graph, state, "repeated");
  SavedCode code{{}, {repeated.begin(), repeated.end()}};
  for (std::string& name : read_texts(graph, state, "c_modules")) code.c_modules.insert(std::move(name));
  const Datum texts = graph.get(state, "texts");
  if (texts.is_nil()) return code;
  for (const auto [id, entry] : graph.fields(expect_table(graph, texts, "`texts`"))) {
    if (!is_loaded_text(expect_text(graph, id, "a key of `texts`")))
      fail_invalid("a key of `texts` must start with {}", loaded_text_prefix);
    SavedCode::Text& loaded = code.texts[std::string(graph.text(id))];
    loaded.text = expect_text(graph, graph.get(entry, "text"), "a `text`");
    if (const Datum name = graph.get(entry, "name"); !name.is_nil())
      loaded.name = expect_text(graph, name, "a text's `name`");
  }
  return code;
}

void write_code(Graph& graph, const SavedCode& code, std::vector<Field>& state) {
  state.push_back(write_texts(graph, "repeated", code.repeated_files));
  state.push_back(write_texts(graph, "c_modules", code.c_modules));
  std::vector<Field> texts;
  for (const auto& [id, loaded] : code.texts) {
    texts.push_back(
        {graph.intern(id),
         graph.add_record({{graph.intern("name"), loaded.name ? graph.intern(*loaded.name) : Datum()},
                           {graph.intern("text"), graph.add_string(loaded.text)}})});
  }
  if (!texts.empty()) state.push_back({graph.intern("texts"), graph.add_record(texts)});
}

Unfolded unfold_state(Graph& graph, const StateRecord& record, const Baseline& baseline) {
  Roots data;
  if (record.value.is_nil())
    data = {{std::string(root::globals), record.globals}, {std::string(root::shared), record.shared}};
  if (!record.kept.is_nil()) data.emplace(root::kept, record.kept);
  const std::array starts = {record.globals, record.shared,          record.kept,         record.tasks,
                             record.value,   record.changes.changed, record.changes.links};
  Unfolded state = unfold(graph, starts, data, record.changes, baseline);
  for (const auto& [label, packed] :
       {std::pair(root::lent, record.lent), {root::borrowed, record.borrowed}}) {
    if (packed.is_nil()) continue;
    const auto root = state.roots.find(label);
    const NodeId list = expect_table(graph, root == state.roots.end() ? Datum() : root->second, label);
    if (state.was[list] == list) state.was.set(list, graph.copy_node(list));
    graph.set_entries(list,
                      unpack_loans(graph, record.shared, expect_text(graph, packed, "`lent` or `borrowed`")));
  }
  return state;
}

}  // namespace

StateRecord StateRecord::read(const Graph& graph, Datum record) {
  const auto table = [&](std::string_view member) {
    return Datum::of_node(expect_table(graph, graph.get(record, member), fmt::format("`{}`", member)));
  };
  return {std::string(expect_text(graph, graph.get(record, key::name), "a state's `name`")),
          read_boot(graph, record),
          read_code(graph, record),
          table(key::globals),
          table(key::shared),
          graph.get(record, key::kept).is_nil() ? Datum() : table(key::kept),
          graph.get(record, Tag::tasks),
          graph.get(record, key::value),
          {graph.get(record, Tag::changes), graph.get(record, "links")},
          graph.get(record, "lent"),
          graph.get(record, "borrowed")};
}

Datum StateRecord::write(Graph& graph) const {
  std::vector<Field> fields = {{graph.intern(key::name), graph.add_string(name)},
                               {graph.intern(key::globals), globals},
                               {graph.intern(key::shared), shared},
                               {graph.intern(key::kept), kept},
                               {Tag::tasks, tasks},
                               {graph.intern(key::value), value},
                               {Tag::changes, changes.changed},
                               {graph.intern("links"), changes.links},
                               {graph.intern("lent"), lent},
                               {graph.intern("borrowed"), borrowed}};
  write_boot(graph, boot, fields);
  write_code(graph, code, fields);
  return graph.add_record(std::move(fields));
}

void Document::set_value(Graph& graph, Datum value, std::int64_t format) {
  std::vector<Field> fields = document_fields(graph, format);
  fields.push_back({graph.intern(key::value), value});
  graph.root = Datum::of_node(graph.add_node());
  graph.define(graph.root.node(), {}, fields);
}

void Document::set_root(Graph& graph, const Header& header, std::span<const Datum> states,
                        std::vector<Field> further) {
  std::ranges::copy(document_fields(graph, format_version), std::back_inserter(further));
  further.insert(further.end(), {{graph.intern("game"), graph.add_string(header.game)},
                                 {graph.intern("version"), Datum::of_integer(header.version)},
                                 {graph.intern("tick"), Datum::of_integer(header.tick)},
                                 {graph.intern("random"), graph.add_string(header.random)},
                                 {graph.intern("info"), header.info},
                                 {graph.intern("host"), header.host},
                                 {graph.intern(key::states), graph.add_list(states)}});
  graph.root = graph.add_record(std::move(further));
}

Document Document::decode(std::string_view bytes, const Limits& limits) {
  AnnexGraphs annexes;
  Graph graph = detail::decode(bytes, limits, &annexes);
  std::vector<Graph>& baselines = annexes[std::string(annex_members[0])];
  std::vector<Graph>& sources = annexes[std::string(annex_members[1])];
  if (baselines.size() != sources.size()) fail_invalid("it must have as many `sources` as `baselines`");
  std::vector<Program> programs;
  for (std::size_t i = 0; i < baselines.size(); ++i)
    programs.push_back({Baseline::of_document(std::move(baselines[i])),
                        std::make_shared<const Annex>(std::move(sources[i]))});
  return Document(std::move(graph), std::move(programs));
}

std::string Document::encode(bool as_text, const Limits& limits) const {
  Annexes annexes;
  for (const Program& each : programs_) {
    annexes[std::string(annex_members[0])].push_back(each.baseline.get());
    annexes[std::string(annex_members[1])].push_back(each.sources.get());
  }
  // The two states then have much the same text, far apart.
  const auto has_lent = [&](Datum state) { return !graph_.get(state, "lent").is_nil(); };
  return detail::encode(graph_, as_text, limits, annexes,
                        !programs_.empty() && std::ranges::any_of(state_nodes(graph_), has_lent));
}

bool Document::has_baselines() const {
  return graph_.get(graph_.root, "format").integer() >= 3 && !graph_.get(graph_.root, key::states).is_nil();
}

std::optional<Datum> Document::lone_value() const {
  if (!graph_.root.is_node() || !graph_.find_slot(graph_.root.node(), key::value)) return std::nullopt;
  return graph_.get(graph_.root, key::value);
}

std::string Document::game() const {
  const Datum name = graph_.get(graph_.root, "game");
  return name.is_nil() ? "" : std::string(expect_text(graph_, name, "`game`"));
}

std::int64_t Document::version() const {
  const Datum version = graph_.get(graph_.root, "version");
  return version.is_nil() && graph_.get(graph_.root, key::states).is_nil()
             ? 0
             : expect_integer(version, "`version`");
}

std::int64_t Document::tick() const {
  const bool is_absent =
      graph_.get(graph_.root, "tick").is_nil() && graph_.get(graph_.root, key::states).is_nil();
  return is_absent ? 0 : read_tick(graph_, graph_.root);
}

std::string Document::random() const {
  return std::string(expect_text(graph_, graph_.get(graph_.root, "random"), "`random`"));
}
nlohmann::json Document::info() const { return to_json(graph_, graph_.get(graph_.root, "info")); }
nlohmann::json Document::trail() const {
  return about("`trail`", [&] { return to_json(graph_, graph_.get(graph_.root, "trail")); });
}

Document Document::with_trail(const nlohmann::json& trail) const {
  Graph graph = graph_;
  graph.set(graph.root, "trail", add_json(graph, trail));
  return with_graph(std::move(graph));
}

bool Document::has_host_data() const { return !graph_.get(graph_.root, "host").is_nil(); }

nlohmann::json Document::host_data() const {
  return about("the host's data", [&] { return to_json(graph_, graph_.get(graph_.root, "host")); });
}

std::span<const Datum> state_nodes(const Graph& graph) {
  if (graph.get(graph.root, key::states).is_nil())
    fail(Code::other_game, "it is not a game's save: it has no `states`");
  return expect_list(graph, graph.get(graph.root, key::states), "`states`");
}

std::vector<StateRecord> Document::states() const {
  std::vector<StateRecord> records;
  for (const Datum state : state_nodes(graph_)) records.push_back(StateRecord::read(graph_, state));
  return records;
}

const Document::Program& Document::program(std::size_t state) const {
  if (programs_.size() != state_nodes(graph_).size())
    fail_invalid("it must have as many `baselines` as `states`");
  return programs_.at(state);
}

WholeState Document::whole_state(std::size_t index) const {
  const Datum self = state_nodes(graph_)[index];
  const Baseline& baseline = *program(index).baseline;
  WholeState state{{}, graph_.copy_with_room_for(baseline.graph()), self, StateRecord::read(graph_, self)};
  static_cast<Unfolded&>(state) = unfold_state(state.graph, state.record, baseline);
  return state;
}

Graph Document::view() const {
  Graph graph = graph_;
  if (!has_baselines()) {
    unfold_loans(graph);
    return graph;
  }
  const std::vector<StateRecord> records = states();
  for (std::size_t index = 0; index < records.size(); ++index)
    prepare_view(graph, state_nodes(graph_)[index],
                 unfold_state(graph, records[index], *program(index).baseline));
  return graph;
}

}  // namespace moonstate::detail
