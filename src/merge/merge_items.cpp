#include <algorithm>
#include <unordered_map>
#include <utility>

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/record_id.hpp"
#include "merge/difference.hpp"

namespace moonstate::detail {
namespace {

using Age = Evidence::Age;

class ListMerger {
 public:
  ListMerger(const MergeContext& context, NodeId table)
      : context_(context),
        graph_(context.state.graph),
        boot_(context.boot.graph),
        table_(table),
        partner_(context.pairing.partner(table)),
        before_(graph_.items(context.state.was[table])),
        after_(boot_.items(partner_)),
        list_{{table, {}, context.ownership.name_of(table, graph_, {})}, {partner_, {}}} {}

  std::optional<Difference> run() {
    using enum Difference::Verdict;
    if (std::ranges::equal(before_, after_, [&](Datum a, Datum b) { return context_.pairing.is_same(a, b); }))
      return std::nullopt;
    match_items();
    const Ownership& ownership = context_.ownership;
    const bool is_hosts = ownership.label_of(table_) == root::held;
    const bool is_steady = context_.evidence.has_steady_shape(partner_) &&
                           std::ranges::none_of(ownership.names_of(table_), [&](std::string_view name) {
                             return context_.evidence.is_counted(name);
                           });
    const bool is_written = is_hosts || is_steady || is_spelled();
    if (const std::string_view claim = ownership.claim_on_items(table_); !claim.empty()) {
      list_.stay(is_plays, std::string(claim));
      add_new_items(is_steady && !ownership.is_pinned(table_, {}), !ownership.is_pinned(table_, {}));
    } else if (!is_written) {
      list_.stay(is_generated);
      add_new_items(false, true);
    } else if (const std::string_view places = ownership.claim_on_places(table_);
               !places.empty() && !keeps_places()) {
      list_.stay(is_plays, std::string(places));
      add_last_items();
    } else if (!is_hosts && has_doubtful_records()) {
      list_.stay(is_plays,
                 "play has changed or kept a record without an `id` or a `name`, for which the new list has "
                 "no sure place");
    } else {
      list_.items.emplace();
      for (const Datum item : after_) list_.items->push_back({item, true});
    }
    return std::move(list_);
  }

 private:
  static constexpr std::size_t none = SIZE_MAX;

  void match_items() {
    std::unordered_map<std::uint64_t, std::vector<std::size_t>> places;
    const auto key_of = [](const Graph& graph, Datum item, NodeId fresh) {
      return item.is_node() && !graph.has(item.node(), Tag::name) ? fresh : content_hash(graph, item, 0);
    };
    for (std::size_t at = after_.size(); at-- > 0;)
      places[key_of(boot_, after_[at], after_[at].node())].push_back(at);
    matches_.assign(before_.size(), none);
    is_matched_.resize(after_.size());
    for (std::size_t at = 0; at < before_.size(); ++at) {
      const auto found =
          places.find(key_of(graph_, before_[at],
                             before_[at].is_node() ? context_.pairing.partner(before_[at].node()) : no_node));
      if (found == places.end() || found->second.empty()) continue;
      is_matched_[matches_[at] = found->second.back()] = true;
      found->second.pop_back();
    }
  }

  /// Whether the patch has added or removed one of an item's literals, or its function.
  bool is_spelled(Age age, Datum item) const {
    if (age == Age::old ? context_.has_lost_function(item) : context_.has_new_function(item)) return true;
    const Graph& graph = age == Age::old ? graph_ : boot_;
    const auto names = context_.ownership.names_of(table_);
    const auto is_literal = [&](Datum value) {
      return std::ranges::any_of(names,
                                 [&](std::string_view name) {
                                   return context_.evidence.is_spelled(age, {name, value});
                                 }) ||
             context_.evidence.is_spelled(age, {"", value}) ||
             context_.evidence.is_spelled(age, {"insert#2", value});
    };
    if (!item.is_node()) return is_literal(item);
    const NodeId contents = age == Age::old && context_.state.was[item.node()] != no_node
                                ? context_.state.was[item.node()]
                                : item.node();
    const Datum id = context_.evidence.written_id(age, item.node());
    return graph.is_table(contents) &&
           std::ranges::any_of(graph.entries(Datum::of_node(contents)), [&](const Field& field) {
             if (field.value.is_node() || (!id.is_nil() && field.value != id)) return false;
             return field.key.is(Kind::string)
                        ? context_.evidence.is_spelled(age, {graph.text(field.key), field.value})
                        : is_literal(field.value);
           });
  }

  /// Whether the source has the items' ids, or the strings that they are, in the order of the list.
  bool is_in_order_of_source(Age age) const {
    const Graph& graph = age == Age::old ? graph_ : boot_;
    std::vector<Word> words;
    for (const Datum item : age == Age::old ? before_ : after_) {
      const Datum name = item.is_node() ? context_.evidence.written_id(age, item.node()) : item;
      if (!name.is(Kind::string)) return false;
      words.push_back(word_of(FileSyntax::string, graph.text(name)));
    }
    return context_.source.has_order(age == Age::old, words);
  }
  bool is_spelled() const {
    const bool is_tuned =
        before_.size() == after_.size() && std::ranges::equal(before_, after_, [&](Datum a, Datum b) {
          return context_.pairing.is_same(a, b) || (is_spelled(Age::old, a) && is_spelled(Age::fresh, b));
        });
    if (is_tuned) return true;
    std::size_t next = 0;
    bool is_reordered = false;
    for (std::size_t at = 0; at < before_.size(); ++at) {
      if (matches_[at] == none && !is_spelled(Age::old, before_[at])) return false;
      if (matches_[at] != none && std::exchange(next, matches_[at]) > matches_[at]) is_reordered = true;
    }
    if (is_reordered && !(is_in_order_of_source(Age::old) && is_in_order_of_source(Age::fresh))) return false;
    for (std::size_t at = 0; at < after_.size(); ++at) {
      if (!is_matched_[at] && !is_spelled(Age::fresh, after_[at])) return false;
    }
    return true;
  }

  /// Whether each old item is still at its place, or has only been tuned there.
  bool keeps_places() const {
    for (std::size_t at = 0; at < before_.size(); ++at) {
      if (at >= after_.size()) return false;
      const bool is_number = before_[at].is(Kind::integer) || before_[at].is(Kind::number);
      const bool is_tuned = !before_[at].is_node() && before_.size() == after_.size() &&
                            (is_number || (matches_[at] == none && !is_matched_[at]));
      if (!context_.pairing.is_same(before_[at], after_[at]) && !is_tuned) return false;
    }
    return true;
  }

  bool has_doubtful_records() const {
    bool has_new_ones = false, has_nameless_new_ones = false;
    for (std::size_t at = 0; at < after_.size(); ++at) {
      if (is_matched_[at] || !is_table(boot_, after_[at]) ||
          context_.pairing.old_partner(after_[at].node()) != no_node)
        continue;
      has_new_ones = true;
      has_nameless_new_ones =
          has_nameless_new_ones || context_.evidence.written_id(Age::fresh, after_[at].node()).is_nil();
    }
    return has_new_ones && std::ranges::any_of(before_, [&](Datum item) {
             if (!is_table(graph_, item) || context_.pairing.partner(item.node()) != no_node ||
                 context_.has_lost_function(item))
               return false;
             return (context_.ownership.is_touched(item) || context_.ownership.is_held(item)) &&
                    (has_nameless_new_ones || context_.evidence.written_id(Age::old, item.node()).is_nil());
           });
  }

  std::vector<Difference::Item>& keep_saved_items() {
    list_.items.emplace();
    for (const Datum item : graph_.items(table_)) list_.items->push_back({item, false});
    return *list_.items;
  }

  /// The saved items stay, less those of boot's whose function is gone.
  void add_new_items(bool is_steady, bool takes_any) {
    std::vector<Difference::Item>& items = keep_saved_items();
    std::set<std::uint64_t> ids;
    for (const auto& item : items) {
      if (const Datum id = identity_of(graph_, item.value).value; !id.is_nil())
        ids.insert(content_hash(graph_, id, 0));
    }
    bool has_changed =
        std::erase_if(items, [&](const auto& item) {
          return context_.has_lost_function(item.value) &&
                 (is_closure(graph_, item.value) || identity_of(graph_, item.value).key.is_nil());
        }) != 0;
    for (std::size_t at = 0; takes_any && at < after_.size(); ++at) {
      const Datum item = after_[at];
      if (is_matched_[at] || !item.is_node()) continue;
      const Datum id = context_.evidence.written_id(Age::fresh, item.node());
      const bool has_new_id = !id.is_nil() && !ids.contains(content_hash(boot_, id, 0)) &&
                              (is_steady || is_spelled(Age::fresh, item));
      if (!has_new_id && !context_.has_new_function(item)) continue;
      items.push_back({item, true});
      has_changed = true;
    }
    if (!has_changed) list_.items.reset();
  }

  void add_last_items() {
    std::size_t first = after_.size();
    while (first > 0 && !is_matched_[first - 1]) --first;
    if (first == after_.size() || before_.empty() || matches_.back() != first - 1) return;
    std::vector<Difference::Item>& items = keep_saved_items();
    for (const Datum item : after_.subspan(first)) items.push_back({item, true});
  }

  const MergeContext& context_;
  const Graph& graph_;
  const Graph& boot_;
  NodeId table_, partner_;
  std::span<const Datum> before_, after_;
  Difference list_;
  std::vector<std::size_t> matches_;
  std::vector<bool> is_matched_;
};

}  // namespace

std::optional<Difference> merge_items(const MergeContext& context, NodeId table) {
  return ListMerger(context, table).run();
}

}  // namespace moonstate::detail
