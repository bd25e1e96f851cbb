#pragma once

#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

// The literals that a file's top level gives to fields and locals, as in `price = 5`. By these a load tells
// what a patch has tuned from what the file computes, without running its old text.
namespace moonstate::detail {

using Literal = std::variant<bool, std::int64_t, double, std::string_view>;

/// `record` is empty unless the field's constructor stands in another. Then it is the text of its `id` or
/// `name`, or else its key there.
std::uint32_t literal_hash(std::string_view record, std::string_view key, const Literal& value);

/// Ascending, and as often as each occurs. Throws Error for what has no tokens.
std::vector<std::uint32_t> hash_literals(std::string_view text);

}  // namespace moonstate::detail
