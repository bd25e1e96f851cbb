#include "upgrade/outline/saved_outline.hpp"

#include <algorithm>

#include "document/outline_text.hpp"
#include "graph/expect.hpp"

namespace moonstate::detail {

SavedOutline::SavedOutline(const Graph& document, const SourceTree& its_today)
    : today(its_today), document_(document), files_(document.get(document.root, "outline")) {
  if (files_.is_nil()) return;
  for (const auto [key, entry] : document.fields(expect_table(document, files_, "`outline`"))) {
    const std::string path(expect_text(document, key, "a key of `outline`"));
    const auto file = today.file(path);
    if (!file) lost_files_.push_back(path);
    if (expect_text(document, document.get(entry, "source"), "a file's `source`") !=
        (file ? file->hash() : ""))
      changed_.insert(path);
  }
}

const OldProgram& SavedOutline::program() const {
  if (program_) return *program_;
  OldProgram program;
  for (const auto [key, entry] : files_.is_nil() ? std::vector<Field>() : document_.fields(files_.node())) {
    OldFile& file = program[std::string(document_.text(key))];
    file.hash = document_.text(document_.get(entry, "source"));
    for (const Datum text : expect_list(document_, document_.get(entry, "functions"), "`functions`")) {
      const int parent =
          file.functions.emplace_back(read_signs(expect_text(document_, text, "an item of `functions`")))
              .parent;
      if (parent >= std::ssize(file.functions) - 1 || (parent < 0 && file.functions.size() != 1))
        fail_invalid("in `outline`, a function comes before the one around it");
    }
  }
  return program_.emplace(std::move(program));
}

std::string_view SavedOutline::module_name(std::string_view file) const {
  const Datum name = document_.get(document_.get(files_, file), "module");
  return name.is_nil() ? "" : expect_text(document_, name, "`module`");
}

std::string SavedOutline::file_of_module(std::string_view name) const {
  for (const Datum path : is_empty() ? std::span<const Datum>() : document_.keys(files_.node())) {
    if (module_name(document_.text(path)) == name) return std::string(document_.text(path));
  }
  std::string path(name);
  std::ranges::replace(path, '.', '/');
  return path + ".lua";
}

std::optional<std::size_t> SavedOutline::index_of(Datum closure) const {
  const Datum entry = outline_entry(document_, closure, "saved");
  if (entry.is_nil()) return std::nullopt;
  const OldFile& file =
      program().find(file_of_function(document_.text(document_.get(closure, Tag::fn))))->second;
  if (expect_integer(entry, "an entry of `saved`") < 0 || entry.integer() >= std::ssize(file.functions))
    fail_invalid("an entry of `saved` is none of its file's `functions`");
  return entry.bits();
}

}  // namespace moonstate::detail
