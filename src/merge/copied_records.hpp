#pragma once

#include <array>

#include "merge/difference.hpp"
#include "syntax/set_ups.hpp"

namespace moonstate::detail {

/// Which of boot's records a table of play's may have been copied from, by the keys and values that they
/// share.
class CopiedRecords {
 public:
  /// The records that the table cannot be told to come from rather than from each other.
  struct Match {
    const std::vector<NodeId>* records = nullptr;
    /// Whether values agree that no function would have changed.
    bool is_proven = false;
    /// Whether it has too much of them for chance.
    bool is_likely = false;
  };

  explicit CopiedRecords(const MergeContext& context);

  /// A table may have been merged from several. Ask for one before those that it holds.
  std::vector<Match> find(NodeId table);

 private:
  /// What a copy is known by, from the surest: the values that no function writes, with its id; the id alone,
  /// since an earlier patch may have tuned the rest; the texts among those values; and nothing but its keys.
  enum Proof : std::uint8_t { by_values, by_id, by_texts, by_keys, proofs };

  /// The records that had one set of keys. An `id` or a `name` comes first.
  struct Family {
    std::vector<std::string_view> keys;
    std::array<std::unordered_map<std::uint64_t, std::vector<NodeId>>, proofs> records;
    /// By the shape of a table.
    std::map<ShapeId, bool> is_spelt_out;
  };

  struct Print {
    std::uint64_t hash = 0;
    std::size_t values = 0;
    /// Whether one of those is a text or a function.
    bool is_telling = false;
  };

  std::vector<std::string_view> named_keys(NodeId table) const;
  Print print_of(NodeId table, const Family& family, std::size_t proof) const;
  void add_record(NodeId record);
  std::size_t count_keys(NodeId table, const Family& family) const;
  std::vector<Family*> families_of(NodeId table);
  bool is_spelt_out(NodeId table, Family& family);
  std::optional<Match> match(NodeId table, Family& family);
  void note_parts(NodeId table, NodeId record);

  const MergeContext& context_;
  const SavedState& state_;
  const Graph& graph_;
  std::map<std::vector<std::string_view>, Family> families_;
  /// By a family's first key and no text; where that key is an id, also by it and each record's id.
  std::map<std::pair<std::string_view, std::string_view>, std::vector<Family*>> families_by_lead_;
  /// For a table inside a deep copy, the one at its place in the record.
  std::unordered_map<NodeId, std::vector<NodeId>> parts_;
  /// By file, and by function.
  std::map<std::string, std::multimap<std::size_t, Subject>> subjects_;
};

}  // namespace moonstate::detail
