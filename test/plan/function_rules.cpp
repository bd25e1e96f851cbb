#include "plan/function_rules.hpp"

#include "support/fake_state.hpp"

using namespace support;

namespace {

/// What a rule makes of the function `f` at `place`: its place among today's, or -1.
template <typename Rule>
int verdict_of(Rule rule, const std::vector<FakeFunction>& before, std::size_t place,
               const std::vector<FakeFunction>& after) {
  FakeState old(before);
  FakeState patched(after);
  const FunctionCode& saved = *old.namesakes("f").all.at(place);
  const FunctionCode* found = rule(patched.namesakes("f"), {saved.name, saved.fingerprint, saved.nth});
  return found == nullptr ? -1 : found->facts.line - 1;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(plan_tests)

BOOST_AUTO_TEST_CASE(a_name_decides_only_where_it_was_and_is_unique) {
  BOOST_TEST(verdict_of(function_by_sole_name, {{"f", 1}}, 0, {{"g", 1}, {"f", 2}}) == 1);
  BOOST_TEST(verdict_of(function_by_sole_name, {{"f", 1}}, 0, {{"f", 2}, {"f", 3}}) == -1);
  BOOST_TEST(verdict_of(function_by_sole_name, {{"f", 1}, {"f", 2}}, 0, {{"f", 2}}) == -1);
}

BOOST_AUTO_TEST_CASE(a_namesake_is_found_by_its_fingerprint) {
  BOOST_TEST(verdict_of(function_by_fingerprint, {{"f", 1}, {"f", 2}}, 0, {{"f", 3}, {"f", 2}, {"f", 1}}) ==
             2);
  BOOST_TEST(verdict_of(function_by_fingerprint, {{"f", 1}, {"f", 1}}, 1, {{"f", 1}, {"f", 1}}) == 1);
  BOOST_TEST(verdict_of(function_by_fingerprint, {{"f", 1}, {"f", 1}}, 1, {{"f", 1}, {"f", 2}}) == -1);
}

BOOST_AUTO_TEST_CASE(a_namesake_whose_strings_changed_is_found_by_its_shape) {
  BOOST_TEST(verdict_of(function_by_shape, {{"f", 1, 10}, {"f", 2, 20}}, 0, {{"f", 2, 20}, {"f", 3, 10}}) ==
             1);
  BOOST_TEST(verdict_of(function_by_shape, {{"f", 1, 10}, {"f", 2, 20}}, 0, {{"f", 4, 10}, {"f", 3, 10}}) ==
             -1);
}

BOOST_AUTO_TEST_SUITE_END()
