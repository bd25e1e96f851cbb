#pragma once

#include "base/hash.hpp"

// A late module's record lists the fields that it first had, so that a load can tell a field that a patch has
// added from one that play has removed. Each is a hash of its path in the module's value.
namespace moonstate::detail {

/// `parent` is that of the table that the field is in; 0 for the module's value.
inline std::uint32_t path_hash(std::uint32_t parent, std::string_view key) {
  return static_cast<std::uint32_t>(Hash().add(parent).add(key).value() >> 32);
}

/// The same for the record in a list that has this `id` or `name`.
inline std::uint32_t item_path_hash(std::uint32_t list, std::string_view identity) {
  return path_hash(path_hash(list, "[]"), identity);
}

}  // namespace moonstate::detail
