#include <algorithm>
#include <cmath>
#include <utility>

#include "base/hash.hpp"
#include "graph/content.hpp"
#include "json/runs.hpp"
#include "json/side_fields.hpp"

// Keys fall into classes by their hash. Most classes hold integers or whole floats but not both, and need no
// positions; so an edit elsewhere in the document cannot disturb them.
namespace moonstate::detail {
namespace {

/// Items, and keys that are neither strings nor tags, are all in class 0.
using KeyClass = std::uint16_t;
constexpr std::size_t class_count = std::size_t{1} << 16;

enum Holds : std::uint8_t { integers = 1, whole_floats = 2, both = 3 };

bool is_whole_float(Datum value) {
  return value.is(Kind::number) && value.number() == std::trunc(value.number());
}

struct Number {
  Datum value;
  KeyClass key;
  NodeId node;
  std::size_t slot;
  /// The node's place in the traversal.
  std::uint64_t turn;
};

/// A graph's numbers in the order of the traversal.
class Numbers {
 public:
  Numbers(const Graph& graph, const Traversal& traversal) : graph_(graph), traversal_(traversal) {
    for (ShapeId shape = 0; shape < graph.shape_count(); ++shape) {
      first_key_.push_back(classes_.size());
      for (const Datum key : graph.shape_keys(shape)) {
        const bool is_name = key.is(Kind::string) || key.is(Kind::tag);
        classes_.push_back(
            is_name ? static_cast<KeyClass>(content_hash(graph, key, 0) % (class_count - 1) + 1) : 0);
      }
    }
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    std::uint64_t turn = 0;
    for (const NodeId id : traversal_.order) {
      const auto slots = graph_.slots(id);
      const std::size_t items = graph_.items(id).size();
      const KeyClass* keys = classes_.data() + first_key_[graph_.shape(id)];
      for (std::size_t slot = 0; slot < slots.size(); ++slot) {
        if (slots[slot].is(Kind::integer) || slots[slot].is(Kind::number))
          visit(Number{slots[slot], slot < items ? KeyClass{0} : keys[slot - items], id, slot, turn});
      }
      ++turn;
    }
  }

 private:
  const Graph& graph_;
  const Traversal& traversal_;
  std::vector<KeyClass> classes_;
  /// By shape, into `classes_`.
  std::vector<std::size_t> first_key_;
};

/// Where the numbers of the mixed classes stand, and what they are. While either holds, so do the gaps.
struct Witnesses {
  Hash places;
  Hash values;

  void add(const Number& number) {
    const Datum value = number.value;
    places.add(number.turn << 32 | number.slot);
    values.add(std::bit_cast<std::uint64_t>(value.is(Kind::number) ? value.number()
                                                                   : static_cast<double>(value.integer())));
  }
};

void write_classes(const std::vector<std::uint8_t>& holds, Holds which, std::string& out) {
  RunWriter steps(out);
  std::int64_t previous = 0;
  for (auto at = holds.begin(); (at = std::find(at, holds.end(), which)) != holds.end(); ++at)
    steps.add(at - holds.begin() - std::exchange(previous, at - holds.begin()));
  steps.flush();
  out += '/';
}

void read_classes(std::vector<std::uint8_t>& holds, Holds which, std::string_view text) {
  RunReader steps(text);
  KeyClass key = 0;
  for (std::size_t count = 0; count < class_count; ++count) {
    const auto step = steps.next();
    if (!step) break;
    key = static_cast<KeyClass>(key + static_cast<KeyClass>(*step));
    holds[key] = which;
  }
}

}  // namespace

std::string write_floats(const Graph& graph, const Traversal& traversal) {
  // One pass in the order of memory spares most saves the rest.
  if (std::ranges::none_of(graph.all_values(), is_whole_float)) return "";
  const Numbers numbers(graph, traversal);
  std::vector<std::uint8_t> holds(class_count);
  // An array that an edit adds must not become floats for the sake of another array.
  holds[0] = integers;
  bool any_mixed = false;
  numbers.for_each([&](const Number& number) {
    const std::uint8_t kind = number.value.is(Kind::integer) ? integers
                              : is_whole_float(number.value) ? whole_floats
                                                             : 0;
    if ((kind & ~holds[number.key]) != 0) any_mixed |= (holds[number.key] |= kind) == both;
  });
  std::string text;
  write_classes(holds, whole_floats, text);
  if (!any_mixed) return text;
  write_classes(holds, both, text);
  Witnesses witnesses;
  std::string runs;
  RunWriter gaps(runs);
  std::int64_t gap = 0;
  numbers.for_each([&](const Number& number) {
    if (holds[number.key] != both) return;
    witnesses.add(number);
    ++gap;
    if (is_whole_float(number.value)) gaps.add(std::exchange(gap, 0));
  });
  gaps.flush();
  return fmt::format("{}{}/{}/{}", text, hex_word(witnesses.places.value()),
                     hex_word(witnesses.values.value()), runs);
}

void repair_floats(Graph& graph, const Traversal& traversal, std::string_view text) {
  std::vector<std::uint8_t> holds(class_count);
  read_classes(holds, whole_floats, take_part(text));
  read_classes(holds, both, take_part(text));
  const std::string_view places = take_part(text);
  const std::string_view values = take_part(text);
  Witnesses witnesses;
  RunReader gaps(text);
  std::int64_t gap = gaps.next().value_or(0);
  Numbers(graph, traversal).for_each([&](const Number& number) {
    bool was_float = holds[number.key] == whole_floats;
    if (holds[number.key] == both) {
      witnesses.add(number);
      was_float = gap > 0 && --gap == 0;
      if (was_float) gap = gaps.next().value_or(0);
    }
    if (was_float && number.value.is(Kind::integer))
      graph.set_slot(number.node, number.slot, Datum::of_number(static_cast<double>(number.value.integer())));
  });
  if (!places.empty() && places != hex_word(witnesses.places.value()) &&
      values != hex_word(witnesses.values.value())) {
    fail(Code::damaged,
         "a tool such as jq has rewritten floats like 2.0 as integers, and numbers were added or removed "
         "among them, so they cannot be told apart; edit with a tool that keeps numbers, or delete `floats` "
         "to accept integers");
  }
}

}  // namespace moonstate::detail
