#pragma once

#include "merge/new_set_ups.hpp"

namespace moonstate::detail {

/// Which of a state's objects a site of the source has set up.
class Instances {
 public:
  struct Found {
    /// For variables, the globals.
    NodeId object = no_node;
    /// Whether the site is known to have run for it, and no rival may have made it instead.
    bool is_sure = false;
  };

  /// The tables that have `partners` are today's boot's, so the merge has dealt with them.
  Instances(SavedState& state, const SourceChange& source, const NewSetUps& set_ups,
            const NodeLinks& partners);

  std::vector<Found> of(const NewSetUps::Site& site);
  bool is_dormant(NodeId object) const { return is_dormant_[object]; }
  /// What a field gives, also through `__index`.
  Datum look_up(NodeId object, std::string_view name);
  /// Whether a call of that method on a value is sure to fail. A nil, a string or a host's object is not
  /// judged.
  bool lacks_method(Datum value, std::string_view name);
  /// The tables that have a site's function, or that it names as a metatable.
  std::vector<NodeId> classes_of(const NewSetUps::Site& site) const;

 private:
  using Site = NewSetUps::Site;

  const std::vector<NodeId>& chain_of(Datum metatable);
  std::vector<NodeId> members_of(const Site& site, bool with_classes) const;
  /// How many of the site's old fields an object has. -1 if it lacks one that it `needs_all`, or has another
  /// kind's text.
  int fit(const Site& site, NodeId object, bool needs_all) const;
  std::vector<Found> made_by(const Site& site);
  Datum field_of(Datum table, std::string_view name) const;
  std::vector<Found> reached_by(const Site& site) const;
  bool has_witness(const Site& site, NodeId object) const;

  SavedState& state_;
  const Graph& graph_;
  const SourceChange& source_;
  const NewSetUps& set_ups_;
  NodeMap<bool> is_dormant_;
  std::map<NodeId, std::vector<NodeId>> chains_, members_;
  std::map<ShapeId, std::vector<NodeId>> unpaired_;
  std::map<std::pair<std::string_view, std::size_t>, std::vector<NodeId>> holders_;
  /// The sites that make tables: by the first of their old fields, and by their classes.
  std::multimap<std::string_view, const Site*> makers_by_field_;
  std::multimap<NodeId, const Site*> makers_by_class_;
};

}  // namespace moonstate::detail
