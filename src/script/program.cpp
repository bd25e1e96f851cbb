#include "script/program.hpp"

#include <charconv>

#include "common/fail.hpp"
#include "common/hash.hpp"
#include "common/near_name.hpp"
#include "common/path_text.hpp"

namespace moonstate::detail {
namespace {

std::optional<std::string> read_clean(const Source& source, const std::string& file) {
  std::optional<std::string> text = from_host(file, [&] { return source.read(file); });
  if (text && text->starts_with("\xef\xbb\xbf")) text->erase(0, 3);
  return text;
}

}  // namespace

Program::Program(Source source) : source_(std::move(source)) {
  if (!source_.read || !source_.list) fail("a Source needs both `read` and `list`");
  about(source_.label, [&] {
    if (const std::string* json = text("game.json"))
      manifest_ = about("game.json", [&] { return read_manifest(*json); });
    if (const std::string* json = text(".luaurc"))
      aliases_ = about(".luaurc", [&] { return read_aliases(*json); });
    find_states();
  });
}

void Program::find_states() {
  for (const std::string& entry : list("states")) {
    if (!entry.ends_with('/')) continue;
    const std::string state = entry.substr(0, entry.size() - 1);
    states_[state] = scripts_in("states/" + state);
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
  std::vector<std::string> names;
  for (const auto& known : states_) names.push_back(known.first);
  // The name may come from a file, and a message is one line.
  std::string shown(state);
  std::ranges::replace_if(
      shown, [](unsigned char byte) { return byte < ' '; }, '?');
  fail("unknown state '{}'{}", shown, suggestion(state, names));
}

std::map<std::int64_t, std::string> Program::migrations() const {
  std::map<std::int64_t, std::string> found;
  for (const ScriptFile& script : scripts_in("migrations")) {
    std::int64_t version = 0;
    const char* end = script.name.data() + script.name.size();
    if (std::from_chars(script.name.data(), end, version).ptr != end) continue;
    if (!found.emplace(version, script.file).second)
      fail("{} and {} are both the migration to version {}", found[version], script.file, version);
  }
  return found;
}

bool Program::may_reach(std::string_view file) const {
  const std::filesystem::path path = path_of(file).lexically_normal();
  const auto is_under = [&](const std::string& folder) {
    const std::filesystem::path rest = path.lexically_relative(path_of(folder).lexically_normal());
    return !rest.empty() && *rest.begin() != "..";
  };
  return is_under(".") ||
         std::ranges::any_of(aliases_, [&](const auto& alias) { return is_under(alias.second); });
}

const std::string* Program::text(const std::string& file) const {
  auto found = files_.find(file);
  if (found == files_.end()) found = files_.emplace(file, read_clean(source_, file)).first;
  const std::optional<std::string>& text = found->second;
  if (!text) return nullptr;
  if (text->starts_with("\xff\xfe") || text->starts_with("\xfe\xff"))
    fail("{}: it is UTF-16 text; save it as UTF-8", file);
  return &*text;
}

std::vector<std::string> Program::list_all(const std::string& folder) const {
  return from_host(folder + "/", [&] { return source_.list(folder); });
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

const std::vector<std::string>& Program::list(const std::string& folder) const {
  const auto found = folders_.find(folder);
  return found != folders_.end() ? found->second : folders_.emplace(folder, read_list(folder)).first->second;
}

std::uint64_t Program::digest(bool afresh) const {
  Hash hash;
  for (const auto& [file, known] : files_) {
    const std::optional<std::string> text = afresh ? read_clean(source_, file) : known;
    hash.add(text ? std::hash<std::string>()(*text) : 0);
  }
  for (const auto& [folder, known] : folders_) {
    for (const std::string& name : afresh ? read_list(folder) : known) hash.add(name);
  }
  return hash.value();
}

}  // namespace moonstate::detail
