#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

namespace moonstate::detail {

/// `{"<type>": bytes}`, little-endian, in the narrowest of i8, i16, i32, f32 and f64 that keeps every bit.
nlohmann::json pack_numbers(const std::vector<double>& numbers);
std::vector<double> unpack_numbers(const nlohmann::json& packed);

}  // namespace moonstate::detail
