#include <algorithm>
#include <cmath>
#include <moonstate/fastlist.hpp>
#include <numeric>

#include "base/fail.hpp"
#include "graph/packed_numbers.hpp"
#include "script/bindings/host_functions.hpp"

namespace moonstate::detail {
namespace {

using Index = std::int64_t;

std::size_t checked_size(Index size) {
  constexpr Index most = Index{1} << 28;
  if (size < 0 || size > most) fail("a FastList's length must be from 0 to {}, not {}", most, size);
  return static_cast<std::size_t>(size);
}

Index length_of(const FastList& list) { return std::ssize(list.numbers); }

void check_lengths(const FastList& a, const FastList& b) {
  if (length_of(a) != length_of(b))
    fail("the lengths of the lists differ: {} and {}", length_of(a), length_of(b));
}

template <typename Change>
void change_each(FastList& list, Change change) {
  for (double& number : list.numbers) number = change(number);
}

template <typename Combine>
void combine_into(FastList& list, const FastList& other, Combine combine) {
  check_lengths(list, other);
  std::transform(list.numbers.begin(), list.numbers.end(), other.numbers.begin(), list.numbers.begin(),
                 combine);
}

template <typename Change>
FastList changed(FastList list, Change change) {
  change_each(list, change);
  return list;
}

template <typename Combine>
FastList combined(FastList list, const FastList& other, Combine combine) {
  combine_into(list, other, combine);
  return list;
}

/// Binds an operator, with a list or a number on either side, and its form that works in place.
template <typename Operation>
void bind_arithmetic(Type<FastList>& type, const std::string& name) {
  const auto with_right = [](double b) { return [b](double a) { return Operation()(a, b); }; };
  const auto with_left = [](double a) { return [a](double b) { return Operation()(a, b); }; };
  type.method("__" + name, [](const FastList& a, const FastList& b) { return combined(a, b, Operation()); })
      .method("__" + name, [=](const FastList& a, double b) { return changed(a, with_right(b)); })
      .method("__" + name, [=](double a, const FastList& b) { return changed(b, with_left(a)); })
      .method(name, [](FastList& a, const FastList& b) { combine_into(a, b, Operation()); }, {"other"})
      .method(name, [=](FastList& a, double b) { change_each(a, with_right(b)); }, {"other"});
}

FastList linspace(double first, double last, Index count) {
  FastList list{std::vector<double>(checked_size(count), first)};
  const double step = (last - first) / static_cast<double>(count - 1);
  for (std::size_t i = 1; i < list.numbers.size(); ++i) list.numbers[i] += static_cast<double>(i) * step;
  if (count > 1) list.numbers.back() = last;
  return list;
}

FastList from_table(const nlohmann::json& table) {
  if (!table.is_array() || !std::ranges::all_of(table, &nlohmann::json::is_number))
    fail("an array of numbers is expected");
  return {table.get<std::vector<double>>()};
}

/// The bounds count as those of `string.sub` do.
FastList slice(const FastList& list, std::optional<Index> first, std::optional<Index> last) {
  const Index length = length_of(list);
  const auto position = [&](Index given) {
    return given < 0 ? std::max(given, -length - 1) + length + 1 : given;
  };
  const Index start = std::clamp<Index>(position(first.value_or(1)), 1, length + 1) - 1;
  const Index end = std::clamp(position(last.value_or(-1)), start, length);
  return {{list.numbers.begin() + start, list.numbers.begin() + end}};
}

FastList concat(FastList list, const FastList& other) {
  checked_size(length_of(list) + length_of(other));
  list.numbers.insert(list.numbers.end(), other.numbers.begin(), other.numbers.end());
  return list;
}

void set_item(FastList& list, Index at, double number) {
  if (at < 1 || at > length_of(list) + 1)
    fail("index {} is outside a FastList of length {}", at, length_of(list));
  if (at > length_of(list)) return list.numbers.push_back(number);
  list.numbers[static_cast<std::size_t>(at - 1)] = number;
}

std::optional<double> item(const FastList& list, Index at) {
  if (at < 1 || at > length_of(list)) return std::nullopt;
  return list.numbers[static_cast<std::size_t>(at - 1)];
}

template <typename Before>
std::optional<double> extreme(const FastList& list) {
  const auto found = std::min_element(list.numbers.begin(), list.numbers.end(), Before());
  return found == list.numbers.end() ? std::nullopt : std::optional(*found);
}

double dot(const FastList& a, const FastList& b) {
  check_lengths(a, b);
  return std::inner_product(a.numbers.begin(), a.numbers.end(), b.numbers.begin(), 0.0);
}

FastList clamp(const FastList& list, double low, double high) {
  if (!(low <= high)) fail("clamp needs low <= high, not {} and {}", low, high);
  return changed(list, [=](double number) { return std::clamp(number, low, high); });
}

FastList lerp(const FastList& from, const FastList& to, double t) {
  return combined(from, to, [t](double a, double b) { return a + (b - a) * t; });
}

}  // namespace

void bind_fastlist(Bindings& bindings) {
  bindings.module("@moonstate/fastlist")
      .function("new", [] { return FastList(); })
      .function("zeros", [](Index count) { return FastList{std::vector<double>(checked_size(count))}; },
                {"count"})
      .function("linspace", linspace, {"first", "last", "count"})
      .function("from", from_table, {"numbers"});
  Type<FastList> type = bindings.type<FastList>("FastList");
  bind_arithmetic<std::plus<>>(type, "add");
  bind_arithmetic<std::minus<>>(type, "sub");
  bind_arithmetic<std::multiplies<>>(type, "mul");
  bind_arithmetic<std::divides<>>(type, "div");
  type.method("__unm", [](const FastList& list) { return changed(list, std::negate<>()); })
      .method("negate", [](FastList& list) { change_each(list, std::negate<>()); })
      .method("__len", length_of)
      .method("__index", item)
      .method("__newindex", set_item)
      .method("__concat", concat)
      .method("__tostring", [](const FastList& list) { return fmt::format("FastList({})", length_of(list)); })
      .method("append", [](FastList& list, double number) { list.numbers.push_back(number); }, {"number"})
      .method("to_table", [](const FastList& list) { return list.numbers; })
      .method("slice", slice, {"first", "last"})
      .method("concat", concat, {"other"})
      .method("min", extreme<std::less<>>)
      .method("max", extreme<std::greater<>>)
      .method(
          "sum",
          [](const FastList& list) { return std::accumulate(list.numbers.begin(), list.numbers.end(), 0.0); })
      .method("dot", dot, {"other"})
      .method("clamp", clamp, {"low", "high"})
      .method("lerp", lerp, {"other", "t"})
      .method("floor",
              [](const FastList& list) { return changed(list, [](double x) { return std::floor(x); }); })
      .saved([](const FastList& list) { return pack_numbers(list.numbers); },
             [](const nlohmann::json& data) { return FastList{unpack_numbers(data)}; })
      .self_contained()
      .weighs([](const FastList& list) { return list.numbers.size() * sizeof(double); });
}

}  // namespace moonstate::detail
