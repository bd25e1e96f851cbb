#include "script/modules/program.hpp"

#include <algorithm>
#include <charconv>
#include <lua.hpp>

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "base/near_name.hpp"
#include "base/path_text.hpp"
#include "base/printable.hpp"
#include "script/modules/module_paths.hpp"
#include "script/modules/outline_file.hpp"

namespace moonstate::detail {
namespace {

std::optional<std::string> read_clean(const Source& source, const std::string& file) {
  std::optional<std::string> text = from_host(
      file, [&] { return source.read(file); }, Code::cannot_read);
  if (text && text->starts_with("\xef\xbb\xbf")) text->erase(0, 3);
  return text;
}

std::size_t hash_of_text(const std::optional<std::string>& text) {
  return text ? std::hash<std::string>()(*text) : 0;
}

}  // namespace

Program::Program(Source source, bool is_for_saver) : source_(std::move(source)) {
  if (!source_.read || !source_.list) fail("a Source needs both `read` and `list`");
  about(source_.label, [&] {
    const std::string* json = text("game.json");
    manifest_ = about("game.json", [&] { return read_manifest(json == nullptr ? "" : *json, is_for_saver); });
    aliases_in("");
    if (const std::string* outlines = is_for_saver ? text(outline_file_name) : nullptr)
      outlines_ = about(outline_file_name, [&] { return read_outline_file(*outlines); });
    find_states();
  });
}

void Program::find_states() {
  if (manifest_.is_for_saver) return void(states_["main"]);
  if (const std::string& entry = manifest_.entry; !entry.empty()) {
    if (text(entry) == nullptr) fail("game.json: \"entry\": there is no file {}", entry);
    states_["main"] = {{path_text(path_of(entry).stem()), entry}};
  } else {
    for (const std::string& name : list("states")) {
      if (!name.ends_with('/')) continue;
      const std::string state = name.substr(0, name.size() - 1);
      states_[state] = scripts_in("states/" + state);
    }
  }
  if (states_.empty() && (states_["main"] = scripts_in("")).empty())
    fail("no scripts: a game has *.lua files, or states/<state>/*.lua");
  if (manifest_.start.empty()) manifest_.start = states_.size() == 1 ? states_.begin()->first : "main";
  if (manifest_.start == "main" && !states_.contains("main"))
    fail("game.json must name the first state, as in \"start\": \"{}\"", states_.begin()->first);
  about("game.json: \"start\"", [&] { scripts_of(manifest_.start); });
}

std::vector<ScriptFile> Program::scripts_in(const std::string& folder) const {
  std::vector<ScriptFile> scripts;
  for (const std::string& entry : list(folder)) {
    if (entry.ends_with(".lua"))
      scripts.push_back(
          {entry.substr(0, entry.size() - 4), folder.empty() ? entry : fmt::format("{}/{}", folder, entry)});
  }
  std::ranges::sort(scripts, {}, &ScriptFile::name);
  return scripts;
}

const std::vector<ScriptFile>& Program::scripts_of(std::string_view state) const {
  if (const auto found = states_.find(state); found != states_.end()) return found->second;
  fail(Code::state_gone, "unknown state '{}'{}", printable(state), suggestion(state, state_names()));
}

std::vector<std::string> Program::state_names() const {
  std::vector<std::string> names;
  for (const auto& known : states_) names.push_back(known.first);
  return names;
}

/// A disk that ignores case opens a file by other spellings too.
std::string Program::spelling_of(const std::string& path) const {
  std::string own;
  for (std::string_view rest = path; !rest.empty();) {
    const std::string_view part = rest.substr(0, std::min(rest.find('/'), rest.size() - 1) + 1);
    rest.remove_prefix(part.size());
    const std::string folder = own.substr(0, own.empty() ? 0 : own.size() - 1);
    auto listing = listings_.find(folder);
    if (listing == listings_.end() || !listing->second.contains(part)) {
      const std::vector<std::string> names = list_all(folder);
      listing = listings_.insert_or_assign(folder, Names(names.begin(), names.end())).first;
    }
    const auto is_alike = [wanted = lower_case(part)](const std::string& name) {
      return lower_case(name) == wanted;
    };
    const Names& names = listing->second;
    const auto alike = names.contains(part) ? names.end() : std::ranges::find_if(names, is_alike);
    own += alike == names.end() ? part : *alike;
  }
  return own;
}

const std::map<std::string, std::string>& Program::aliases_in(const std::string& folder) const {
  static const std::map<std::string, std::string> none;
  if (const auto known = aliases_.find(folder); known != aliases_.end()) return known->second;
  const std::string file = folder.empty() ? ".luaurc" : folder + "/.luaurc";
  const std::string* json = text(file);
  if (json == nullptr) return none;
  return aliases_.emplace(folder, about(file, [&] { return read_aliases(*json); })).first->second;
}

/// What is absent is remembered so that its arrival is a change, but a game may ask for a new name each tick.
bool Program::may_remember_absence() const {
  constexpr std::size_t most_absences = 2048;
  return ++absences_ <= most_absences;
}

std::optional<std::string> Program::present_text(const std::string& file) const {
  std::optional<std::string> read = read_clean(source_, file);
  const auto outline = outlines_.find(file);
  return outline != outlines_.end() && (!read || read->starts_with(LUA_SIGNATURE)) ? outline->second
                                                                                   : std::move(read);
}

void Program::learn(const std::string& file, std::string text) const {
  files_[file].text = std::move(text);
  source_files_.erase(file);
}

const std::string* Program::text(const std::string& file) const {
  auto found = files_.find(file);
  if (found == files_.end()) {
    std::optional<std::string> read = present_text(file);
    if (!read && !may_remember_absence()) return nullptr;
    const std::size_t hash = hash_of_text(read);
    found = files_.emplace(file, File{std::move(read), hash}).first;
  }
  const std::optional<std::string>& text = found->second.text;
  if (!text) return nullptr;
  if (text->starts_with("\xff\xfe") || text->starts_with("\xfe\xff"))
    fail("{}: it is UTF-16 text; save it as UTF-8", file);
  return &*text;
}

std::optional<std::string> Program::spelling_if_there(const std::string& path) const {
  try {
    if (may_reach(*this, path) && text(path) != nullptr) return spelling_of(path);
  } catch (const Error&) {  // NOLINT(*-empty-catch): it may be no part of the game. If it is, running it
                            // gives the error.
  }
  return std::nullopt;
}

std::shared_ptr<const SourceFile> Program::file(const std::string& path) const {
  if (const auto known = source_files_.find(path); known != source_files_.end()) return known->second;
  if (spelling_if_there(path) != path) return nullptr;
  return source_files_[path] = std::make_shared<SourceFile>(*text(path));
}

std::vector<std::string> Program::paths() const {
  // Links may make a cycle.
  constexpr std::size_t most_folders = 10000;
  std::vector<std::string> files;
  std::vector<std::string> folders = {""};
  for (std::size_t next = 0; next < std::min(folders.size(), most_folders); ++next) {
    const std::string folder = folders[next];
    for (const std::string& entry : list_all(folder)) {
      if (entry.starts_with('.')) continue;
      const std::string path = folder.empty() ? entry : fmt::format("{}/{}", folder, entry);
      if (entry.ends_with('/')) folders.push_back(path.substr(0, path.size() - 1));
      if (entry.ends_with(".lua")) files.push_back(path);
    }
  }
  for (const auto& outline : outlines_) files.push_back(outline.first);
  std::ranges::sort(files);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  return files;
}

std::string Program::module_name(const std::string& path) const { return dotted_name(*this, path); }

std::vector<std::string> Program::list_all(const std::string& folder) const {
  return from_host(
      folder + "/", [&] { return source_.list(folder); }, Code::cannot_read);
}

std::vector<std::string> Program::read_list(const std::string& folder) const {
  std::vector<std::string> names = list_all(folder);
  // Editors and file managers leave such files beside scripts, and a game may keep its saves there.
  std::erase_if(names, [&](const std::string& name) {
    return name.starts_with('.') || !(name.ends_with(".lua") || (name.ends_with('/') && !folder.empty()));
  });
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> Program::list(const std::string& folder) const {
  if (const auto found = folders_.find(folder); found != folders_.end()) return found->second;
  std::vector<std::string> names = read_list(folder);
  if (!names.empty() || may_remember_absence()) folders_.emplace(folder, names);
  return names;
}

std::size_t Program::present_hash(const std::string& path, File& file) const {
  const std::optional<FileStamp> stamp = stamp_of_file(source_, path);
  if (!stamp || stamp != file.seen_stamp) file.seen_hash = hash_of_text(read_clean(source_, path));
  file.seen_stamp = stamp;
  return file.seen_hash;
}

std::uint64_t Program::digest(bool afresh) const {
  Hash hash;
  for (auto& [path, file] : files_) hash.add(afresh ? present_hash(path, file) : file.hash);
  for (const auto& [folder, known] : folders_) {
    for (const std::string& name : afresh ? read_list(folder) : known) hash.add(name);
  }
  return hash.value();
}

}  // namespace moonstate::detail
