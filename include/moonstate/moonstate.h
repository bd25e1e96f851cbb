/* The C API, for C engines, builds without exceptions, and other languages. It mirrors the C++ API, whose
 * headers state each call's guarantees.
 *
 * - A call that can fail returns a code, and no exception or Lua error leaves it. It sets its last
 *   parameter only if it succeeds.
 * - Text is UTF-8, and values are JSON text, in which null is nil. `arguments` and `extra` are arrays. They,
 *   `info` and `options` may be NULL.
 * - Text that a call gives lasts until the same thread's next call that returns a code has ended.
 * - Each handle is freed by its own function, which takes NULL too. Nothing keeps a source or options that it
 *   was given. One thread at a time may use a game or a saver.
 */
#ifndef MOONSTATE_MOONSTATE_H
#define MOONSTATE_MOONSTATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(MOONSTATE_C_EXPORTS)
#define MOONSTATE_API
#elif defined(_WIN32)
#define MOONSTATE_API __declspec(dllexport)
#else
#define MOONSTATE_API __attribute__((visibility("default")))
#endif

struct lua_State;

#ifdef __cplusplus
extern "C" {
#endif

typedef struct moonstate_source moonstate_source;
typedef struct moonstate_options moonstate_options;
typedef struct moonstate_game moonstate_game;
typedef struct moonstate_saver moonstate_saver;
typedef struct moonstate_snapshot moonstate_snapshot;
typedef struct moonstate_checkpoint moonstate_checkpoint;
typedef struct moonstate_slots moonstate_slots;
typedef struct moonstate_pending moonstate_pending;

/* The outcome of this thread's last call that returns a code. */

/* The positive codes are those of docs/problems.md. Later releases may add more. */
typedef enum moonstate_code {
  /* A load or a reload took effect, and then `loaded()` or the like failed. */
  MOONSTATE_AFTER_LOAD = -3,
  /* A NULL where one is not allowed, JSON that does not parse, or the like. */
  MOONSTATE_BAD_ARGUMENT = -2,
  MOONSTATE_NO_MEMORY = -1,
  MOONSTATE_OK = 0,
  MOONSTATE_OTHER,
  MOONSTATE_SCRIPT_ERROR,
  MOONSTATE_NOT_FOUND,
  MOONSTATE_CANNOT_READ,
  MOONSTATE_CANNOT_WRITE,
  MOONSTATE_DISK_FULL,
  MOONSTATE_DAMAGED,
  MOONSTATE_TOO_LARGE,
  MOONSTATE_OTHER_GAME,
  MOONSTATE_NEWER_VERSION,
  MOONSTATE_UNKNOWN_LAYOUT,
  MOONSTATE_UNSAVEABLE,
  MOONSTATE_HOST_MISMATCH,
  MOONSTATE_STATE_GONE,
  MOONSTATE_FUNCTION_GONE,
  MOONSTATE_FUNCTION_AMBIGUOUS,
  MOONSTATE_UPVALUE_MISSING,
  MOONSTATE_TASK_STALE,
  MOONSTATE_RECORD_GONE,
  MOONSTATE_RECORD_AMBIGUOUS,
  MOONSTATE_CHANGE_DROPPED,
  MOONSTATE_MODULE_FAILED,
  MOONSTATE_LOADED_CODE,
  MOONSTATE_FIELD_MISSING,
  MOONSTATE_PLAYS_DIFFERENTLY,
  MOONSTATE_NOT_ARRIVED
} moonstate_code;

/* No text is NULL, though all but the message may be empty. */
typedef struct moonstate_problem {
  moonstate_code code;
  const char* path;
  const char* file;
  int line;
  const char* message;
  const char* fix;
} moonstate_problem;

/* Why it failed; or a load's report, a line for each case; or else empty. */
MOONSTATE_API const char* moonstate_message(void);
/* All the reasons for a refusal, or all that a load dropped, restarted or kept. NULL past the last. */
MOONSTATE_API size_t moonstate_problem_count(void);
MOONSTATE_API const moonstate_problem* moonstate_problem_at(size_t index);

/* Where the scripts come from. */

MOONSTATE_API moonstate_code moonstate_source_folder(const char* root, moonstate_source** source);
/* For an archive of your own. `read` gives a file's bytes and their size, or NULL. `list` gives the name at
 * an index from 0 in a folder, with a slash after that of a folder, or NULL after the last. Both results are
 * copied at once. */
MOONSTATE_API moonstate_code
moonstate_source_callbacks(const char* (*read)(const char* path, size_t* size, void* context),
                           const char* (*list)(const char* folder, size_t index, void* context),
                           void* context, moonstate_source** source);
/* Empty. Adding a file copies it. */
MOONSTATE_API moonstate_code moonstate_source_memory(moonstate_source** source);
MOONSTATE_API moonstate_code moonstate_source_add(moonstate_source* source, const char* path,
                                                  const char* bytes, size_t size);
MOONSTATE_API void moonstate_source_free(moonstate_source* source);

/* How a game or a saver is set up. A saver has no use for the seed and the three `on_` calls. */

/* Flags for a load. With neither STALE flag, or without KEEP_MISSING, the options' own setting holds. */
enum {
  MOONSTATE_STRICT = 1,
  MOONSTATE_DROP_STALE = 2,
  MOONSTATE_RESTART_STALE = 4,
  MOONSTATE_KEEP_MISSING = 8
};

typedef int (*moonstate_lua_function)(struct lua_State* L);

MOONSTATE_API moonstate_code moonstate_options_new(moonstate_options** options);
MOONSTATE_API void moonstate_options_free(moonstate_options* options);
MOONSTATE_API moonstate_code moonstate_options_seed(moonstate_options* options, int64_t seed);
MOONSTATE_API moonstate_code moonstate_options_saves(moonstate_options* options, const char* folder);
/* For every load, those of scripts too. MOONSTATE_STRICT is for single loads only. */
MOONSTATE_API moonstate_code moonstate_options_load_flags(moonstate_options* options, unsigned flags);
/* 0 leaves a limit at its default. */
MOONSTATE_API moonstate_code moonstate_options_limits(moonstate_options* options, size_t save_bytes,
                                                      size_t lua_bytes, uint64_t instructions);
/* For a saver: the `pairs` and `next` of a game, whose order a load repeats. */
MOONSTATE_API moonstate_code moonstate_options_ordered_pairs(moonstate_options* options, bool is_ordered);
/* Bind your functions here, with Lua's own API. They are saved by name. */
MOONSTATE_API moonstate_code moonstate_options_on_new_state(
    moonstate_options* options, void (*callback)(struct lua_State* L, void* context), void* context);
MOONSTATE_API moonstate_code moonstate_options_on_print(moonstate_options* options,
                                                        void (*callback)(const char* line, size_t size,
                                                                         void* context),
                                                        void* context);
/* Play then goes on after a script's error, and the call that ran it succeeds. */
MOONSTATE_API moonstate_code moonstate_options_on_error(
    moonstate_options* options, void (*callback)(const char* message, const char* traceback, void* context),
    void* context);
/* The engine's own section of each save and checkpoint. `save` gives JSON, which is copied at once, or NULL
 * to refuse. `load` gets `null` for a save without one, and gives false to refuse. */
MOONSTATE_API moonstate_code moonstate_options_host(moonstate_options* options,
                                                    const char* (*save)(void* context),
                                                    bool (*load)(const char* data, void* context),
                                                    void* context);
/* A type of userdata, by its name in `luaL_newmetatable`. `save` gets one and returns plain Lua data; `load`
 * gets that data, which is untrusted, and returns a new one. With both NULL, the type is an asset. */
MOONSTATE_API moonstate_code moonstate_options_userdata(moonstate_options* options, const char* name,
                                                        moonstate_lua_function save,
                                                        moonstate_lua_function load);

/* For a type that has been declared and that `luaL_newmetatable` did not make: `push` pushes its metatable.
 */
MOONSTATE_API moonstate_code moonstate_options_metatable(moonstate_options* options, const char* name,
                                                         moonstate_lua_function push);
/* Such hooks for all light userdata. */
MOONSTATE_API moonstate_code moonstate_options_light_userdata(moonstate_options* options,
                                                              moonstate_lua_function save,
                                                              moonstate_lua_function load);
/* For a saver: what becomes of a `luaL_ref` that play has taken. */
typedef enum moonstate_references {
  MOONSTATE_REFERENCES_REFUSE,
  MOONSTATE_REFERENCES_SAVED,
  MOONSTATE_REFERENCES_EXTERNAL
} moonstate_references;
MOONSTATE_API moonstate_code moonstate_options_references(moonstate_options* options,
                                                          moonstate_references references);

/* Snapshots, checkpoints, and saves that are on their way. */

MOONSTATE_API moonstate_code moonstate_snapshot_from_bytes(const char* bytes, size_t size,
                                                           moonstate_snapshot** snapshot);
MOONSTATE_API moonstate_code moonstate_snapshot_read(const char* file, moonstate_snapshot** snapshot);
MOONSTATE_API moonstate_code moonstate_snapshot_to_bytes(const moonstate_snapshot* snapshot, size_t* size,
                                                         const char** bytes);
MOONSTATE_API moonstate_code moonstate_snapshot_to_text(const moonstate_snapshot* snapshot,
                                                        const char** text);
MOONSTATE_API moonstate_code moonstate_snapshot_write(const moonstate_snapshot* snapshot, const char* file);
MOONSTATE_API void moonstate_snapshot_free(moonstate_snapshot* snapshot);
MOONSTATE_API void moonstate_checkpoint_free(moonstate_checkpoint* checkpoint);
/* Whether `moonstate_pending_finish` would return at once. */
MOONSTATE_API bool moonstate_pending_is_done(const moonstate_pending* pending);
/* Waits for the save, gives its outcome, and frees the handle. */
MOONSTATE_API moonstate_code moonstate_pending_finish(moonstate_pending* pending);

/* Slots. `keep` is 1, or the number of saves to rotate. */

/* `version` is that of this build's game, for `too_new`. */
MOONSTATE_API moonstate_code moonstate_slots_new(const char* folder, int64_t version,
                                                 moonstate_slots** store);
MOONSTATE_API void moonstate_slots_free(moonstate_slots* store);
MOONSTATE_API moonstate_code moonstate_slots_save(const moonstate_slots* store, const char* name,
                                                  const moonstate_snapshot* snapshot, int keep);
MOONSTATE_API moonstate_code moonstate_slots_load(const moonstate_slots* store, const char* name,
                                                  moonstate_snapshot** snapshot);
MOONSTATE_API moonstate_code moonstate_slots_load_backup(const moonstate_slots* store, const char* name,
                                                         moonstate_snapshot** snapshot);
/* Succeeds also where there is no such slot. */
MOONSTATE_API moonstate_code moonstate_slots_remove(const moonstate_slots* store, const char* name);
/* An array of {name, tick, info, game, version, too_new, has_backup, time, rank, error}. */
MOONSTATE_API moonstate_code moonstate_slots_list(const moonstate_slots* store, const char** list);
MOONSTATE_API moonstate_code moonstate_slots_profile(const moonstate_slots* store, const char** data);
MOONSTATE_API moonstate_code moonstate_slots_set_profile(const moonstate_slots* store, const char* data);

/* A game. Calls that concern one state concern the top one. */

MOONSTATE_API moonstate_code moonstate_game_new(const moonstate_source* source,
                                                const moonstate_options* options, moonstate_game** game);
/* Not from inside a call of that game. */
MOONSTATE_API void moonstate_game_free(moonstate_game* game);
MOONSTATE_API moonstate_code moonstate_game_start(moonstate_game* game);
MOONSTATE_API moonstate_code moonstate_game_tick(moonstate_game* game, const char* extra);
MOONSTATE_API int64_t moonstate_game_current_tick(const moonstate_game* game);
MOONSTATE_API bool moonstate_game_has_ended(const moonstate_game* game);
MOONSTATE_API bool moonstate_game_is_repeating(const moonstate_game* game);
MOONSTATE_API moonstate_code moonstate_game_post(moonstate_game* game, const char* event,
                                                 const char* arguments);
MOONSTATE_API moonstate_code moonstate_game_emit(moonstate_game* game, const char* event,
                                                 const char* arguments);
MOONSTATE_API moonstate_code moonstate_game_dispatch(moonstate_game* game, const char* name,
                                                     const char* arguments);
/* Gives an array of the results; or NULL if that script does not define the function. */
MOONSTATE_API moonstate_code moonstate_game_call(moonstate_game* game, const char* script, const char* name,
                                                 const char* arguments, const char** results);
MOONSTATE_API moonstate_code moonstate_game_get(moonstate_game* game, const char* global, const char** value);
MOONSTATE_API moonstate_code moonstate_game_set(moonstate_game* game, const char* global, const char* value);
/* Pushes that script's `_ENV`, or for NULL the globals, in the state that it gives. Pop it before the next
 * call. */
MOONSTATE_API moonstate_code moonstate_game_push_globals(moonstate_game* game, const char* script,
                                                         struct lua_State** L);
MOONSTATE_API moonstate_code moonstate_game_snapshot(moonstate_game* game, const char* info,
                                                     moonstate_snapshot** snapshot);
MOONSTATE_API moonstate_code moonstate_game_checksum(moonstate_game* game, uint64_t* checksum);
MOONSTATE_API moonstate_code moonstate_game_restore(moonstate_game* game, const moonstate_snapshot* snapshot,
                                                    unsigned flags);
MOONSTATE_API moonstate_code moonstate_game_try_restore(moonstate_game* game,
                                                        const moonstate_snapshot* snapshot, unsigned flags);
MOONSTATE_API moonstate_code moonstate_game_save(moonstate_game* game, const char* slot, const char* info,
                                                 int keep);
MOONSTATE_API moonstate_code moonstate_game_save_in_background(moonstate_game* game, const char* slot,
                                                               const char* info, int keep,
                                                               moonstate_pending** pending);
MOONSTATE_API moonstate_code moonstate_game_finish_saves(moonstate_game* game);
MOONSTATE_API moonstate_code moonstate_game_load(moonstate_game* game, const char* slot, unsigned flags);
MOONSTATE_API moonstate_code moonstate_game_slots(moonstate_game* game, moonstate_slots** store);
MOONSTATE_API moonstate_code moonstate_game_reload_if_changed(moonstate_game* game, bool* has_reloaded);
MOONSTATE_API moonstate_code moonstate_game_checkpoint(moonstate_game* game,
                                                       moonstate_checkpoint** checkpoint);
MOONSTATE_API moonstate_code moonstate_game_rollback(moonstate_game* game,
                                                     const moonstate_checkpoint* checkpoint);
MOONSTATE_API moonstate_code moonstate_game_resimulate(moonstate_game* game, void (*ticks)(void* context),
                                                       void* context);

/* A saver, for an engine's own lua_State. */

/* Like `luaL_newstate`, for a state that can have checkpoints. */
MOONSTATE_API moonstate_code moonstate_saver_new_state(struct lua_State** L);
MOONSTATE_API moonstate_code moonstate_saver_new(struct lua_State* L, const moonstate_source* source,
                                                 const moonstate_options* options, moonstate_saver** saver);
MOONSTATE_API void moonstate_saver_free(moonstate_saver* saver);
MOONSTATE_API moonstate_code moonstate_saver_continuation(moonstate_saver* saver, const char* name,
                                                          int (*function)(struct lua_State* L, int status,
                                                                          intptr_t context));
/* What `game.external` does, for a name and for the table at an index. */
MOONSTATE_API moonstate_code moonstate_saver_external(moonstate_saver* saver, const char* name);
MOONSTATE_API moonstate_code moonstate_saver_external_table(moonstate_saver* saver, int index);
/* Pushes the chunk. */
MOONSTATE_API moonstate_code moonstate_saver_load_chunk(moonstate_saver* saver, const char* bytes,
                                                        size_t size, const char* name);
MOONSTATE_API moonstate_code moonstate_saver_checksum(moonstate_saver* saver, uint64_t* checksum);
/* These use the folder of `moonstate_options_saves`. */
MOONSTATE_API moonstate_code moonstate_saver_save(moonstate_saver* saver, const char* slot, const char* info);
MOONSTATE_API moonstate_code moonstate_saver_load(moonstate_saver* saver, const char* slot, unsigned flags);
/* Makes the saves and loads that scripts have asked for. Gives an array of {is_save, slot, lines, error}. */
MOONSTATE_API moonstate_code moonstate_saver_serve(moonstate_saver* saver, bool waits, const char** served);
MOONSTATE_API moonstate_code moonstate_saver_begin_load(moonstate_saver* saver,
                                                        const moonstate_snapshot* snapshot);
MOONSTATE_API moonstate_code moonstate_saver_end_boot(moonstate_saver* saver);
MOONSTATE_API moonstate_code moonstate_saver_push_kept(moonstate_saver* saver);
MOONSTATE_API moonstate_code moonstate_saver_capture(moonstate_saver* saver, const char* info,
                                                     moonstate_snapshot** snapshot);
MOONSTATE_API moonstate_code moonstate_saver_save_in_background(moonstate_saver* saver,
                                                                const moonstate_slots* store,
                                                                const char* slot, const char* info,
                                                                moonstate_pending** pending);
MOONSTATE_API moonstate_code moonstate_saver_restore(moonstate_saver* saver,
                                                     const moonstate_snapshot* snapshot, unsigned flags);
MOONSTATE_API moonstate_code moonstate_saver_capture_value(moonstate_saver* saver, int index,
                                                           moonstate_snapshot** snapshot);
/* Pushes the value. */
MOONSTATE_API moonstate_code moonstate_saver_restore_value(moonstate_saver* saver,
                                                           const moonstate_snapshot* snapshot,
                                                           unsigned flags);
MOONSTATE_API moonstate_code moonstate_saver_checkpoint(moonstate_saver* saver,
                                                        moonstate_checkpoint** checkpoint);
MOONSTATE_API moonstate_code moonstate_saver_rollback(moonstate_saver* saver,
                                                      const moonstate_checkpoint* checkpoint);

#ifdef __cplusplus
}
#endif

#endif
