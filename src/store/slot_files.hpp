#pragma once

#include <moonstate/slots.hpp>
#include <moonstate/snapshot.hpp>

#include "store/durable.hpp"

// The files of a save folder, on a given disk.
namespace moonstate::detail {

inline constexpr int most_kept_saves = 1000;

/// Fails unless the name can be a slot's.
std::filesystem::path slot_file(const std::filesystem::path& folder, std::string_view name);
inline std::filesystem::path profile_file(const std::filesystem::path& folder) {
  return folder / "profile.dat";
}
inline std::filesystem::path backup_of(std::filesystem::path file) { return file += ".bak"; }
/// Fails where the system cannot tell, since a save that was taken for absent would be replaced.
bool is_there(const std::filesystem::path& file);
/// Fails where the disk takes this slot's file for another slot's, as one that ignores case does.
void expect_own_file(const std::filesystem::path& file);
std::string read_save_file(const std::filesystem::path& file, const Limits& limits);
/// Reads a slot's file or the profile, and notes that this process knows what it holds.
Snapshot read_known(FileSystem& disk, const std::filesystem::path& file, const Limits& limits);

/// As scripts and the C API list it.
nlohmann::json json_of(const Slot& slot);
/// Reads no more of the file than it must.
Snapshot read_header(const std::filesystem::path& file, const Limits& limits);

/// Fails unless that many can rotate under this name.
void check_rotation(std::string_view name, std::int64_t keep);
void save_slot(FileSystem& disk, const std::filesystem::path& folder, std::string_view name,
               const Snapshot& snapshot, const Limits& limits = {}, int keep = 1);
void save_profile(FileSystem& disk, const std::filesystem::path& folder, const nlohmann::json& data,
                  const Limits& limits = {});

}  // namespace moonstate::detail
