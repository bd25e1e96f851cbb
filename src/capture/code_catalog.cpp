#include "capture/code_catalog.hpp"

#include <algorithm>
#include <moonstate/error.hpp>
#include <span>
#include <utility>

#include "base/hash.hpp"
#include "vm/layout/prototypes.hpp"

namespace moonstate::detail {
namespace {

Namesakes tell_apart(const std::vector<FunctionCode*>& codes) {
  std::map<std::uint64_t, std::uint64_t> twins;
  std::map<std::uint64_t, int> shapes;
  const auto in_place = [](const FunctionCode* code) {
    return Hash().add(static_cast<std::uint64_t>(code->nth)).add(code->facts.fingerprint).value();
  };
  std::uint64_t all = 0;
  int nth = 0;
  for (FunctionCode* code : codes) {
    ++twins[code->facts.fingerprint];
    ++shapes[code->facts.shape];
    code->nth = codes.size() == 1 ? 0 : ++nth;
    all += in_place(code);
  }
  Namesakes namesakes{{codes.begin(), codes.end()}};
  for (FunctionCode* code : codes) {
    // With the number of twins in it, no fingerprint matches once one of them has changed.
    code->fingerprint =
        hex_word(Hash().add(code->facts.fingerprint).add(twins[code->facts.fingerprint]).value());
    namesakes.by_fingerprint[code->fingerprint].push_back(code);
    const std::uint64_t shape = code->facts.shape;
    namesakes.by_shape[hex_word(shape)].push_back(code);
    if (codes.size() == 1) break;
    // This finds it when only its strings have changed: by its shape, or else by all the others.
    const bool is_unique = shapes[shape] == 1;
    const std::string second =
        hex_word(is_unique ? shape : Hash().add(shape).add(all - in_place(code)).value());
    if (!is_unique) namesakes.by_shape[second].push_back(code);
    code->fingerprint += second;
  }
  return namesakes;
}

}  // namespace

CodeCatalog::CodeCatalog(Files files,
                         std::function<std::optional<CallSite>(const Prototype*, std::int64_t)> read_site)
    : compile_([](const std::string&) -> ChunkFacts { throw Error("it has not been compiled"); }),
      read_site_(std::move(read_site)),
      files_(std::move(files)) {
  for (const auto& entry : files_) {
    for (const FunctionCode& code : entry.second->functions) by_prototype_[code.facts.prototype] = &code;
  }
}

void CodeCatalog::add(const std::string& file, ChunkFacts facts) {
  const auto added = std::make_shared<FileCode>();
  added->functions.reserve(facts.functions.size());
  std::map<std::string, std::vector<FunctionCode*>> groups;
  for (FunctionFacts& function : facts.functions) {
    const std::string name = function.name.empty() ? file : file + ":" + function.name;
    groups[name].push_back(&added->functions.emplace_back(
        FunctionCode{file, name, "", 0, added->functions.size(), std::move(function)}));
  }
  for (const auto& [name, codes] : groups) added->by_name.emplace(name, tell_apart(codes));
  added->alias_locals = std::move(facts.alias_locals);
  alias_globals_.merge(facts.alias_globals);
  late_files_.insert(file);
  files_[file] = added;
  for (FunctionCode& code : added->functions) {
    by_prototype_[code.facts.prototype] = &code;
    added->by_line.emplace(code.facts.line, &code);
    code.title = code.facts.title.empty() ? code.name : file + ":" + code.facts.title;
    if (code.title != code.name) added->by_title.emplace(code.title, &code);
  }
}

void CodeCatalog::forget_late_files() {
  for (const std::string& file : std::exchange(late_files_, {})) forget(file);
}

void CodeCatalog::forget(std::string_view file) {
  const auto known = files_.find(file);
  if (known == files_.end()) return;
  for (const FunctionCode& code : known->second->functions) {
    by_prototype_.erase(code.facts.prototype);
    sites_.erase(sites_.lower_bound({&code, INT64_MIN}), sites_.upper_bound({&code, INT64_MAX}));
  }
  late_files_.erase(known->first);
  files_.erase(known);
}

const FunctionCode* CodeCatalog::find_same_code(std::string_view path, const Prototype* prototype) {
  auto [twin, end] = file(path).by_line.equal_range(first_line_of(prototype));
  while (twin != end && !has_same_code(prototype, twin->second->facts.prototype)) ++twin;
  return twin == end ? nullptr : twin->second;
}

const FunctionCode* CodeCatalog::find(const Prototype* prototype) const {
  const auto found = by_prototype_.find(prototype);
  return found == by_prototype_.end() ? nullptr : found->second;
}

const FileCode& CodeCatalog::file(std::string_view path) {
  if (const auto known = files_.find(path); known != files_.end()) return *known->second;
  const auto [failed, is_new] = failed_files_.try_emplace(std::string(path));
  // Only boot can make such a chunk.
  if (!is_new || path.starts_with("load#")) return failed->second;
  try {
    add(failed->first, compile_(failed->first));
  } catch (const Error& error) {
    failed->second.failure = error.what();
    return failed->second;
  }
  failed_files_.erase(failed);
  return *files_.find(path)->second;
}

const FunctionCode* CodeCatalog::find_named(std::string_view name) {
  const auto& by_title = file(file_of_function(name)).by_title;
  if (by_title.count(name) == 1) return by_title.find(name)->second;
  const auto& by_name = file(file_of_function(name)).by_name;
  for (const std::string_view own : {name, name.substr(0, name.rfind('#'))}) {
    const auto named = by_name.find(own);
    for (const FunctionCode* code :
         named == by_name.end() ? std::span<const FunctionCode* const>() : named->second.all) {
      if (code->full_name() == name) return code;
    }
  }
  return nullptr;
}

const CallSite* CodeCatalog::site(const FunctionCode& function, std::int64_t at) {
  auto known = sites_.find({&function, at});
  if (known == sites_.end())
    known = sites_.emplace(std::pair(&function, at), read_site_(function.facts.prototype, at)).first;
  const std::optional<CallSite>& found = known->second;
  return found ? &*found : nullptr;
}

std::optional<int> CodeCatalog::find_call(const FunctionCode& function, bool iterates, std::size_t ordinal) {
  return instruction_of_call(function.facts.prototype, iterates, ordinal);
}

bool CodeCatalog::is_alias(std::string_view file, std::string_view local) const {
  const auto found = files_.find(file);
  return found != files_.end() && found->second->alias_locals.contains(local);
}

}  // namespace moonstate::detail
