#pragma once

#include <moonstate/slots.hpp>

#include "store/durable.hpp"

namespace moonstate::detail {

/// `Slots::save` on a given disk.
void save_slot(FileSystem& disk, const std::filesystem::path& folder, std::string_view name,
               std::string_view bytes);

}  // namespace moonstate::detail
