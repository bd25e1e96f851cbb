#pragma once

#include <moonstate/limits.hpp>
#include <nlohmann/json_fwd.hpp>
#include <set>

#include "document/changes.hpp"

// A save as a type. Each member that is read stands beside the code that writes it. A document is untrusted,
// so reading a member fails with its name where that is wrong.
namespace moonstate::detail {

/// What a state's boot was given, so that a load can give it the same.
struct BootRecord {
  std::int64_t tick = 0;
  /// The generator, as `Random` spells it.
  std::string random;
  /// The files that it ran last, for what was handed to the state.
  std::vector<std::string> required;
  /// Two for each seed that it took after reading a clock.
  std::vector<std::int64_t> seeds;
  /// Whether it read the generator, a clock or anything else that may differ from one boot to the next.
  bool has_read_chance = false;
  /// Whether it read something that no second boot can be made to vary.
  bool has_read_outside = false;
};

/// The code of a state that is not simply that of its files.
struct SavedCode {
  /// What `load` was given during play.
  struct Text {
    std::optional<std::string> name;
    std::string text;
  };
  /// By what stands for their files in a `$fn`.
  std::map<std::string, Text, std::less<>> texts;
  /// The files that may have run more than once.
  std::set<std::string, std::less<>> repeated_files;
  /// Those that scripts have required, in a host's own state.
  std::set<std::string, std::less<>> c_modules = {};
};

/// One of a save's states.
struct StateRecord {
  static StateRecord read(const Graph& graph, Datum record);
  Datum write(Graph& graph) const;

  std::string name;
  BootRecord boot;
  SavedCode code;
  Datum globals;
  Datum shared;
  /// These may be nil. `value` is a list of the one value that a Saver was asked for.
  Datum kept;
  Datum tasks;
  Datum value;
  Changes changes;
  /// Nil, or what `pack_loans` has taken out of those roots.
  Datum lent;
  Datum borrowed;
};

/// A state with all its contents, in a graph of its own that a load may change.
struct WholeState : Unfolded {
  Graph graph;
  /// Its node among the graph's states.
  Datum self;
  StateRecord record;
};

class Document {
 public:
  /// What a game's save has besides its states.
  struct Header {
    std::string game;
    std::int64_t version = 0;
    std::int64_t tick = 0;
    std::string random;
    Datum info;
    Datum host;
  };

  struct Program {
    std::shared_ptr<const Baseline> baseline;
    std::shared_ptr<const Annex> sources;
  };

  explicit Document(Graph graph, std::vector<Program> programs = {})
      : graph_(std::move(graph)), programs_(std::move(programs)) {}
  /// Gives a graph the root of a lone value's save.
  static void set_value(Graph& graph, Datum value, std::int64_t format = value_format);
  /// Gives a graph the root of a game's save, with any further members.
  static void set_root(Graph& graph, const Header& header, std::span<const Datum> states,
                       std::vector<Field> further = {});

  static Document decode(std::string_view bytes, const Limits& limits);
  std::string encode(bool as_text, const Limits& limits) const;

  /// The same baselines and sources around another graph.
  Document with_graph(Graph graph) const { return Document(std::move(graph), programs_); }
  /// A golden file's; null for any other.
  nlohmann::json trail() const;
  Document with_trail(const nlohmann::json& trail) const;

  /// As a file has it.
  const Graph& graph() const { return graph_; }

  /// Whether its states are written against baselines that it holds, as they are from format 3 on.
  bool has_baselines() const;
  /// Nothing unless it is a lone value's.
  std::optional<Datum> lone_value() const;
  /// Empty and 0 for a lone value.
  std::string game() const;
  std::int64_t version() const;
  std::int64_t tick() const;
  std::string random() const;
  nlohmann::json info() const;
  bool has_host_data() const;
  nlohmann::json host_data() const;

  /// Fails unless it is a game's save.
  std::vector<StateRecord> states() const;
  /// These need baselines.
  const Program& program(std::size_t state) const;
  WholeState whole_state(std::size_t state) const;
  /// For people: every state whole, less the code that boot put in it and less moonstate's own records.
  Graph view() const;

 private:
  Graph graph_;
  std::vector<Program> programs_;
};

/// The nodes of a graph's states.
std::span<const Datum> state_nodes(const Graph& graph);

}  // namespace moonstate::detail
