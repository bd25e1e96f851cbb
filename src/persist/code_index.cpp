#include "persist/code_index.hpp"

#include <algorithm>

#include "common/hash.hpp"
#include "snapshot/expect.hpp"

namespace moonstate::detail {
namespace {

template <typename Fits>
std::vector<const Code*> those(const std::vector<const Code*>& all, Fits fits) {
  std::vector<const Code*> found;
  std::ranges::copy_if(all, std::back_inserter(found), fits);
  return found;
}

}  // namespace

std::string_view file_of_function(std::string_view name) {
  const std::size_t suffix = name.find(".lua:");
  return name.substr(0, suffix != std::string_view::npos ? suffix + 4 : name.find(':'));
}

std::string describe_function(std::string_view name) {
  const std::string_view file = file_of_function(name);
  if (file.size() == name.size()) return fmt::format("the top level of {}", file);
  return fmt::format("the function '{}' in {}", name.substr(file.size() + 1), file);
}

void CodeIndex::update(lua_State* L) {
  Inspector inspector(L);
  push_chunks_(L);
  for_each_entry(L, -1, [&] {
    if (!alias_locals_.contains(text_at(L, -2)))
      add(std::string(text_at(L, -2)), prototype_of(inspector.at(-1)));
  });
  lua_pop(L, 1);
}

void CodeIndex::forget() { *this = CodeIndex(push_chunks_, compile_); }

void CodeIndex::add(const std::string& file, const Prototype* chunk) {
  ChunkFacts facts = read_chunk_facts(chunk);
  std::map<std::string, std::vector<Code*>> namesakes;
  for (FunctionFacts& function : facts.functions) {
    const std::string name = function.name.empty() ? file : file + ":" + function.name;
    Code& code = by_prototype_[function.prototype];
    code = {file, name, "", 0, std::move(function)};
    namesakes[name].push_back(&code);
  }
  for (const auto& [name, codes] : namesakes) {
    std::map<std::uint64_t, std::uint64_t> twins;
    std::map<std::uint64_t, int> outlines;
    const auto in_place = [](const Code* code) {
      return Hash().add(static_cast<std::uint64_t>(code->nth)).add(code->facts.fingerprint).value();
    };
    std::uint64_t all = 0;
    int nth = 0;
    for (Code* code : codes) {
      ++twins[code->facts.fingerprint];
      ++outlines[code->facts.outline];
      code->nth = codes.size() == 1 ? 0 : ++nth;
      all += in_place(code);
    }
    for (Code* code : codes) {
      // With the number of twins in it, no fingerprint matches once one of them has changed.
      code->fingerprint =
          hex_word(Hash().add(code->facts.fingerprint).add(twins[code->facts.fingerprint]).value());
      if (codes.size() == 1) break;
      // This finds it when only its strings have changed: by its outline, or else by all the others.
      const std::uint64_t outline = code->facts.outline;
      code->fingerprint +=
          hex_word(outlines[outline] == 1 ? outline : Hash().add(outline).add(all - in_place(code)).value());
    }
    by_name_[name].assign(codes.begin(), codes.end());
  }
  alias_globals_.merge(facts.alias_globals);
  alias_locals_[file] = std::move(facts.alias_locals);
}

const Code* CodeIndex::find(const Prototype* prototype) const {
  const auto found = by_prototype_.find(prototype);
  return found == by_prototype_.end() ? nullptr : &found->second;
}

const Code* CodeIndex::find(lua_State* L, const Graph& graph, Datum function, std::string& reason) {
  const std::string_view name = expect_text(graph, graph.get(function, Tag::fn), "`$fn`");
  const std::string_view saved = expect_text(graph, graph.get(function, Tag::code), "`$code`");
  const std::string_view file = file_of_function(name);
  // A save can name only what `require` could reach.
  if (!alias_locals_.contains(file) && file.ends_with(".lua")) {
    try {
      protect(L, [&](lua_State* inner) { compile_(inner, file); });
    } catch (const Error& error) {
      reason = fmt::format("{} is gone ({})", describe_function(name), error.what());
      return nullptr;
    }
    update(L);
  }
  const auto named = by_name_.find(name);
  if (named == by_name_.end()) {
    reason = describe_function(name) + " is gone";
    return nullptr;
  }
  const std::vector<const Code*>& all = named->second;
  const Datum nth = graph.get(function, Tag::nth);
  if (nth.is_nil() && all.size() == 1) return all.front();
  auto found = those(
      all, [&](const Code* code) { return saved.starts_with(code->fingerprint.substr(0, hex_word_size)); });
  if (found.empty() && saved.size() > hex_word_size)
    found = those(all, [&, second = saved.substr(hex_word_size)](const Code* code) {
      return second == hex_word(code->facts.outline) || second == code->fingerprint.substr(hex_word_size);
    });
  if (found.size() > 1 && found.front()->fingerprint.starts_with(saved.substr(0, hex_word_size))) {
    // They are the same code, so the place only keeps the next save equal to this one.
    const auto same_place =
        those(found, [&](const Code* code) { return nth == Datum::of_integer(code->nth); });
    return same_place.empty() ? found.front() : same_place.front();
  }
  if (found.size() == 1) return found.front();
  reason = fmt::format(
      "{} has changed, and its name fits {}; give each a name of its own", describe_function(name),
      all.size() == 1 ? "what were several functions" : fmt::format("{} functions", all.size()));
  return nullptr;
}

bool CodeIndex::is_alias(const std::string& file, std::string_view local) const {
  const auto found = alias_locals_.find(file);
  return found != alias_locals_.end() && found->second.contains(local);
}

void CodeIndex::push_chunk(lua_State* L, const std::string& file) const {
  push_chunks_(L);
  raw_field(L, -1, file);
  lua_remove(L, -2);
}

}  // namespace moonstate::detail
