/* The C API, from a C program. Its argument is a folder for slots. */
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <moonstate/moonstate.h>
#include <stdio.h>
#include <string.h>

static int failures = 0;

static void check(bool holds, const char* what, int line) {
  if (holds) return;
  ++failures;
  printf("program.c:%d: %s does not hold; the last message is \"%s\"\n", line, what, moonstate_message());
}

#define CHECK(condition) check((condition), #condition, __LINE__)
#define OK(call) CHECK((call) == MOONSTATE_OK)

static bool same(const char* a, const char* b) { return a != NULL && strcmp(a, b) == 0; }
static bool says(const char* words) { return strstr(moonstate_message(), words) != NULL; }

static moonstate_source* source_of(const char* script) {
  moonstate_source* source = NULL;
  OK(moonstate_source_memory(&source));
  OK(moonstate_source_add(source, "main.lua", script, strlen(script)));
  return source;
}

static moonstate_game* game_of(const char* script, const moonstate_options* options) {
  moonstate_source* source = source_of(script);
  moonstate_game* game = NULL;
  OK(moonstate_game_new(source, options, &game));
  moonstate_source_free(source);
  return game;
}

static bool has_global(moonstate_game* game, const char* name, const char* expected) {
  const char* value = NULL;
  return moonstate_game_get(game, name, &value) == MOONSTATE_OK && same(value, expected);
}

/* An engine with a type of userdata, and data of its own. */

typedef struct Engine {
  int lines;
  int errors;
  bool is_night;
  bool refuses;
} Engine;

static int new_die(lua_State* L) {
  const lua_Integer face = luaL_checkinteger(L, 1);
  *(lua_Integer*)lua_newuserdatauv(L, sizeof face, 0) = face;
  luaL_setmetatable(L, "Die");
  return 1;
}

static int face_of(lua_State* L) {
  lua_pushinteger(L, *(lua_Integer*)luaL_checkudata(L, 1, "Die"));
  return 1;
}

static void bind(lua_State* L, void* context) {
  (void)context;
  luaL_newmetatable(L, "Die");
  lua_pop(L, 1);
  lua_register(L, "new_die", new_die);
  lua_register(L, "face_of", face_of);
}

static void count_line(const char* line, size_t size, void* engine) {
  CHECK(strlen(line) == size);
  ++((Engine*)engine)->lines;
}

static void count_error(const char* message, const char* traceback, void* engine) {
  CHECK(strstr(message, "boom") != NULL && strstr(traceback, "main.lua") != NULL);
  ++((Engine*)engine)->errors;
}

static const char* save_engine(void* engine) { return ((Engine*)engine)->is_night ? "true" : "false"; }

static bool load_engine(const char* data, void* context) {
  Engine* engine = context;
  if (engine->refuses) return false;
  engine->is_night = same(data, "true");
  return true;
}

static moonstate_options* options_of(Engine* engine, const char* folder) {
  moonstate_options* options = NULL;
  OK(moonstate_options_new(&options));
  OK(moonstate_options_saves(options, folder));
  OK(moonstate_options_on_new_state(options, bind, NULL));
  OK(moonstate_options_on_print(options, count_line, engine));
  OK(moonstate_options_on_error(options, count_error, engine));
  OK(moonstate_options_host(options, save_engine, load_engine, engine));
  OK(moonstate_options_userdata(options, "Die", face_of, new_die));
  return options;
}

static const char* const cutscene =
    "local game = require '@moonstate/game'\n"
    "gold = 10\n"
    "function enter() local die = new_die(4) for i = 1, 3 do game.wait(1) gold = gold + face_of(die) "
    "print(i) end end\n"
    "function pay(amount) gold = gold - amount return gold, 'paid' end\n"
    "function explode() error('boom') end\n";

static void tick_again(void* game) {
  CHECK(moonstate_game_is_repeating(game));
  OK(moonstate_game_tick(game, NULL));
}

static void a_game_carries_on_from_a_slot_and_rolls_back(const char* folder) {
  Engine engine = {.is_night = true};
  moonstate_options* options = options_of(&engine, folder);
  moonstate_game* first = game_of(cutscene, options);
  moonstate_game* second = game_of(cutscene, options);
  moonstate_options_free(options);

  OK(moonstate_game_tick(first, "[0.016]"));
  OK(moonstate_game_save(first, "quick", "{\"label\": \"inn\"}", 1));
  engine.is_night = false;
  OK(moonstate_game_load(second, "quick", MOONSTATE_STRICT));
  CHECK(engine.is_night && moonstate_game_current_tick(second) == 1 && has_global(second, "gold", "14"));
  uint64_t sums[2] = {1, 2};
  OK(moonstate_game_checksum(first, &sums[0]));
  OK(moonstate_game_checksum(second, &sums[1]));
  CHECK(sums[0] == sums[1]);

  moonstate_checkpoint* checkpoint = NULL;
  OK(moonstate_game_checkpoint(second, &checkpoint));
  OK(moonstate_game_post(second, "pay", "[5]"));
  OK(moonstate_game_tick(second, NULL));
  CHECK(has_global(second, "gold", "13") && engine.lines == 2);
  OK(moonstate_game_rollback(second, checkpoint));
  OK(moonstate_game_resimulate(second, tick_again, second));
  CHECK(has_global(second, "gold", "18") && engine.lines == 2);
  moonstate_checkpoint_free(checkpoint);

  const char* text = NULL;
  OK(moonstate_game_call(second, "main", "pay", "[1]", &text));
  CHECK(same(text, "[17,\"paid\"]"));
  OK(moonstate_game_set(second, "receipt", text));
  CHECK(has_global(second, "receipt", "[17,\"paid\"]"));
  OK(moonstate_game_call(second, "main", "haggle", NULL, &text));
  CHECK(text == NULL);
  OK(moonstate_game_dispatch(second, "explode", NULL));
  CHECK(engine.errors == 1);

  engine.refuses = true;
  CHECK(moonstate_game_load(second, "quick", 0) == MOONSTATE_HOST_MISMATCH &&
        has_global(second, "gold", "17"));
  moonstate_game_free(first);
  moonstate_game_free(second);
}

static void slots_take_background_saves_and_a_profile(const char* folder) {
  Engine engine = {0};
  moonstate_options* options = options_of(&engine, folder);
  moonstate_game* game = game_of(cutscene, options);
  moonstate_pending* pending = NULL;
  OK(moonstate_game_save_in_background(game, "auto", "\"dusk\"", 1, &pending));
  moonstate_slots* slots = NULL;
  OK(moonstate_game_slots(game, &slots));
  CHECK(moonstate_pending_is_done(pending));
  OK(moonstate_pending_finish(pending));
  const char* text = "";
  OK(moonstate_slots_list(slots, &text));
  CHECK(strstr(text, "\"info\":\"dusk\",\"name\":\"auto\"") != NULL);
  OK(moonstate_slots_set_profile(slots, "{\"volume\": 3}"));
  OK(moonstate_slots_profile(slots, &text));
  CHECK(same(text, "{\"volume\":3}"));

  moonstate_snapshot* saved = NULL;
  moonstate_snapshot* copy = NULL;
  size_t size = 0;
  OK(moonstate_slots_load(slots, "auto", &saved));
  OK(moonstate_snapshot_to_bytes(saved, &size, &text));
  CHECK(moonstate_snapshot_from_bytes(text, size - 1, &copy) == MOONSTATE_DAMAGED && copy == NULL);
  OK(moonstate_snapshot_to_bytes(saved, &size, &text));
  OK(moonstate_snapshot_from_bytes(text, size, &copy));
  OK(moonstate_game_try_restore(game, copy, 0));
  OK(moonstate_slots_remove(slots, "auto"));
  CHECK(moonstate_game_load(game, "auto", 0) == MOONSTATE_NOT_FOUND && says("auto"));
  moonstate_snapshot_free(saved);
  moonstate_snapshot_free(copy);
  moonstate_slots_free(slots);
  moonstate_options_free(options);
  moonstate_game_free(game);
}

static void a_refused_load_lists_its_problems(void) {
  moonstate_game* before = game_of("function enter() coroutine.yield() end", NULL);
  moonstate_game* after = game_of("function enter() x = 1 end function loaded() assert(x) end", NULL);
  moonstate_game* failing =
      game_of("function enter() coroutine.yield() end function loaded() error('late') end", NULL);
  moonstate_snapshot* save = NULL;
  OK(moonstate_game_snapshot(before, NULL, &save));
  CHECK(moonstate_game_restore(after, save, 0) == MOONSTATE_TASK_STALE && moonstate_problem_count() == 1);
  const moonstate_problem* problem = moonstate_problem_at(0);
  CHECK(problem != NULL && problem->code == MOONSTATE_TASK_STALE && same(problem->file, "main.lua"));
  CHECK(moonstate_problem_at(1) == NULL);
  OK(moonstate_game_try_restore(after, save, MOONSTATE_DROP_STALE));
  CHECK(says("dropped") && moonstate_problem_count() == 1);
  CHECK(moonstate_game_restore(failing, save, 0) == MOONSTATE_AFTER_LOAD && says("late"));
  CHECK(moonstate_game_restore(after, save, 1024) == MOONSTATE_BAD_ARGUMENT);
  moonstate_snapshot_free(save);
  moonstate_game_free(before);
  moonstate_game_free(after);
  moonstate_game_free(failing);
}

static void bad_input_gives_a_code_and_a_message(void) {
  moonstate_game* game = game_of("far = math.huge function update() error('boom') end", NULL);
  moonstate_source* source = NULL;
  const char* text = NULL;
  CHECK(moonstate_game_tick(NULL, NULL) == MOONSTATE_BAD_ARGUMENT && says("`game` is NULL"));
  CHECK(moonstate_game_post(game, "talk", "[1,") == MOONSTATE_BAD_ARGUMENT &&
        says("`arguments` is not JSON"));
  CHECK(moonstate_game_tick(game, "1") == MOONSTATE_BAD_ARGUMENT && moonstate_game_current_tick(game) == 0);
  CHECK(moonstate_game_get(game, "far", &text) == MOONSTATE_OTHER && says("inf") && text == NULL);
  CHECK(moonstate_game_tick(game, NULL) == MOONSTATE_SCRIPT_ERROR && says("main.lua:1: boom"));
  CHECK(moonstate_source_folder("no such folder", &source) != MOONSTATE_OK && says("no such folder"));
  OK(moonstate_game_set(game, "far", "1"));
  CHECK(same(moonstate_message(), "") && moonstate_problem_count() == 0);
  moonstate_game_free(game);
  moonstate_game_free(NULL);
}

static const char* const counter =
    "local n = 0 step = coroutine.wrap(function() while true do n = n + 1 coroutine.yield(n) end end)";

static moonstate_saver* boot(lua_State* L) {
  moonstate_source* source = source_of(counter);
  moonstate_saver* saver = NULL;
  luaL_openlibs(L);
  OK(moonstate_saver_new(L, source, NULL, &saver));
  moonstate_source_free(source);
  CHECK(luaL_loadbuffer(L, counter, strlen(counter), "@main.lua") == LUA_OK &&
        lua_pcall(L, 0, 0, 0) == LUA_OK);
  OK(moonstate_saver_end_boot(saver));
  return saver;
}

static lua_Integer step(lua_State* L) {
  lua_getglobal(L, "step");
  lua_call(L, 0, 1);
  const lua_Integer count = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return count;
}

static void a_saver_moves_a_coroutine_to_another_state(void) {
  lua_State* own = luaL_newstate();
  lua_State* ours = NULL;
  OK(moonstate_saver_new_state(&ours));
  moonstate_saver* first = boot(own);
  moonstate_saver* second = boot(ours);
  CHECK(step(own) == 1);
  moonstate_snapshot* save = NULL;
  OK(moonstate_saver_capture(first, NULL, &save));
  OK(moonstate_saver_restore(second, save, 0));
  moonstate_checkpoint* checkpoint = NULL;
  OK(moonstate_saver_checkpoint(second, &checkpoint));
  CHECK(step(ours) == 2);
  OK(moonstate_saver_rollback(second, checkpoint));
  CHECK(step(ours) == 2);
  moonstate_checkpoint_free(checkpoint);
  lua_close(own);
  CHECK(moonstate_saver_restore(first, save, 0) != MOONSTATE_OK && says("closed"));
  moonstate_snapshot_free(save);
  moonstate_saver_free(first);
  moonstate_saver_free(second);
  lua_close(ours);
}

static const char* read_archive(const char* path, size_t* size, void* context) {
  *size = strlen(context);
  return same(path, "main.lua") ? context : NULL;
}

static const char* list_archive(const char* folder, size_t index, void* context) {
  (void)context;
  return same(folder, "") && index == 0 ? "main.lua" : NULL;
}

static void a_saver_reads_an_archive_and_serves_slots(const char* folder) {
  lua_State* L = luaL_newstate();
  luaL_openlibs(L);
  moonstate_source* source = NULL;
  moonstate_options* options = NULL;
  moonstate_saver* saver = NULL;
  OK(moonstate_source_callbacks(read_archive, list_archive, (void*)counter, &source));
  OK(moonstate_options_new(&options));
  OK(moonstate_options_saves(options, folder));
  OK(moonstate_saver_new(L, source, options, &saver));
  OK(moonstate_saver_external(saver, "volume"));
  OK(moonstate_saver_load_chunk(saver, counter, strlen(counter), "@main.lua"));
  lua_call(L, 0, 0);
  OK(moonstate_saver_end_boot(saver));
  CHECK(step(L) == 1);
  CHECK(luaL_dostring(L, "require('@moonstate/game').save('asked')") == LUA_OK);
  const char* served = NULL;
  OK(moonstate_saver_serve(saver, true, &served));
  CHECK(strstr(served, "\"slot\":\"asked\"") != NULL && strstr(served, "error") == NULL);
  CHECK(step(L) == 2 && luaL_dostring(L, "volume = 9") == LUA_OK);
  OK(moonstate_saver_load(saver, "asked", 0));
  CHECK(step(L) == 2 && lua_getglobal(L, "volume") == LUA_TNUMBER);
  moonstate_saver_free(saver);
  moonstate_options_free(options);
  moonstate_source_free(source);
  lua_close(L);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  a_game_carries_on_from_a_slot_and_rolls_back(argv[1]);
  slots_take_background_saves_and_a_profile(argv[1]);
  a_refused_load_lists_its_problems();
  bad_input_gives_a_code_and_a_message();
  a_saver_moves_a_coroutine_to_another_state();
  a_saver_reads_an_archive_and_serves_slots(argv[1]);
  return failures == 0 ? 0 : 1;
}
