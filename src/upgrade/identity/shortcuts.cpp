#include "upgrade/identity/shortcuts.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "graph/content.hpp"
#include "graph/expect.hpp"

namespace moonstate::detail {
namespace {

using OtherEdges = std::unordered_map<NodeId, std::vector<Edge>>;

constexpr std::size_t most_aliases = 3;
constexpr std::size_t most_slots_hashed = 256;
constexpr std::size_t hash_digits = 8;

bool is_inside(const OldBoot& baseline, NodeId part, NodeId whole) {
  while (baseline.depth(part) > baseline.depth(whole)) part = baseline.edge(part).parent;
  return part == whole;
}

/// The references to each object besides its owner's, less those that cannot be its home.
OtherEdges find_other_edges(const OldBoot& baseline) {
  using enum OldBoot::Role;
  const Graph& graph = baseline.graph();
  OtherEdges others;
  const auto add = [&](Edge edge, NodeId child) {
    const Edge& own = baseline.edge(child);
    if (baseline.role(child) == none || own.parent == no_node || own == edge) return;
    const bool is_metatable = graph.slot_key(edge.parent, edge.slot) == Tag::meta;
    const bool is_of_module =
        baseline.role(edge.parent) == whole && baseline.role(child) == named && graph.is_table(child);
    if (!is_metatable && !is_of_module && !is_inside(baseline, edge.parent, child))
      others[child].push_back(edge);
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (baseline.role(id) != none && baseline.depth(id) < longest_flat_name) for_each_child(graph, id, add);
  }
  return others;
}

std::string short_hash(const Hash& hash) { return hex_word(hash.value()).substr(0, hash_digits); }

/// A hash of each field, or of each upvalue, in ascending order.
std::vector<std::string> field_hashes_of(const OldBoot& baseline, NodeId id) {
  const Graph& graph = baseline.graph();
  std::vector<std::string> hashes;
  for (std::size_t slot = 0; slot < std::min(graph.slots(id).size(), most_slots_hashed); ++slot) {
    const Datum key = graph.slot_key(id, slot);
    const Datum value = graph.slots(id)[slot];
    if (key.is(Kind::tag) || (!graph.is_table(id) && !baseline.is_own_cell(value))) continue;
    hashes.push_back(short_hash(Hash()
                                    .add(content_hash(graph, key, 0))
                                    .add(content_hash(graph, inside_cell(graph, value), 1, {false, {}}))));
  }
  std::ranges::sort(hashes);
  return hashes;
}

/// An object that one of an entry's names leads to.
struct Claimant {
  NodeId node = no_node;
  std::int64_t votes = 0;
  bool has_identity = false;
  /// The entry's names account for all its references, so it has no other home.
  bool is_at_home = false;
  std::size_t shared_fields = 0;

  auto merit() const { return std::tuple(has_identity, is_at_home, shared_fields); }
};

class AliasReader {
 public:
  explicit AliasReader(NameReader& names)
      : from_(names.document()), names_(names), baseline_(names.baseline()) {}

  void read(Datum entry) {
    const auto paths = expect_list(from_, from_.get(entry, "names"), "an alias's `names`");
    if (paths.empty() || paths.size() > most_aliases + 1)
      fail_invalid("an alias must have 1 to {} names", most_aliases + 1);
    const bool is_cell = !from_.get(entry, "cell").is_nil();
    const auto find = [&](Datum path) { return names_.find(path, is_cell); };
    claimants_.clear();
    std::int64_t ambiguous = 0;
    bool has_left_list = false;
    for (const Datum path : paths) {
      const NameReader::Found at = find(path);
      ambiguous += at.is_ambiguous ? 1 : 0;
      const bool ends_with_identity =
          path.is_node() && !identity_of(from_, from_.items(path.node()).back()).key.is_nil();
      has_left_list |= at.is_ambiguous || (at.node == no_node && ends_with_identity);
      if (at.node == no_node) continue;
      const auto known = std::ranges::find(claimants_, at.node, &Claimant::node);
      ++(known == claimants_.end() ? claimants_.emplace_back(Claimant{at.node}) : *known).votes;
    }
    if (claimants_.empty() || claimants_[0].votes == std::ssize(paths)) return;
    // The closures that share an upvalue are equals, and any of them may stop using it.
    if (is_cell) return names_.redirect(paths[0], true, {claimants_[0].node});
    const Datum more = from_.get(entry, "more");
    const std::int64_t unlisted =
        more.is_nil() ? 0 : std::clamp<std::int64_t>(expect_integer(more, "`more`"), 0, INT32_MAX);
    identity_ = from_.get(entry, "identity");
    const Datum hashes = from_.get(entry, "marks");
    hashes_ = hashes.is_nil() ? "" : expect_text(from_, hashes, "`marks`");
    for (Claimant& claimant : claimants_) weigh(claimant, ambiguous + unlisted);
    std::ranges::stable_sort(claimants_, std::greater(), &Claimant::merit);
    const bool is_first = claimants_[0].node == find(paths[0]).node;
    const bool is_taken = claimants_.size() > 1 ? is_clear_winner() : is_plausible(is_first, has_left_list);
    const bool is_gone = claimants_.size() == 1 && !identity_.is_nil();
    names_.redirect(paths[0], false, {is_taken ? claimants_[0].node : no_node, !is_taken && !is_gone});
  }

 private:
  void weigh(Claimant& claimant, std::int64_t unaccounted) {
    const Graph& graph = baseline_.graph();
    if (!others_) others_ = find_other_edges(baseline_);
    claimant.has_identity =
        !identity_.is_nil() &&
        same_scalar(from_, identity_, graph, identity_of(graph, Datum::of_node(claimant.node)).value);
    claimant.is_at_home = std::ssize((*others_)[claimant.node]) + 1 <= claimant.votes + unaccounted;
    const std::vector<std::string> own = field_hashes_of(baseline_, claimant.node);
    for (std::size_t at = 0; at < hashes_.size(); at += hash_digits)
      claimant.shared_fields += std::ranges::binary_search(own, hashes_.substr(at, hash_digits)) ? 1U : 0U;
  }

  /// Whether it is in a list such as `{M.easy, M.hard}`, most of whose items have their homes elsewhere.
  bool is_in_index(NodeId id) const {
    return std::ranges::any_of(others_->at(id), [&](const Edge& edge) {
      const auto items = baseline_.graph().items(edge.parent);
      const auto owned = std::ranges::count_if(items, [&](Datum item) {
        return !item.is_node() || baseline_.edge(item.node()).parent == edge.parent;
      });
      return edge.slot < items.size() && items.size() > 1 && 2 * owned < std::ssize(items);
    });
  }

  /// Whether the only claimant is the object, though some of the names no longer lead to it.
  bool is_plausible(bool is_first, bool has_left_list) const {
    const Claimant& only = claimants_[0];
    if (only.has_identity) return true;
    if (is_first && is_in_index(only.node)) return true;
    if (!has_left_list && (only.is_at_home || (is_first && identity_.is_nil()))) return true;
    return identity_.is_nil() && only.shared_fields * hash_digits == hashes_.size();
  }

  /// Where the signs disagree, a refusal is better than another record.
  bool is_clear_winner() const {
    const Claimant& best = claimants_[0];
    return (identity_.is_nil() || best.has_identity) &&
           std::all_of(claimants_.begin() + 1, claimants_.end(), [&](const Claimant& other) {
             return best.has_identity != other.has_identity ||
                    (best.merit() != other.merit() && best.shared_fields >= other.shared_fields);
           });
  }

  const Graph& from_;
  NameReader& names_;
  const OldBoot& baseline_;
  std::optional<OtherEdges> others_;
  std::vector<Claimant> claimants_;
  Datum identity_;
  std::string_view hashes_;
};

}  // namespace

void read_aliases(Datum aliases, NameReader& names) {
  AliasReader reader(names);
  for (const Datum entry : expect_list(names.document(), aliases, "`aliases`")) reader.read(entry);
}

}  // namespace moonstate::detail
