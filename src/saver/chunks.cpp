#include "saver/chunks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "graph/function_name.hpp"
#include "saver/engine_tables.hpp"
#include "script/modules/module_paths.hpp"
#include "script/modules/modules.hpp"
#include "vm/layout/heap_view.hpp"
#include "vm/layout/inspector.hpp"
#include "vm/layout/prototypes.hpp"
#include "vm/layout/stack.hpp"

namespace moonstate::detail {
namespace {

/// Of the function on top, less its debug information.
std::uint64_t hash_of_code(lua_State* L) {
  Hash hash;
  const auto add = [](lua_State*, const void* bytes, std::size_t size, void* sum) {
    for (const char byte : std::string_view(static_cast<const char*>(bytes), size))
      static_cast<Hash*>(sum)->add(static_cast<unsigned char>(byte));
    return 0;
  };
  lua_dump(L, add, &hash, 1);
  return hash.value();
}

}  // namespace

std::vector<Chunks::Chunk> Chunks::list_chunks() const {
  std::vector<Chunk> chunks;
  protect(runtime_.L(), [&](lua_State* L) {
    const int ran = push_note(L, "chunks");
    for (lua_Integer i = 1; lua_rawgeti(L, ran, i) != LUA_TNIL; ++i, lua_settop(L, ran)) {
      const Raw closure = argument_at(L, ran + 1);
      chunks.push_back({closure, std::string(HeapView().source_of(closure))});
      const bool is_file = !watch_.file_of_chunk(chunks.back().name).empty();
      if (!has_inner_functions(HeapView().prototype_of(closure)) || is_file) continue;
      chunks.back().stripped_hash = hash_of_code(L);
    }
  });
  return chunks;
}

/// Empty unless one file has its code.
std::string Chunks::find_file(const Chunk& chunk) {
  if (const std::string& named = watch_.file_of_chunk(chunk.name); !named.empty()) {
    const std::vector<FunctionCode>& functions = catalog_.file(named).functions;
    return !functions.empty() &&
                   has_same_code(functions[0].facts.prototype, HeapView().prototype_of(chunk.closure))
               ? named
               : "";
  }
  const std::vector<std::string> unread =
      files_by_code_ ? std::vector<std::string>() : runtime_.program->paths();
  auto& files = files_by_code_ ? *files_by_code_ : files_by_code_.emplace();
  for (const std::string& path : unread) {
    if (!runtime_.program->spelling_if_there(path)) continue;
    protect(runtime_.L(), [&](lua_State* L) {
      const std::string_view text = code_in_file(L, path);
      if (luaL_loadbufferx(L, text.data(), text.size(), "=", "bt") == LUA_OK)
        files.emplace(hash_of_code(L), path);
    });
  }

  return files.count(chunk.stripped_hash) == 1 ? files.find(chunk.stripped_hash)->second : "";
}

void Chunks::add_own_chunk(const Chunk& chunk, const std::string& name) const {
  protect(runtime_.L(), [&](lua_State* L) {
    push_registry(L, Registry::chunks);
    push_raw(L, chunk.closure);
    set_raw_field(L, 1, name);
  });
}

void Chunks::end_boot() {
  std::vector<Chunk> chunks = list_chunks();
  std::map<std::string, std::set<std::uint64_t>> contents;
  for (const Chunk& chunk : chunks) {
    if (chunk.stripped_hash != 0) contents[chunk.name].insert(chunk.stripped_hash);
  }
  std::map<std::string, int> counts;
  for (Chunk& chunk : chunks) {
    const Prototype* prototype = HeapView().prototype_of(chunk.closure);
    const std::string stem = fmt::format("load#{}#", Hash().add(chunk.name).value() >> 16);
    const std::string by_order = chunk.name.ends_with(".lua") ? "" : stem + std::to_string(++counts[stem]);
    std::string name = has_inner_functions(prototype) ? find_file(chunk) : "";
    if (!name.empty() && chunk.stripped_hash == 0) continue;
    if (!name.empty()) {
      const ChunkFacts facts = read_chunk_facts(prototype);
      for (std::size_t index = 0; index < facts.functions.size(); ++index)
        twins_[facts.functions[index].prototype] = {name, index};
      protect(runtime_.L(), [&](lua_State* L) {
        const bool has_run = raw_field(L, push_registry(L, Registry::runs), name) != LUA_TNIL;
        note_runs(L, name, has_run ? FileRuns::repeated : FileRuns::once_in_boot);
        const int twins = push_note(L, "twins");
        push_raw(L, chunk.closure);
        append_to(L, twins);
      });
    } else if (has_inner_functions(prototype) &&
               (by_order.empty() || is_stripped(prototype) || contents[chunk.name].size() > 1)) {
      protect(runtime_.L(), [&](lua_State* L) {
        push_raw(L, chunk.closure);
        chunk.stripped_hash = hash_of_code(L);
      });
      name = fmt::format("{}{:016x}#", by_contents, chunk.stripped_hash);
      name += std::to_string(++counts[name]);
      add_own_chunk(chunk, name);
    } else if (!by_order.empty()) {
      add_own_chunk(chunk, name = by_order);
    }
    if (!by_order.empty() && name != by_order) former_names[by_order] = name;
  }
  protect(runtime_.L(), [](lua_State* L) { clear_table(L, push_note(L, "chunks")); });
}

void Chunks::learn(std::string_view name, std::string_view bytes) {
  if (!name.ends_with(".lua")) return;
  std::string file = watch_.file_of_chunk(name);
  const bool is_bytecode = bytes.starts_with(LUA_SIGNATURE);
  if (file.empty()) {
    file = path_in_game(name.substr(std::min(name.find_first_not_of("@=/\\"), name.size()))).value_or("");
    if (file.empty()) return;
    runtime_.program->learn(file, std::string(bytes));
    return watch_.forget_chunk(name);
  }
  // An outline says more than its bytecode.
  if (*runtime_.program->text(file) == bytes || (is_bytecode && !runtime_.counters->has_booted)) return;
  bool has_run = catalog_.has(file);
  protect(runtime_.L(), [&](lua_State* L) {
    has_run = has_run || raw_field(L, push_registry(L, Registry::runs), file) != LUA_TNIL;
  });
  has_run ? add_rerun(file, std::string(bytes)) : runtime_.program->learn(file, std::string(bytes));
}

void Chunks::add_rerun(const std::string& file, const std::string& text) {
  const std::string name =
      fmt::format("{}{}#{}", rerun_prefix, source_hash(text), file.substr(0, file.rfind('.')));
  const std::string chunk_name =
      runtime_.chunk_names.contains(file) ? runtime_.chunk_names[file] : runtime_.chunk_prefix + file;
  const std::string_view code =
      std::string_view(text).substr(text.starts_with('#') ? std::min(text.find('\n'), text.size()) : 0);
  const Inspector inspector(runtime_.L());
  protect(runtime_.L(), [&](lua_State* L) {
    const int chunks = push_registry(L, Registry::chunks);
    if (raw_field(L, chunks, name) != LUA_TNIL ||
        luaL_loadbufferx(L, code.data(), code.size(), chunk_name.c_str(), "bt") != LUA_OK)
      return;
    const Prototype* prototype = inspector.prototype_of(inspector.at(-1));
    set_raw_field(L, chunks, name);
    catalog_.add(name, read_chunk_facts(prototype));
    reruns_[file].push_back(name);
  });
}

const FunctionCode* Chunks::find_in_reruns(const std::string& file, const Prototype* function) {
  for (const bool is_last_try : {false, true}) {
    for (const std::string& name : reruns_[file]) {
      if (const FunctionCode* code = catalog_.has(name) ? catalog_.find_same_code(name, function) : nullptr)
        return code;
    }
    // The engine may have run the file again by itself. Its code must then be the same as today's text.
    const std::optional<std::string> text = is_last_try ? std::nullopt : runtime_.program->present_text(file);
    if (!text || *text == *runtime_.program->text(file)) break;
    add_rerun(file, *text);
  }
  return nullptr;
}

/// Stripped code has no name, so a module that play has required is sought by its code.
const FunctionCode* Chunks::find_in_any_file(const Prototype* function) {
  std::set<std::string> files;
  protect(runtime_.L(), [&](lua_State* L) {
    for_each_entry(L, push_registry(L, Registry::modules), [&] {
      if (lua_istable(L, -1) && raw_field(L, -1, "file") == LUA_TSTRING) files.emplace(text_at(L, -1));
    });
  });
  std::vector<const FunctionCode*> found;
  for (const std::string& file : files) {
    if (const FunctionCode* code = catalog_.find_same_code(file, function)) found.push_back(code);
  }
  return found.size() == 1 ? found[0] : nullptr;
}

const FunctionCode* Chunks::identify(const Prototype* function) {
  if (const auto twin = twins_.find(function); twin != twins_.end())
    return &catalog_.file(twin->second.first).functions.at(twin->second.second);
  const std::string& file = watch_.file_of_chunk(chunk_name_of(function));
  if (file.empty()) return is_stripped(function) ? find_in_any_file(function) : nullptr;
  const FunctionCode* code = catalog_.find_same_code(file, function);
  return code != nullptr ? code : find_in_reruns(file, function);
}

}  // namespace moonstate::detail
