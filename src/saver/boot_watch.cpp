#include "saver/boot_watch.hpp"

#include <algorithm>
#include <cstring>

#include "saver/adoption.hpp"
#include "saver/c_modules.hpp"
#include "saver/engine_tables.hpp"
#include "saver/stock_lua.hpp"
#include "script/modules/module_paths.hpp"
#include "script/modules/modules.hpp"
#include "vm/layout/frames.hpp"

namespace moonstate::detail {
namespace {

/// Pushes the closure that the base had under that name, if it runs one of these functions.
bool push_base_closure(lua_State* L, const char* name, lua_CFunction stock, lua_CFunction watched) {
  raw_field(L, push_registry(L, Registry::permanents), name);
  const lua_CFunction function = lua_tocfunction(L, -1);
  if ((function != stock && function != watched) || lua_getupvalue(L, -1, 1) == nullptr) return false;
  lua_insert(L, -2);
  return true;
}

}  // namespace

BootWatch::BootWatch(Runtime& runtime) : runtime_(runtime) {
  protect(runtime.L(), [this](lua_State* L) {
    if (push_base_closure(L, "require", stock_lua().require, watched_require))
      redirect_closure(L, -1, watched_require);
    if (push_base_closure(L, "math.random", stock_lua().random, watched_random) &&
        lua_rawlen(L, -2) == sizeof(Random))
      generator_ = lua_touserdata(L, -2);
    redirect_generator(L, watched_random, watched_randomseed);
    // A script that makes its own Saver is running already.
    lua_Debug frame;
    for (int level = 0; lua_getstack(L, level, &frame) != 0; ++level) note_chunk(L, frame);
    if (lua_gethook(L) == nullptr) lua_sethook(L, on_call, LUA_MASKCALL, 0);
  });
}

BootWatch* BootWatch::find(lua_State* L) {
  if (Vm::find(L) == nullptr) return nullptr;
  std::optional<BootWatch>& watch = static_cast<Adoption&>(Runtime::of(L).world).watch;
  return watch ? &*watch : nullptr;
}

void BootWatch::redirect_generator(lua_State* L, lua_CFunction random, lua_CFunction randomseed) {
  if (generator_ == nullptr) return;
  if (push_base_closure(L, "math.random", stock_lua().random, watched_random))
    redirect_closure(L, -1, random);
  if (push_base_closure(L, "math.randomseed", stock_lua().randomseed, watched_randomseed))
    redirect_closure(L, -1, randomseed);
}

void BootWatch::replay(const Random& first, std::vector<std::int64_t> seeds) {
  is_replaying = true;
  set_generator(replayed_ = first);
  runtime_.boot_notes.seeds = std::move(seeds);
}

void BootWatch::end_boot() {
  const bool has_seen_all = lua_gethook(runtime_.L()) == on_call;
  runtime_.boot_notes.has_read_outside |= !has_seen_all;
  if (has_seen_all) lua_sethook(runtime_.L(), nullptr, 0, 0);
  // Beside the engine's own hook, any file may have run.
  const std::vector<std::string> unseen =
      has_seen_all ? std::vector<std::string>() : runtime_.program->paths();
  protect(runtime_.L(), [&](lua_State* L) {
    redirect_generator(L, stock_lua().random, stock_lua().randomseed);
    for (const std::string& file : unseen) note_runs(L, file, FileRuns::once_in_boot);
  });
}

Random BootWatch::generator() const {
  Random random = Random::seeded(0);
  if (generator_ != nullptr) std::memcpy(random.words.data(), generator_, sizeof random.words);
  return random;
}

void BootWatch::set_generator(const Random& random) {
  if (generator_ != nullptr) std::memcpy(generator_, random.words.data(), sizeof random.words);
}

const std::string& BootWatch::file_of_chunk(std::string_view name) {
  static const std::string none;
  if (!name.ends_with(".lua")) return none;
  const auto [known, is_new] = files_of_chunks_.try_emplace(std::string(name));
  std::string path(name.substr(name.starts_with('@') || name.starts_with('=') ? 1 : 0));
  std::ranges::replace(path, '\\', '/');
  for (std::size_t start = 0; is_new && known->second.empty(); ++start) {
    std::optional<std::string> file = path_in_game(path.substr(start));
    if (file) file = runtime_.program->spelling_if_there(*file);
    if (file) {
      known->second = *file;
      runtime_.chunk_names.emplace(*file, name);
      runtime_.chunk_prefix = name.substr(0, name.size() - (path.size() - start));
    }
    start = path.find('/', start);
    if (start == std::string::npos) break;
  }
  return known->second;
}

void BootWatch::note_chunk(lua_State* L, lua_Debug& frame) {
  if (lua_getinfo(L, "S", &frame) == 0) return;
  if (*frame.what == 'C' && lua_getinfo(L, "f", &frame) != 0) {
    runtime_.boot_notes.has_read_outside |=
        std::ranges::count(stock_lua().unrepeatable, lua_tocfunction(L, -1)) != 0;
    lua_pop(L, 1);
  }
  if (*frame.what != 'm') return;
  const std::string_view name(frame.source, frame.srclen);
  const int top = lua_gettop(L);
  if (const std::string_view file = guarded(L, [&] { return std::string_view(file_of_chunk(name)); });
      !file.empty()) {
    const bool has_run = raw_field(L, push_registry(L, Registry::runs), file) != LUA_TNIL;
    note_runs(L, file, has_run ? FileRuns::repeated : FileRuns::once_in_boot);
  }
  // `Chunks` names each at the end of boot.
  const int ran = push_note(L, "chunks");
  lua_getinfo(L, "f", &frame);
  if (lua_rawgetp(L, ran, lua_topointer(L, ran + 1)) == LUA_TNIL) {
    lua_pushboolean(L, 1);
    lua_rawsetp(L, ran, lua_topointer(L, ran + 1));
    lua_pushvalue(L, ran + 1);
    append_to(L, ran);
  }
  lua_settop(L, top);
}

void BootWatch::on_call(lua_State* L, lua_Debug* event) {
  BootWatch* watch = find(L);
  // A coroutine that boot made has inherited the hook.
  if (watch == nullptr || watch->runtime_.counters->has_booted) return lua_sethook(L, nullptr, 0, 0);
  watch->note_chunk(L, *event);
}

int BootWatch::watched_random(lua_State* L) {
  BootWatch* watch = find(L);
  if (watch != nullptr && !watch->first_draw) {
    if (watch->is_replaying) watch->set_generator(watch->replayed_);
    watch->first_draw = watch->generator();
    watch->runtime_.boot_notes.has_drawn = true;
  }
  return stock_lua().random(L);
}

/// A seed from before the first draw matters only through that.
int BootWatch::watched_randomseed(lua_State* L) {
  BootWatch* watch = find(L);
  if (watch == nullptr || !watch->first_draw) return stock_lua().randomseed(L);
  BootNotes& notes = watch->runtime_.boot_notes;
  const bool is_known = notes.seeds.size() >= notes.seeds_used + 2;
  if (is_known) {
    lua_settop(L, 0);
    for (const std::size_t place : {0U, 1U}) lua_pushinteger(L, notes.seeds[notes.seeds_used + place]);
  }
  const int results = stock_lua().randomseed(L);
  if (!is_known)
    guarded(L, [&] { notes.seeds.insert(notes.seeds.end(), {lua_tointeger(L, -2), lua_tointeger(L, -1)}); });
  notes.seeds_used += 2;
  return results;
}

/// By what its searcher has found, or else by its name, which is at 1.
bool BootWatch::push_file_of_module(lua_State* L, int found_as) {
  return !push_made_text(L, [&] {
            std::string stem(text_at(L, 1));
            std::ranges::replace(stem, '.', '/');
            const std::string found = "@" + std::string(text_at(L, found_as));
            if (found.ends_with(".lua")) return file_of_chunk(found);
            for (const std::string& file : {stem + ".lua", stem + "/init.lua"}) {
              if (auto own = runtime_.program->spelling_if_there(file)) return *own;
            }
            return std::string();
          }).empty();
}

int BootWatch::watched_require(lua_State* L) {
  BootWatch* watch = find(L);
  if (watch == nullptr || lua_type(L, 1) != LUA_TSTRING) return stock_lua().require(L);
  raw_field(L, push_registry(L, Registry::loaded), text_at(L, 1));
  if (lua_toboolean(L, -1) != 0) return stock_lua().require(L);
  if (push_known_c_module(L, text_at(L, 1))) {
    const int loaded = push_registry(L, Registry::loaded);
    lua_pushvalue(L, loaded - 1);
    set_raw_field(L, loaded, text_at(L, 1));
    lua_pop(L, 1);
    return 1;
  }
  note_registry_before(L, text_at(L, 1));

  // Lua's own empties the stack, so the record waits elsewhere.
  Stamps& stamps = watch->runtime_.vm.stamps();
  const auto mark = [&](const char* key) {
    stamps.catch_up(L);
    lua_newtable(L);
    lua_setfield(L, -2, key);
  };
  const int pending = push_registry(L, Registry::pending);
  lua_newtable(L);
  mark("first");
  set_raw_field(L, pending, text_at(L, 1));
  const int results = stock_lua().require(L);
  const int top = lua_gettop(L);
  if (!adopt_c_module(L, text_at(L, 1)) && watch->push_file_of_module(L, top)) {
    lua_pushvalue(L, 1);
    raw_field(L, push_registry(L, Registry::pending), text_at(L, 1));
    lua_remove(L, -2);
    mark("last");
    lua_pushvalue(L, top + 1);
    lua_setfield(L, -2, "file");
    lua_pushvalue(L, top - 1);
    record_module(L, top + 1);
  }
  lua_settop(L, top);
  return results;
}

}  // namespace moonstate::detail
