#include <algorithm>
#include "c_api/boundary.hpp"
#include "script/bindings/host_values.hpp"

namespace moonstate::c_api {
namespace {

template <typename Change>
moonstate_code change_options(moonstate_options* options, Change change) {
  return attempt([&] { change(needed(options, "options")->game); });
}

UserdataType saved_by(const char* name, moonstate_lua_function save, moonstate_lua_function load) {
  const auto save_one = [save](lua_State* L, int index) {
    lua_pushcfunction(L, save);
    lua_pushvalue(L, index);
    lua_call(L, 1, 1);
    return detail::data_at(L, -1);
  };
  const auto load_one = [load](lua_State* L, const nlohmann::json& data) {
    lua_pushcfunction(L, load);
    detail::push_data(L, data);
    lua_call(L, 1, 1);
  };
  return UserdataType::saved(name, save_one, load_one);
}

}  // namespace

// With C linkage, these are the functions that moonstate.h declares outside any namespace.
extern "C" {

moonstate_code moonstate_source_folder(const char* root, moonstate_source** source) {
  return give_handle(source, [&] { return Source::folder(path_in(root, "root")); });
}

moonstate_code moonstate_source_callbacks(const char* (*read)(const char*, size_t*, void*),
                                          const char* (*list)(const char*, size_t, void*), void* context,
                                          moonstate_source** source) {
  return give_handle(source, [&] {
    const auto read_file = [call = needed(read, "read"), context](const std::string& path) {
      size_t size = 0;
      const char* bytes = call(path.c_str(), &size, context);
      return bytes == nullptr ? std::nullopt : std::optional(std::string(bytes, size));
    };
    const auto list_folder = [call = needed(list, "list"), context](const std::string& folder) {
      std::vector<std::string> names;
      while (const char* name = call(folder.c_str(), names.size(), context)) names.emplace_back(name);
      return names;
    };
    return Source{read_file, list_folder};
  });
}

moonstate_code moonstate_source_memory(moonstate_source** source) {
  return give_handle(source, [] { return std::nullopt; });
}

moonstate_code moonstate_source_add(moonstate_source* source, const char* path, const char* bytes,
                                    size_t size) {
  return attempt([&] {
    if (needed(source, "source")->folder) throw BadArgument("files can only be added to a source in memory");
    source->files.insert_or_assign(needed(path, "path"), std::string(needed(bytes, "bytes"), size));
  });
}

void moonstate_source_free(moonstate_source* source) { delete source; }

moonstate_code moonstate_options_new(moonstate_options** options) {
  return give_handle(options, [] { return Options(); });
}

void moonstate_options_free(moonstate_options* options) { delete options; }

moonstate_code moonstate_options_seed(moonstate_options* options, int64_t seed) {
  return change_options(options, [&](Options& game) { game.seed = seed; });
}

moonstate_code moonstate_options_saves(moonstate_options* options, const char* folder) {
  return change_options(options, [&](Options& game) { game.saves = path_in(folder, "folder"); });
}

moonstate_code moonstate_options_load_flags(moonstate_options* options, unsigned flags) {
  return change_options(options, [&](Options& game) {
    const LoadOptions load = load_options_in(flags);
    if (load.strict) throw BadArgument("MOONSTATE_STRICT is for single loads only");
    game.stale_tasks = load.stale_tasks.value_or(StaleTasks::fail);
    game.missing = load.missing.value_or(Missing::fail);
  });
}

moonstate_code moonstate_options_limits(moonstate_options* options, size_t save_bytes, size_t lua_bytes,
                                        uint64_t instructions) {
  return change_options(options, [&](Options& game) {
    game.limits = {.lua_bytes = lua_bytes, .instructions = instructions};
    if (save_bytes != 0) game.limits.save_bytes = save_bytes;
  });
}

moonstate_code moonstate_options_ordered_pairs(moonstate_options* options, bool is_ordered) {
  return attempt([&] { needed(options, "options")->ordered_pairs = is_ordered; });
}

moonstate_code moonstate_options_references(moonstate_options* options, moonstate_references references) {
  return attempt([&] {
    if (static_cast<unsigned>(references) > MOONSTATE_REFERENCES_EXTERNAL)
      throw BadArgument("`references` is no moonstate_references");
    needed(options, "options")->references = static_cast<References>(references);
  });
}

moonstate_code moonstate_options_light_userdata(moonstate_options* options, moonstate_lua_function save,
                                                moonstate_lua_function load) {
  return change_options(options, [&](Options& game) {
    game.userdata.push_back(saved_by("light", needed(save, "save"), needed(load, "load")));
    game.userdata.back().is_light = true;
  });
}

moonstate_code moonstate_options_metatable(moonstate_options* options, const char* name,
                                           moonstate_lua_function push) {
  return change_options(options, [&](Options& game) {
    const auto type =
        std::ranges::find(game.userdata, std::string_view(needed(name, "name")), &UserdataType::name);
    if (type == game.userdata.end())
      throw BadArgument("declare that type first, with moonstate_options_userdata");
    type->push_metatable = [call = needed(push, "push")](lua_State* L) { call(L); };
  });
}

moonstate_code moonstate_options_on_new_state(moonstate_options* options, void (*callback)(lua_State*, void*),
                                              void* context) {
  return change_options(options, [&](Options& game) {
    game.on_new_state = [call = needed(callback, "callback"), context](lua_State* L) { call(L, context); };
  });
}

moonstate_code moonstate_options_on_print(moonstate_options* options,
                                          void (*callback)(const char*, size_t, void*), void* context) {
  return change_options(options, [&](Options& game) {
    // A copy, since C expects a zero after the text.
    game.print = [call = needed(callback, "callback"), context](std::string_view line) {
      call(std::string(line).c_str(), line.size(), context);
    };
  });
}

moonstate_code moonstate_options_on_error(moonstate_options* options,
                                          void (*callback)(const char*, const char*, void*), void* context) {
  return change_options(options, [&](Options& game) {
    game.on_error = [call = needed(callback, "callback"), context](const ScriptError& error) {
      call(error.what(), error.traceback().c_str(), context);
    };
  });
}

moonstate_code moonstate_options_host(moonstate_options* options, const char* (*save)(void*),
                                      bool (*load)(const char*, void*), void* context) {
  return change_options(options, [&](Options& game) {
    needed(save, "save");
    needed(load, "load");
    game.save_host = [save, context] {
      const char* data = save(context);
      if (data == nullptr) throw Error("the engine could not give its data");
      return json_in(data, "the engine's data");
    };
    game.load_host = [load, context](const nlohmann::json& data) {
      if (!load(json_out(data).c_str(), context)) throw Error("the engine refused its data");
    };
  });
}

moonstate_code moonstate_options_userdata(moonstate_options* options, const char* name,
                                          moonstate_lua_function save, moonstate_lua_function load) {
  return change_options(options, [&](Options& game) {
    needed(name, "name");
    const bool is_asset = save == nullptr && load == nullptr;
    game.userdata.push_back(is_asset ? UserdataType::asset(name)
                                     : saved_by(name, needed(save, "save"), needed(load, "load")));
  });
}
}

}  // namespace moonstate::c_api
