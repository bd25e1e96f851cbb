#pragma once

#include <moonstate/detail/lua.hpp>
#include <moonstate/saver.hpp>

#include "support/checks.hpp"
#include "support/play.hpp"

namespace support {

/// An engine with its own state. It runs main.lua, and a tick calls `update`. Scripts have `say` and `wait`.
class OwnEngine {
 public:
  struct Setup {
    moonstate::SaverOptions options;
    std::function<void(lua_State*)> bind;
    std::function<void(moonstate::Saver&)> before_boot;
    lua_State* (*new_state)() = luaL_newstate;
  };

  explicit OwnEngine(const Files& files, const Setup& setup)
      : state_(setup.new_state(), lua_close), L(state_.get()) {
    luaL_openlibs(L);
    lua_pushlightuserdata(L, this);
    lua_pushcclosure(L, say, 1);
    lua_setglobal(L, "say");
    lua_register(L, "wait", [](lua_State* thread) { return lua_yield(thread, 0); });
    files_ = files;
    lua_pushlightuserdata(L, this);
    lua_pushcclosure(L, search, 1);
    lua_setglobal(L, "search");
    run("package.searchers[2] = search math.randomseed(os.time(), tonumber(('%p'):format({}):sub(3), 16))");
    if (setup.bind) setup.bind(L);
    saver.emplace(L, moonstate::Source::memory(files), setup.options);
    if (setup.before_boot) setup.before_boot(*saver);
    run(files.at("main.lua"), "@data/main.lua");
    saver->end_boot();
  }
  explicit OwnEngine(const Files& files) : OwnEngine(files, Setup()) {}
  OwnEngine(const OwnEngine&) = delete;
  OwnEngine& operator=(const OwnEngine&) = delete;

  /// Returns what has been said since the last time.
  std::string run(const std::string& code, const char* name = "=test") {
    if (luaL_loadbuffer(L, code.data(), code.size(), name) != LUA_OK || lua_pcall(L, 0, 0, 0) != LUA_OK) {
      said_ += lua_tostring(L, -1);
      lua_pop(L, 1);
    }
    return std::exchange(said_, "");
  }
  std::string ticks(int count) { return run("for _ = 1, " + std::to_string(count) + " do update() end"); }
  moonstate::Snapshot save() { return moonstate::Snapshot::from_bytes(saver->capture().to_bytes()); }
  void close() { state_.reset(); }

 private:
  static OwnEngine& of(lua_State* L) {
    return *static_cast<OwnEngine*>(lua_touserdata(L, lua_upvalueindex(1)));
  }

  static int say(lua_State* L) {
    for (int i = 1, count = lua_gettop(L); i <= count; ++i) {
      const char* text = luaL_tolstring(L, i, nullptr);
      of(L).said_.append(text).push_back(i == count ? '|' : ' ');
    }
    return 0;
  }

  static int search(lua_State* L) {
    const char* name = lua_pushfstring(L, "@data/%s.lua", luaL_gsub(L, lua_tostring(L, 1), ".", "/"));
    const auto file = of(L).files_.find(name + 6);
    if (file == of(L).files_.end()) return 0;
    if (luaL_loadbuffer(L, file->second.data(), file->second.size(), name) != LUA_OK) return lua_error(L);
    lua_pushstring(L, name + 1);
    return 2;
  }

  Files files_;
  std::string said_;
  std::unique_ptr<lua_State, decltype(&lua_close)> state_;

 public:
  lua_State* L;
  std::optional<moonstate::Saver> saver;
};

/// Checks the promise for every k, in fresh states and in one that has played on. Returns what is said.
inline std::string promised_by_saver(const Files& files, int ticks, const OwnEngine::Setup& setup = {}) {
  OwnEngine straight(files, setup);
  std::vector<moonstate::Snapshot> saves = {straight.save()};
  std::vector<std::string> lines;
  for (int tick = 0; tick < ticks; ++tick) {
    lines.push_back(straight.ticks(1));
    saves.push_back(straight.save());
  }
  const std::uint64_t last_checksum = straight.saver->checksum();
  OwnEngine::Setup loading = setup;
  loading.before_boot = [&](moonstate::Saver& saver) {
    if (setup.before_boot) setup.before_boot(saver);
    saver.begin_load(saves[0]);
  };
  for (std::size_t k = 0; k < saves.size(); ++k) {
    OwnEngine fresh(files, loading);
    for (OwnEngine* twin : {&fresh, &straight}) {
      BOOST_TEST_REQUIRE(twin->saver->restore(saves[k]).lines().empty());
      BOOST_TEST_REQUIRE(twin->save().to_text() == saves[k].to_text());
      for (std::size_t tick = k; tick < lines.size(); ++tick)
        BOOST_TEST_REQUIRE(twin->ticks(1) == lines[tick]);
      twin->run("collectgarbage()");
      BOOST_TEST_REQUIRE(twin->save().to_text() == saves.back().to_text());
      BOOST_TEST_REQUIRE(twin->saver->checksum() == last_checksum);
    }
  }
  return std::accumulate(lines.begin(), lines.end(), std::string());
}

}  // namespace support
