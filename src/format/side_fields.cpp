#include "format/side_fields.hpp"

#include <charconv>
#include <cmath>

#include "common/fail.hpp"
#include "common/hash.hpp"
#include "snapshot/content.hpp"

namespace moonstate::detail {
namespace {

/// Writes integers with commas between; `7x3` is three sevens.
class RunWriter {
 public:
  explicit RunWriter(std::string& out) : out_(out), start_(out.size()) {}

  void add(std::int64_t value) {
    if (count_ != 0 && value != value_) flush();
    value_ = value;
    ++count_;
  }
  void flush() {
    if (count_ == 0) return;
    std::array<char, 48> text;  // NOLINT(*-member-init): only what is written is read
    char* end = text.data();
    if (out_.size() != start_) *end++ = ',';
    end = std::to_chars(end, end + 20, value_).ptr;
    if (count_ > 1) {
      *end++ = 'x';
      end = std::to_chars(end, end + 20, count_).ptr;
    }
    out_.append(text.data(), end);
    count_ = 0;
  }

 private:
  std::string& out_;
  std::size_t start_;
  std::int64_t value_ = 0;
  std::uint64_t count_ = 0;
};

class RunReader {
 public:
  explicit RunReader(std::string_view text) : at_(text.data()), end_(text.data() + text.size()) {}

  std::optional<std::int64_t> next() {
    if (count_ == 0) {
      if (at_ == end_) return std::nullopt;
      count_ = 1;
      auto read = std::from_chars(at_, end_, value_);
      if (read.ec == std::errc() && read.ptr != end_ && *read.ptr == 'x')
        read = std::from_chars(read.ptr + 1, end_, count_);
      if (read.ec != std::errc() || count_ == 0) fail("the save is invalid: `order` or `floats` is garbled");
      at_ = read.ptr == end_ ? end_ : read.ptr + 1;
    }
    --count_;
    return value_;
  }

 private:
  const char* at_;
  const char* end_;
  std::int64_t value_ = 0;
  std::uint64_t count_ = 0;
};

std::pair<std::string_view, std::string_view> split_at_slash(std::string_view text) {
  const std::size_t slash = text.find('/');
  return {text.substr(0, slash), slash == std::string_view::npos ? "" : text.substr(slash + 1)};
}

/// Changes whenever a value could have moved to another position of the traversal.
std::string structure_hash(const Graph& graph, const Traversal& traversal) {
  std::vector<std::uint64_t> shapes(graph.shape_count());
  for (ShapeId shape = 0; shape < graph.shape_count(); ++shape) {
    Hash hash;
    for (const Datum key : graph.shape_keys(shape)) hash.add(key.is_node() ? 0 : content_hash(graph, key, 0));
    shapes[shape] = hash.value();
  }
  Hash hash;
  for (const NodeId id : traversal.order) hash.add(shapes[graph.shape(id)] + graph.items(id).size());
  return hex_word(hash.value());
}

}  // namespace

std::string write_order(const Graph& graph, const Traversal& traversal) {
  std::string ranks;
  std::string eras;
  if (graph.births.empty()) return ranks;
  ranks.reserve(traversal.order.size() * 4);
  RunWriter rank_runs(ranks);
  RunWriter era_runs(eras);
  std::int64_t previous = 0;
  bool any_era = false;
  for (const NodeId id : traversal.order) {
    const Birth birth = graph.birth(id);
    rank_runs.add(birth.rank == 0 ? 0 : birth.rank - previous);
    era_runs.add(birth.era);
    if (birth.rank != 0) previous = birth.rank;
    any_era |= birth.era != 0;
  }
  rank_runs.flush();
  era_runs.flush();
  return any_era ? ranks + '/' + eras : std::move(ranks);
}

void read_order(Graph& graph, const Traversal& traversal, std::string_view text) {
  const auto [ranks, eras] = split_at_slash(text);
  RunReader rank_runs(ranks);
  RunReader era_runs(eras);
  graph.births.resize(graph.size());
  std::uint32_t previous = 0;
  for (const NodeId id : traversal.order) {
    const auto step = static_cast<std::uint32_t>(rank_runs.next().value_or(0));
    previous += step;
    graph.births[id] = {step == 0 ? 0 : previous, static_cast<std::uint32_t>(era_runs.next().value_or(0))};
  }
}

std::string write_floats(const Graph& graph, const Traversal& traversal) {
  std::string text = structure_hash(graph, traversal) + '/';
  RunWriter gaps(text);
  std::int64_t gap = 0;
  for (const NodeId id : traversal.order) {
    for (const Datum value : graph.slots(id)) {
      ++gap;
      if (value.is(Kind::number) && value.number() == std::trunc(value.number()))
        gaps.add(std::exchange(gap, 0));
    }
  }
  gaps.flush();
  return text;
}

void repair_floats(Graph& graph, const Traversal& traversal, std::string_view text) {
  const auto [hash, runs] = split_at_slash(text);
  if (hash != structure_hash(graph, traversal)) {
    fail(
        "a tool such as jq has rewritten floats like 2.0 as integers, and values were added or removed, so "
        "they "
        "cannot be told apart; edit with a tool that keeps numbers, or delete `floats` to accept integers");
  }
  RunReader gaps(runs);
  std::int64_t gap = gaps.next().value_or(0);
  for (const NodeId id : traversal.order) {
    for (std::size_t slot = 0; slot < graph.slots(id).size() && gap > 0; ++slot) {
      if (--gap != 0) continue;
      const Datum value = graph.slots(id)[slot];
      if (value.is(Kind::integer))
        graph.set_slot(id, slot, Datum::of_number(static_cast<double>(value.integer())));
      gap = gaps.next().value_or(0);
    }
  }
}

}  // namespace moonstate::detail
