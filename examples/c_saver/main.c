/* An engine in C that holds a callback by a luaL_ref, and keeps its place from one run to the next.
 * usage: moonstate_c_saver SCRIPTS_FOLDER SAVES_FOLDER [continue] */
#include <inttypes.h>
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <moonstate/moonstate.h>
#include <stdio.h>
#include <stdlib.h>

static int alarm_ref = LUA_NOREF;

static int set_alarm(lua_State* L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_settop(L, 1);
  luaL_unref(L, LUA_REGISTRYINDEX, alarm_ref);
  alarm_ref = luaL_ref(L, LUA_REGISTRYINDEX);
  return 0;
}

/* The engine saves the reference's number, and a load gives that number its function again. */
static const char* save_alarm(void* context) {
  static char text[16];
  (void)context;
  return snprintf(text, sizeof text, "%d", alarm_ref) > 0 ? text : NULL;
}

static bool load_alarm(const char* data, void* context) {
  char* end = NULL;
  const long number = strtol(data, &end, 10);
  (void)context;
  if (*end != '\0') return false;
  alarm_ref = (int)number;
  return true;
}

static void stop_if(bool has_failed, const char* message) {
  if (!has_failed) return;
  (void)fprintf(stderr, "%s\n", message);
  exit(2); /* NOLINT(concurrency-mt-unsafe): no other thread exits. */
}

static void check(moonstate_code code) { stop_if(code != MOONSTATE_OK, moonstate_message()); }

static void call(lua_State* L) {
  const int status = lua_pcall(L, 0, 0, 0);
  stop_if(status != LUA_OK, status != LUA_OK ? lua_tostring(L, -1) : "");
}

static moonstate_saver* boot(lua_State* L, const char* scripts, const char* saves) {
  moonstate_source* source = NULL;
  moonstate_options* options = NULL;
  moonstate_saver* saver = NULL;
  check(moonstate_source_folder(scripts, &source));
  check(moonstate_options_new(&options));
  check(moonstate_options_saves(options, saves));
  check(moonstate_options_references(options, MOONSTATE_REFERENCES_SAVED));
  check(moonstate_options_host(options, save_alarm, load_alarm, NULL));
  check(moonstate_saver_new(L, source, options, &saver));
  check(moonstate_saver_external(saver, "volume"));
  moonstate_options_free(options);
  moonstate_source_free(source);

  const int status = luaL_loadfile(L, lua_pushfstring(L, "%s/main.lua", scripts));
  stop_if(status != LUA_OK, status != LUA_OK ? lua_tostring(L, -1) : "");
  call(L);
  lua_pop(L, 1);
  check(moonstate_saver_end_boot(saver));
  return saver;
}

int main(int argc, char** argv) {
  stop_if(argc < 3, "usage: moonstate_c_saver SCRIPTS_FOLDER SAVES_FOLDER [continue]");
  lua_State* L = luaL_newstate();
  luaL_openlibs(L);
  lua_register(L, "set_alarm", set_alarm);
  moonstate_saver* saver = boot(L, argv[1], argv[2]);
  lua_pushinteger(L, argc > 3 ? 9 : 5);
  lua_setglobal(L, "volume");

  if (argc > 3) {
    check(moonstate_saver_load(saver, "auto", 0));
  } else {
    lua_getglobal(L, "start");
    call(L);
  }
  for (int frame = 0; frame < 2; ++frame) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, alarm_ref);
    call(L);
    const char* served = NULL;
    check(moonstate_saver_serve(saver, false, &served));
    puts(served);
  }
  uint64_t checksum = 0;
  check(moonstate_saver_checksum(saver, &checksum));
  printf("checksum %016" PRIx64 "\n", checksum);
  moonstate_saver_free(saver);
  lua_close(L);
  return 0;
}
