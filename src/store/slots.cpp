#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <moonstate/files.hpp>
#include <moonstate/slots.hpp>

#include "common/fail.hpp"
#include "format/codec.hpp"
#include "format/host_json.hpp"
#include "format/reader.hpp"
#include "snapshot/path.hpp"
#include "store/slot_files.hpp"

namespace moonstate {
namespace {

using detail::backup_of;
using detail::fail;
using detail::is_there;
using detail::path_text;
using detail::slot_file;

Snapshot read_naming_backup(const std::filesystem::path& file, const Limits& limits, const char* owner) {
  try {
    return Snapshot::read(file, limits);
  } catch (const Error& error) {
    if (!is_there(backup_of(file))) throw;
    fail(error.code(), "{}; the {}'s previous save is in {}", error.what(), owner,
         path_text(backup_of(file)));
  }
}

/// A later format is expected to start as this one does.
void read_newer_header(Slot& slot, const std::string& text) {
  const nlohmann::json header = nlohmann::json::parse(text, nullptr, false);
  slot.is_too_new = true;
  if (!header.is_object()) return;
  if (header.contains("game") && header["game"].is_string()) slot.game = header["game"];
  if (header.contains("version") && header["version"].is_number_integer()) slot.version = header["version"];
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

Slots::Slots(std::filesystem::path folder, const Limits& limits, std::int64_t version)
    : folder_(folder.empty() ? "." : std::move(folder)), limits_(limits), version_(version) {}

void Slots::check_name(std::string_view name) {
  if (const char* fault = fault_in_name(name))
    fail("{} cannot name a slot: {}", detail::spell_string(name), fault);
}

void Slots::save(std::string_view name, const Snapshot& snapshot) const { save(name, snapshot, 1); }

void Slots::save(std::string_view name, const Snapshot& snapshot, int keep) const {
  detail::save_slot(detail::real_file_system(), folder_, name, snapshot, limits_, keep);
}

Snapshot Slots::load(std::string_view name) const {
  return read_naming_backup(slot_file(folder_, name), limits_, "slot");
}

nlohmann::json Slots::profile() const {
  const std::filesystem::path file = detail::profile_file(folder_);
  if (!is_there(file) && !is_there(backup_of(file))) return nlohmann::json::object();
  const Snapshot stored = read_naming_backup(file, limits_, "profile");
  const detail::Graph& graph = stored.graph();
  return detail::about(path_text(file),
                       [&] { return detail::to_json(graph, graph.get(graph.root, "value")); });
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
  return slots;
}

}  // namespace moonstate
