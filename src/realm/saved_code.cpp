#include "realm/saved_code.hpp"

#include "graph/expect.hpp"
#include "graph/function_name.hpp"
#include "script/modules/modules.hpp"

namespace moonstate::detail {

SavedCode SavedCode::of(const Origins& origins) {
  SavedCode code{{}, origins.repeated_files};
  for (const Origins::Closure& closure : origins.closures) {
    const std::string& file = closure.code->file;
    if (is_loaded_text(file) && !code.texts.contains(file))
      code.texts.emplace(file, LoadedText::of(closure.code->facts.prototype).value());
  }
  return code;
}

SavedCode SavedCode::read(const Graph& document, Datum state, const Manifest& manifest) {
  SavedCode code;
  for (const Datum file : expect_list(document, document.get(state, "repeated"), "`repeated`"))
    code.repeated_files.emplace(expect_text(document, file, "an item of `repeated`"));
  const Datum texts = document.get(state, "texts");
  if (texts.is_nil()) return code;
  if (!manifest.saves_loaded_code) {
    const std::string fix = "put \"save_loaded_code\": true in game.json, if its saves can be trusted";
    throw Error(std::vector{Problem{Code::loaded_code, "", "game.json", 0,
                                    "the save holds Lua text, which this game does not allow; " + fix, fix}});
  }
  for (const auto [key, entry] : document.fields(expect_table(document, texts, "`texts`"))) {
    const std::string_view id = expect_text(document, key, "a key of `texts`");
    if (!is_loaded_text(id)) fail_invalid("a key of `texts` must start with {}", loaded_text_prefix);
    LoadedText& loaded = code.texts[std::string(id)];
    loaded.text = expect_text(document, document.get(entry, "text"), "a `text`");
    if (const Datum name = document.get(entry, "name"); !name.is_nil())
      loaded.name = expect_text(document, name, "a text's `name`");
  }
  return code;
}

void SavedCode::write(Graph& graph, std::vector<Field>& fields) const {
  std::vector<Field> entries;
  for (const auto& [id, loaded] : texts) {
    entries.push_back(
        {graph.intern(id),
         graph.add_record({{graph.intern("name"), loaded.name ? graph.intern(*loaded.name) : Datum()},
                           {graph.intern("text"), graph.add_string(loaded.text)}})});
  }
  if (!entries.empty()) fields.push_back({graph.intern("texts"), graph.add_record(entries)});
  std::vector<Datum> files;
  for (const std::string& file : repeated_files) files.push_back(graph.intern(file));
  if (!files.empty()) fields.push_back({graph.intern("repeated"), graph.add_list(files)});
}

void SavedCode::give_to(Realm& state) const {
  state.runtime->texts.insert(texts.begin(), texts.end());
  // A host's own state finds that out at each capture.
  if (state.runtime->vm.is_adopted()) return;
  protect(state.L(), [&](lua_State* L) {
    for (const std::string& file : repeated_files) note_runs(L, file, FileRuns::repeated);
  });
}

}  // namespace moonstate::detail
