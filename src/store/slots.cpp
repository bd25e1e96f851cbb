#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <moonstate/files.hpp>

#include "common/fail.hpp"
#include "format/codec.hpp"
#include "format/reader.hpp"
#include "snapshot/path.hpp"
#include "store/slot_files.hpp"

namespace moonstate {
namespace {

using detail::fail;
using detail::path_text;

std::filesystem::path slot_file(const std::filesystem::path& folder, std::string_view name) {
  Slots::check_name(name);
  return folder / detail::path_of(std::string(name) + ".sav");
}

std::filesystem::path backup_of(std::filesystem::path file) { return file += ".bak"; }

bool is_there(const std::filesystem::path& file) {
  std::error_code ignored;
  return std::filesystem::exists(file, ignored);
}

Snapshot read_header(const std::filesystem::path& file, const Limits& limits) {
  std::ifstream in(file, std::ios::binary);
  if (!in) fail("cannot read: {}", std::generic_category().message(errno));
  return Snapshot(std::make_shared<const detail::Graph>(detail::decode_header(in, limits)));
}

/// `.v2` or `.format3` for a save that a build of this `version` could not load for its age; else empty.
std::string suffix_if_newer(const std::filesystem::path& file, std::int64_t version) {
  if (!is_there(file)) return "";
  try {
    // The newer build may have had wider limits.
    const std::int64_t own =
        read_header(file, {.save_bytes = std::size_t{1} << 31, .nesting = 1000}).version();
    return own > version ? fmt::format(".v{}", own) : "";
  } catch (const detail::NewerFormat& newer) {
    return fmt::format(".format{}", newer.format);
  } catch (const Error&) {
    return "";
  }
}

/// What a save by a build of this `version` must not lose of the slot's files.
std::vector<detail::KeptCopy> copies_to_keep(const std::filesystem::path& file, std::int64_t version) {
  std::vector<detail::KeptCopy> copies;
  const auto keep_if_newer = [&](const std::filesystem::path& original) {
    const std::string suffix = suffix_if_newer(original, version);
    if (suffix.empty()) return;
    std::string own = read_file(original);
    const auto holds_another = [&](const std::filesystem::path& place) {
      const auto planned =
          std::ranges::find(copies, place, [](const detail::KeptCopy& copy) { return copy.file; });
      return planned != copies.end() || (is_there(place) && read_file(place) != own);
    };
    std::filesystem::path place = std::filesystem::path(file) += suffix;
    for (int copy = 2; holds_another(place); ++copy)
      place = std::filesystem::path(file) += fmt::format("{}-{}", suffix, copy);
    copies.push_back({place, std::move(own), true});
  };
  std::string bytes = is_there(file) ? read_file(file) : "";
  keep_if_newer(file);
  // A damaged save must not push out a good backup.
  if (bytes.empty() || !detail::is_whole(bytes)) return copies;
  // Beside a whole save that is kept, its own backup adds nothing.
  if (copies.empty() || suffix_if_newer(backup_of(file), version) != suffix_if_newer(file, version))
    keep_if_newer(backup_of(file));
  copies.push_back({backup_of(file), std::move(bytes)});
  return copies;
}

bool is_device_name(std::string_view name) {
  std::string stem(name.substr(0, name.find('.')));
  stem.erase(stem.find_last_not_of(' ') + 1);
  for (char& letter : stem) letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 32) : letter;
  constexpr std::array plain = {"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"};
  if (std::ranges::find(plain, stem) != plain.end()) return true;
  if (!stem.starts_with("COM") && !stem.starts_with("LPT")) return false;
  const std::string port = stem.substr(3);
  return (port.size() == 1 && port[0] >= '0' && port[0] <= '9') || port == "¹" || port == "²" || port == "³";
}

const char* fault_in_name(std::string_view name) {
  if (name.empty()) return "it is empty";
  if (name.size() > 200) return "it is longer than 200 bytes";
  if (std::ranges::any_of(name, [](unsigned char byte) { return byte < 32 || byte == 127; }))
    return "it holds a control character";
  if (name.find_first_of(R"(/\<>:"|?*)") != std::string_view::npos)
    return R"(it holds one of / \ < > : " | ? *)";
  if (name.front() == '.' || name.back() == '.' || name.back() == ' ')
    return "it starts with a dot, or ends with a dot or a space";
  if (!detail::is_utf8(name)) return "it is not UTF-8";
  return is_device_name(name) ? "Windows keeps it for a device" : nullptr;
}

}  // namespace

void detail::save_slot(FileSystem& disk, const std::filesystem::path& folder, std::string_view name,
                       const Snapshot& snapshot, const Limits& limits) {
  const std::filesystem::path file = slot_file(folder, name);
  const std::string bytes = snapshot.to_bytes(limits);
  make_folder(disk, folder);
  replace_file(disk, file, bytes, [&] { return copies_to_keep(file, snapshot.version()); });
}

Slots::Slots(std::filesystem::path folder, const Limits& limits)
    : folder_(folder.empty() ? "." : std::move(folder)), limits_(limits) {}

void Slots::check_name(std::string_view name) {
  if (const char* fault = fault_in_name(name))
    fail("{} cannot name a slot: {}", detail::spell_string(name), fault);
}

void Slots::save(std::string_view name, const Snapshot& snapshot) const {
  detail::save_slot(detail::real_file_system(), folder_, name, snapshot, limits_);
}

Snapshot Slots::load(std::string_view name) const {
  const std::filesystem::path file = slot_file(folder_, name);
  try {
    return Snapshot::read(file, limits_);
  } catch (const Error& error) {
    if (!is_there(backup_of(file))) throw;
    fail(error.code(), "{}; the slot's previous save is in {}", error.what(), path_text(backup_of(file)));
  }
}

Snapshot Slots::load_backup(std::string_view name) const {
  return Snapshot::read(backup_of(slot_file(folder_, name)), limits_);
}

bool Slots::remove(std::string_view name) const {
  const std::filesystem::path file = slot_file(folder_, name);
  if (!is_there(folder_)) return false;
  try {
    detail::FileSystem& disk = detail::real_file_system();
    const std::shared_ptr<void> lock = disk.lock(folder_, detail::lock_patience);
    const bool had_backup = disk.remove(backup_of(file));
    const bool had_save = disk.remove(file);
    disk.sync_folder(folder_);
    return had_save || had_backup;
  } catch (const std::system_error& error) {
    detail::fail_to_write(path_text(file), "remove", error.code());
  }
}

std::vector<Slot> Slots::list() const {
  std::map<std::string, Slot> found;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, failure)) {
    const bool is_backup = entry.path().extension() == ".bak";
    const std::filesystem::path save = is_backup ? entry.path().stem() : entry.path().filename();
    const std::string name = path_text(save.stem());
    if (save.extension() == ".sav" && !fault_in_name(name)) found[name].has_backup |= is_backup;
  }
  if (failure && is_there(folder_))
    fail(Code::cannot_read, "{}: cannot list: {}", path_text(folder_), failure.message());
  std::vector<Slot> slots;
  for (auto& [name, slot] : found) {
    slot.name = name;
    const std::filesystem::path file = slot_file(folder_, name);
    try {
      const Snapshot header = read_header(file, limits_);
      slot.tick = header.tick();
      slot.info = header.info();
    } catch (const Error& error) {
      slot.error = fmt::format("{}: {}", path_text(file), error.what());
    }
    slots.push_back(std::move(slot));
  }
  return slots;
}

}  // namespace moonstate
