#pragma once

#include <moonstate/slots.hpp>

#include "store/durable.hpp"

namespace moonstate::detail {

/// `Slots::save` on a given disk.
void save_slot(FileSystem& disk, const std::filesystem::path& folder, std::string_view name,
               const Snapshot& snapshot, const Limits& limits = {});

}  // namespace moonstate::detail
