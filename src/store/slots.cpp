#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <moonstate/files.hpp>
#include <moonstate/slots.hpp>

#include "base/fail.hpp"
#include "document/document.hpp"
#include "graph/path.hpp"
#include "json/codec.hpp"
#include "json/host_json.hpp"
#include "json/reader.hpp"
#include "store/slot_files.hpp"
#include "store/slot_names.hpp"

namespace moonstate {
namespace {

using detail::backup_of;
using detail::fail;
using detail::is_there;
using detail::path_text;
using detail::slot_file;

/// Nothing if it is missing or damaged.
std::optional<nlohmann::json> read_profile(const std::filesystem::path& file, const Limits& limits) {
  try {
    const Snapshot stored = detail::read_known(detail::real_file_system(), file, limits);
    const detail::Datum value = stored.document().lone_value().value_or(detail::Datum());
    if (value.is_nil()) return std::nullopt;
    return detail::to_json(stored.document().graph(), value);
  } catch (const Error& error) {
    if (error.code() != Code::not_found && error.code() != Code::damaged) throw;
    return std::nullopt;
  }
}

void date_slots(std::vector<Slot>& slots, const std::filesystem::path& folder) {
  std::vector<std::pair<std::optional<detail::FileTime>, Slot*>> dated;
  for (Slot& slot : slots) {
    const std::filesystem::path file = slot_file(folder, slot.name);
    std::optional<detail::FileTime> written = detail::time_written(file);
    if (!written) written = detail::time_written(backup_of(file));
    if (written) slot.time = std::chrono::floor<std::chrono::seconds>(written->time_since_epoch()).count();
    dated.emplace_back(written, &slot);
  }
  std::ranges::stable_sort(dated, [](const auto& a, const auto& b) { return a.first > b.first; });
  int rank = 0;
  for (const auto& entry : dated) entry.second->rank = ++rank;
}

/// A later format is expected to start as this one does.
void read_newer_header(Slot& slot, const std::string& text) {
  const nlohmann::json header = nlohmann::json::parse(text, nullptr, false);
  slot.is_too_new = true;
  if (!header.is_object()) return;
  if (header.contains("game") && header["game"].is_string()) slot.game = header["game"].get<std::string>();
  if (header.contains("version") && header["version"].is_number_integer())
    slot.version = header["version"].get<std::int64_t>();
}

}  // namespace

Slots::Slots(std::filesystem::path folder, const Limits& limits, std::int64_t version)
    : folder_(folder.empty() ? "." : std::move(folder)), limits_(limits), version_(version) {}

void Slots::check_name(std::string_view name) {
  // The slots that stand beside it have longer names.
  constexpr std::size_t longest = 210;
  if (detail::stem_of_slot(name).size() > longest)
    fail("{} cannot name a slot: its file's name would be longer than {} bytes", detail::spell_string(name),
         longest);
}

void Slots::save(std::string_view name, const Snapshot& snapshot) const { save(name, snapshot, 1); }

void Slots::save(std::string_view name, const Snapshot& snapshot, int keep) const {
  detail::save_slot(detail::real_file_system(), folder_, name, snapshot, limits_, keep);
}

Snapshot Slots::load(std::string_view name) const {
  const std::filesystem::path file = slot_file(folder_, name);
  try {
    return detail::read_known(detail::real_file_system(), file, limits_);
  } catch (const Error& error) {
    if (!is_there(backup_of(file))) throw;
    fail(error.code(), "{}; the slot's previous save is in {}", error.what(), path_text(backup_of(file)));
  }
}

nlohmann::json Slots::profile() const {
  const std::filesystem::path file = detail::profile_file(folder_);
  for (const std::filesystem::path& each : {file, backup_of(file)}) {
    if (std::optional<nlohmann::json> data = is_there(each) ? read_profile(each, limits_) : std::nullopt)
      return std::move(*data);
  }
  return nlohmann::json::object();
}

void Slots::set_profile(const nlohmann::json& data) const {
  detail::save_profile(detail::real_file_system(), folder_, data, limits_);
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
    detail::expect_own_file(file);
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
  for (const std::filesystem::path& entry : detail::file_names_in(folder_, failure)) {
    const bool is_backup = entry.extension() == ".bak";
    const std::filesystem::path save = is_backup ? entry.stem() : entry;
    const std::optional<std::string> name = detail::slot_of_stem(path_text(save.stem()));
    if (save.extension() == ".sav" && name) found[*name].has_backup |= is_backup;
  }
  if (failure && is_there(folder_))
    fail(Code::cannot_read, "{}: cannot list: {}", path_text(folder_), failure.message());
  std::vector<Slot> slots;
  for (auto& [name, slot] : found) {
    slot.name = name;
    const std::filesystem::path file = slot_file(folder_, name);
    try {
      const Snapshot header = detail::read_header(file, limits_);
      slot.game = header.game();
      slot.version = header.version();
      slot.is_too_new = slot.version > version_;
      slot.tick = header.tick();
      slot.info = header.info();
    } catch (const Error& error) {
      if (const auto* newer = dynamic_cast<const detail::NewerFormat*>(&error))
        read_newer_header(slot, newer->header);
      slot.error = fmt::format("{}: {}", path_text(file), error.what());
    }
    slots.push_back(std::move(slot));
  }
  date_slots(slots, folder_);
  return slots;
}

nlohmann::json detail::json_of(const Slot& slot) {
  return {{"name", slot.name},
          {"tick", slot.tick},
          {"info", slot.info},
          {"game", slot.game},
          {"version", slot.version},
          {"too_new", slot.is_too_new},
          {"has_backup", slot.has_backup},
          {"time", slot.time},
          {"rank", slot.rank},
          {"error", slot.error}};
}

}  // namespace moonstate
