#include "base/rank_sort.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

BOOST_AUTO_TEST_SUITE(graph_tests)

BOOST_AUTO_TEST_CASE(a_sort_by_rank_is_a_stable_sort_whatever_the_ranks) {
  using Ranked = std::pair<std::uint32_t, int>;
  std::mt19937 random(1);  // NOLINT(cert-msc*)
  for (int size = 0; size < 60; ++size) {
    std::vector<Ranked> items;
    items.reserve(60);
    for (int place = 0; place < size; ++place) items.emplace_back(random() % 30 - 1, place);
    std::vector<Ranked> expected = items;
    std::ranges::stable_sort(expected, {}, &Ranked::first);
    moonstate::detail::sort_by_rank(items, 20, [](const Ranked& item) { return item.first; });
    BOOST_TEST((items == expected));
  }
}

BOOST_AUTO_TEST_SUITE_END()
