// The merge's first step: telling what the source wrote from what boot generated.
#pragma once

#include <map>

#include "merge/chance.hpp"
#include "merge/side.hpp"
#include "merge/source_change.hpp"

namespace moonstate::detail {

/// A value of either side, and a variable or a key under which it stands there.
struct Named {
  std::string_view name;
  Datum value;
  /// The names and the id of the table that has it.
  std::span<const std::string_view> records = {};
};

class Evidence {
 public:
  enum Age : bool { old, fresh };

  /// Where nothing is known, or both sides are of one program, everything counts as written.
  Evidence(const Side& old_side, const Side& new_side) : old_(old_side), new_(new_side) {}
  /// Unless a boot `is_repeatable`, only the source can tell.
  Evidence(const Side& old_side, const Side& new_side, const SourceChange& source, const Chance& chance,
           bool is_repeatable);

  /// Whether the patch has taken this literal from the old source, or put it in the new one.
  bool is_spelled(Age age, Named named) const;
  bool is_spelled(std::string_view name, Datum was, Datum now) const {
    return is_spelled(old, {name, was}) && is_spelled(fresh, {name, now});
  }

  /// These take a node of the new boot, and say whether a value, or its keys and items, owe nothing to chance
  /// or counting.
  bool is_steady(NodeId holder, Datum key, std::string_view name) const {
    return is_trusting() || (is_repeatable_ && !chance_->decides(holder, key) && !is_counted(name));
  }
  bool has_steady_shape(NodeId holder) const {
    return is_trusting() || (is_repeatable_ && !chance_->shapes(holder));
  }

  /// Whether the game's own counter or generator may have made it. Those can end a boot where they did
  /// before, and yet
  /// have given out their values in another order.
  bool is_counted(std::string_view name) const;
  /// Whether the source gives that key a constructor, so that it is no mere shortcut to a table.
  bool is_home(std::string_view key) const {
    return !is_trusting() && source_->usage().constructed.contains(key);
  }

  /// `holder` is the new boot's, on either side.
  bool is_written_key(Age age, Datum key, NodeId holder) const;
  /// A record's `id` or `name`, unless that is generated. Otherwise nil.
  Datum written_id(Age age, NodeId record) const;
  bool is_generated_id(Age age, Datum key, Datum value) const;

 private:
  bool is_trusting() const { return source_ == nullptr; }
  const Side& side(Age age) const { return age == old ? old_ : new_; }
  const std::vector<std::string>& targets_of(std::string_view name) const;
  bool has_counter_moved() const;

  const Side& old_;
  const Side& new_;
  const SourceChange* source_ = nullptr;
  const Chance* chance_ = nullptr;
  bool is_repeatable_ = true;
  Usage::Names counted_;
  mutable std::map<std::string, std::vector<std::string>, std::less<>> targets_;
};

}  // namespace moonstate::detail
