#include "document/saved_outline.hpp"

#include <algorithm>
#include <utility>

#include "document/keys.hpp"
#include "document/outline_text.hpp"
#include "graph/expect.hpp"
#include "graph/function_name.hpp"

namespace moonstate::detail {

std::shared_ptr<const Annex> write_sources(const RunFiles& files) {
  Graph graph;
  const auto text = [&](std::string_view name, const std::string& value) {
    return Field{graph.intern(name), value.empty() ? Datum() : graph.add_string(value)};
  };
  std::vector<Field> entries;
  for (const auto& [path, file] : files) {
    std::vector<Datum> functions;
    for (const FunctionOutline& function : file.source->outline())
      functions.push_back(graph.add_string(write_signs(function.signs)));
    const Vocabulary& vocabulary = file.source->vocabulary();
    Tally wordings;
    for (const Word wording : vocabulary.wordings) wordings.emplace_back(wording, 1);
    entries.push_back(
        {graph.add_string(path), graph.add_record({text("source", file.source->hash()),
                                                   text("module", file.module),
                                                   {graph.intern("functions"), graph.add_list(functions)},
                                                   text("wordings", write_tally(wordings)),
                                                   text("words", write_tally(vocabulary.words)),
                                                   text("literals", write_tally(vocabulary.literals)),
                                                   text("effects", write_tally(vocabulary.effects))})});
  }
  std::vector<Field> fields = document_fields(graph, format_version);
  fields.push_back({graph.intern("files"), graph.add_record(entries)});
  graph.root = graph.add_record(fields);
  return std::make_shared<const Annex>(std::move(graph));
}

SavedOutline::SavedOutline(const Graph& graph, Datum files, const SourceTree& its_today)
    : today(its_today), graph_(graph), is_empty_(files.is_nil()) {
  if (is_empty_) return;
  for (const auto [path, entry] : graph.fields(expect_table(graph, files, "the outline's files")))
    files_.emplace(expect_text(graph, path, "a path in the outline"), entry);
  compare_with_today();
}

SavedOutline::SavedOutline(const Annex& sources, const SourceTree& its_today)
    : SavedOutline(sources.graph(), sources.graph().get(sources.graph().root, "files"), its_today) {
  if (is_empty_) fail_invalid("an item of `sources` has no `files`");
}

void SavedOutline::compare_with_today() {
  changed_.clear();
  lost_files_.clear();
  program_.reset();
  for (const auto& [path, entry] : files_) {
    const auto file = today.file(path);
    if (!file) lost_files_.push_back(path);
    if (expect_text(graph_, graph_.get(entry, "source"), "a file's `source`") != (file ? file->hash() : ""))
      changed_.insert(path);
  }
}

void SavedOutline::rename_files(const std::function<std::string(const std::string&)>& renamed) {
  for (const auto& [path, entry] : std::exchange(files_, {})) files_.emplace(renamed(path), entry);
  compare_with_today();
}

std::vector<std::string> SavedOutline::files() const {
  std::vector<std::string> paths;
  for (const auto& entry : files_) paths.push_back(entry.first);
  return paths;
}

const OldProgram& SavedOutline::program() const {
  if (program_) return *program_;
  OldProgram program;
  std::unordered_map<Sign, int> bodies;
  for (const auto& [path, entry] : files_) {
    OldFile& file = program[path];
    file.hash = graph_.text(graph_.get(entry, "source"));
    for (const Datum text : expect_list(graph_, graph_.get(entry, "functions"), "`functions`")) {
      const FunctionSigns& signs =
          file.functions.emplace_back(read_signs(expect_text(graph_, text, "an item of `functions`")));
      if (signs.parent >= std::ssize(file.functions) - 1 || (signs.parent < 0 && file.functions.size() != 1))
        fail_invalid("in the outline, a function comes before the one around it");
      ++bodies[signs.body];
    }
  }
  // A file with wordings lists all its functions. Any other has had to say which were unique.
  for (auto& [path, file] : program) {
    if (graph_.get(files_.at(path), "wordings").is_nil()) continue;
    for (FunctionSigns& signs : file.functions) signs.was_unique = bodies[signs.body] == 1;
  }
  return program_.emplace(std::move(program));
}

std::optional<Vocabulary> SavedOutline::vocabulary(std::string_view file) const {
  const auto entry = files_.find(file);
  if (entry == files_.end() || graph_.get(entry->second, "wordings").is_nil()) return std::nullopt;
  const auto tally = [&](std::string_view name) {
    return read_tally(graph_.text_or_empty(graph_.get(entry->second, name)));
  };
  Vocabulary vocabulary{tally("words"), tally("literals"), {}, tally("effects")};
  for (const auto& wording : tally("wordings")) vocabulary.wordings.push_back(wording.first);
  return vocabulary;
}

std::string SavedOutline::file_of_module(std::string_view name) const {
  for (const auto& [path, entry] : files_) {
    if (graph_.text_or_empty(graph_.get(entry, "module")) == name) return path;
  }
  std::string path(name);
  std::ranges::replace(path, '.', '/');
  return path + ".lua";
}

std::string SavedOutline::module_of_file(const std::string& path) const {
  const auto entry = files_.find(path);
  const std::string_view name =
      entry == files_.end() ? "" : graph_.text_or_empty(graph_.get(entry->second, "module"));
  return name.empty() || name.find('/') == std::string_view::npos ? today.module_name(path)
                                                                  : std::string(name);
}

Datum outline_in(const Graph& document) { return document.get(document.root, "outline"); }

Field write_outline(Graph& document, const std::map<std::string, std::vector<Field>>& waits) {
  std::vector<Field> files;
  files.reserve(waits.size());
  for (const auto& [path, functions] : waits)
    files.push_back({document.intern(path),
                     document.add_record({{document.intern(key::waits), document.add_record(functions)}})});
  return {document.intern("outline"), document.add_record(files)};
}

Datum outline_entry(const Graph& document, Datum closure, std::string_view part) {
  const Datum name = document.get(closure, Tag::fn);
  if (!name.is(Kind::string)) return {};
  const Datum nth = document.get(closure, Tag::nth);
  const Datum file = document.get(outline_in(document), file_of_function(document.text(name)));
  return document.get(document.get(file, part),
                      outline_key(document.text(name), nth.is(Kind::integer) ? nth.integer() : 0));
}

}  // namespace moonstate::detail
