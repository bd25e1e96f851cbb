#include "realm/load/migrations.hpp"

#include <algorithm>
#include "base/fail.hpp"
#include "base/near_name.hpp"
#include "document/keys.hpp"
#include "graph/record_id.hpp"
#include "script/modules/config_file.hpp"
#include "script/modules/modules.hpp"
#include "syntax/lexer.hpp"
#include "upgrade/identity/name_reader.hpp"

namespace moonstate::detail {
namespace {

constexpr std::array kind_words = {
    "a file", "a state", "a function or local", "a record", "a global", "a field", "an event", "the game"};

const char* words_for(std::string_view name) {
  return kind_words.at(static_cast<std::size_t>(Renames::kind_of(name)));
}

/// With the slashes of a save, however its path was typed.
std::string checked_name(std::string name) {
  if (Renames::kind_of(name) > Renames::Kind::global && name != "." && name != Renames::event_prefix)
    return name;
  const auto path_end = name.begin() + std::ssize(file_of_function(name));
  std::replace(name.begin(), path_end, '\\', '/');
  if (name.starts_with("./")) name.erase(0, 2);
  const Renames::Kind kind = Renames::kind_of(name);
  if (kind == Renames::Kind::state && name.ends_with('/')) name.pop_back();
  const bool is_stray = kind == Renames::Kind::global && name.find_first_of("/:#. ") != std::string::npos;
  if (name.empty() || is_stray || name.ends_with(':') || name.ends_with(Renames::record_mark) ||
      name == "states")
    fail(
        "\"{}\" is not spelt as a file (lib/a.lua), a state (states/town), a function or local "
        "(lib/a.lua:reward), a record (lib/a.lua:#sword), a global (Enemy), a field (.gold), an event "
        "(event:door_open) or the game (game:Old Name)",
        name);
  return name;
}

Renames::Names read_renames(const nlohmann::ordered_json& object) {
  const auto listed = object.value("renamed", nlohmann::ordered_json::object());
  if (!listed.is_object()) fail("\"renamed\" must be an object of old names and new ones");
  Renames::Names renamed;
  for (const auto& entry : listed.items()) {
    about(fmt::format("\"{}\"", entry.key()), [&] {
      if (!entry.value().is_string()) fail("its new name must be a string");
      const std::string from = checked_name(entry.key());
      const std::string to = checked_name(entry.value().get<std::string>());
      if (Renames::kind_of(from) != Renames::kind_of(to))
        fail("it is {}, and \"{}\" is {}", words_for(from), to, words_for(to));
      renamed.emplace(from, to);
    });
  }
  return renamed;
}

/// The ids of the records that the states have booted with, and the words of a file.
std::set<std::string> list_record_names(std::span<Realm* const> booted, std::string_view text) {
  std::set<std::string> names;
  for (const Realm* state : booted) {
    const Graph& graph = state->boot.value().baseline->graph();
    for (NodeId node = 0; node < graph.size(); ++node) {
      const Datum id = identity_of(graph, Datum::of_node(node)).value;
      names.insert(id.is(Kind::integer) ? std::to_string(id.integer())
                                        : std::string(graph.text_or_empty(id)));
    }
  }
  for (const Token& token : tokenize(text))
    names.emplace(token.kind == Token::Kind::string ? token.contents() : token.text);
  return names;
}

}  // namespace

void Migrations::run(const Script& script, Realm& state) {
  const std::string& file = script.file;
  protect(
      state.L(), [&](lua_State* L) { push_chunk(L, file); }, 0, 1);
  state.runtime->call(0, 1);
  const auto add_arguments = [&](lua_State* L) {
    if (!lua_isfunction(L, 1))
      fail(Code::script_error, "{}: a migration must return a function(globals, state_name)", file);
    push_registry(L, Registry::module_env);
    push_text(L, state.runtime->name);
  };
  protect(state.L(), add_arguments, 1, 3);
  state.runtime->call(2, 0);
}

Migrations::Migrations(const Program& program, std::int64_t from) : program_(program), from_(from) {
  for (const auto& entry : find_migration_files(program)) {
    const std::int64_t version = entry.first;
    const MigrationFiles& files = entry.second;
    if (version <= from) continue;
    if (const std::string* text = files.renames.empty() ? nullptr : program.text(files.renames)) {
      about(files.renames, [&] { read(files.renames, *text); });
      lines_.push_back(fmt::format("names to version {} with {}", version, files.renames));
    }
    if (files.script.empty()) continue;
    scripts_.push_back({version, files.script, steps_.size()});
    lines_.push_back(fmt::format("to version {} with {}", version, files.script));
  }
}

void Migrations::read(const std::string& file, std::string_view text) {
  const nlohmann::ordered_json object = parse_config(text, /*refuses_twins=*/true);
  for (const auto& entry : object.items()) {
    if (entry.key() != "renamed" && entry.key() != "removed" && entry.key() != "$schema")
      fail("unknown key \"{}\"{}", entry.key(), suggestion(entry.key(), {"renamed", "removed"}));
  }
  steps_.push_back({file, read_renames(object)});
  renames_.add_step(steps_.back().renamed, program_);
  const auto gone = object.value("removed", nlohmann::ordered_json::array());
  if (!gone.is_array() ||
      !std::all_of(gone.begin(), gone.end(), [](const auto& name) { return name.is_string(); }))
    fail("\"removed\" must be an array of names");
  for (const auto& name : gone) removed_.insert(checked_name(name.get<std::string>()));
}

std::string Migrations::next_file() const {
  const std::int64_t version = program_.manifest().version;
  return from_ < version ? fmt::format("migrations/{}.json", version)
                         : fmt::format("migrations/{0}.json, for \"version\": {0}", version + 1);
}

/// A state that is not on the stack has not booted, so there the source must tell.
bool Migrations::exists(const std::string& name, std::span<Realm* const> booted) const {
  const Renames::Kind kind = Renames::kind_of(name);
  if (kind == Renames::Kind::state)
    return std::ranges::count(program_.state_names(), name.substr(Renames::state_prefix.size())) != 0;
  if (kind == Renames::Kind::game)
    return name.substr(Renames::game_prefix.size()) == program_.manifest().name;
  // Their names may be put together as the game runs.
  if (kind == Renames::Kind::field || kind == Renames::Kind::event) return true;
  if (kind == Renames::Kind::global) {
    return std::ranges::any_of(booted,
                               [&](const Realm* state) {
                                 const Baseline& boot = *state->boot->baseline;
                                 return boot.graph().find_slot(boot.root(root::globals), name).has_value();
                               }) ||
           std::ranges::any_of(program_.paths(), [&](const std::string& path) {
             return program_.file(path) && program_.file(path)->assigned_globals(true).contains(name);
           });
  }
  const std::string path(file_of_function(name));
  const auto file = program_.file(path);
  // Running a file that is no Lua gives the better error.
  if (!file || kind == Renames::Kind::file || file->outline().empty()) return file != nullptr;
  if (kind == Renames::Kind::member) {
    return booted.empty() || booted[0]->catalog.find_named(name) != nullptr ||

           std::ranges::count(file->outline()[0].locals, name.substr(path.size() + 1), &Local::name) != 0;
  }
  const std::string id = name.substr(path.size() + Renames::record_mark.size());
  if (!record_names_.contains(path)) record_names_[path] = list_record_names(booted, *program_.text(path));
  return record_names_[path].contains(id);
}

/// Whether a migration after that step of the renames accounts for a name, so that the step needs no edit.
bool Migrations::has_gone_since(const std::string& name, std::size_t step) const {
  const auto mentions = [&](const Script& script) {
    const auto file = program_.file(script.file);
    return script.next_step > step && file &&
           std::ranges::any_of(file->syntax().tokens, [&](const Token& token) {
             return (token.kind == Token::Kind::string ? token.contents() : token.text) == name;
           });
  };
  return removed_.contains(name) || std::ranges::any_of(scripts_, mentions);
}

void Migrations::check_renames(std::span<Realm* const> booted) const {
  std::vector<Problem> problems;
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    for (const auto& [from, to] : steps_[step].renamed) {
      const std::string end = Renames::kind_of(to) >= Renames::Kind::global
                                  ? renames_.follow_global(to, step + 1)
                                  : renames_.follow(to, step + 1).name;
      if (exists(end, booted) || has_gone_since(end, step)) continue;
      problems.push_back({Code::other, "", steps_[step].file, 0,
                          fmt::format("{}: \"{}\" is renamed to \"{}\", {} that the game does not have; if a "
                                      "later version has removed it, list it under \"removed\"",
                                      steps_[step].file, from, end, words_for(end))});
    }
  }
  if (!problems.empty()) throw Error(std::move(problems));
}

}  // namespace moonstate::detail
