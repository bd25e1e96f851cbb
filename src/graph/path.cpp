#include "graph/path.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "base/fail.hpp"
#include "base/printable.hpp"
#include "graph/content.hpp"
#include "graph/record_id.hpp"
#include "graph/walk.hpp"

namespace moonstate::detail {
namespace {

bool is_word_byte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

std::string step_for_text(std::string_view text) {
  const bool word =
      !text.empty() && (text[0] < '0' || text[0] > '9') && std::ranges::all_of(text, is_word_byte);
  return word ? fmt::format(".{}", text) : fmt::format("[{}]", spell_string(text));
}

/// Reads a quoted string from the start of `rest`, undoing `spell_string`.
std::string take_quoted(std::string_view& rest) {
  const char quote = rest[0];
  std::string text;
  std::size_t at = 1;
  for (; at < rest.size() && rest[at] != quote; ++at) {
    if (rest[at] != '\\' || at + 1 == rest.size()) {
      text += rest[at];
    } else if (const char code = rest[++at]; code == 'x' && at + 2 < rest.size()) {
      unsigned byte = 0;
      std::from_chars(&rest[at + 1], &rest[at + 1] + 2, byte, 16);
      text += static_cast<char>(byte);
      at += 2;
    } else {
      text += code == 'n' ? '\n' : code == 't' ? '\t' : code;
    }
  }
  rest.remove_prefix(std::min(at + 1, rest.size()));
  return text;
}

std::size_t object_key_number(const Graph& graph, NodeId id, std::size_t slot) {
  const auto keys = graph.keys(id);
  const auto first = std::partition_point(keys.begin(), keys.end(), [](Datum key) { return !key.is_node(); });
  return slot - graph.items(id).size() - static_cast<std::size_t>(first - keys.begin()) + 1;
}

}  // namespace

std::string spell_string(std::string_view text) {
  std::string quoted;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return '"' + printable(quoted) + '"';
}

std::string spell_number(double value) {
  std::string text = fmt::format("{}", value);
  if (std::isfinite(value) && text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

std::string spell(const Graph& graph, Datum scalar) {
  switch (scalar.kind()) {
    case Kind::boolean: return scalar.boolean() ? "true" : "false";
    case Kind::integer: return std::to_string(scalar.integer());
    case Kind::number: return spell_number(scalar.number());
    case Kind::string: return spell_string(graph.text(scalar));
    default: return "nil";
  }
}

std::string spell_name(const Graph& graph, Datum name) {
  const auto unquoted = [&](Datum text) {
    const std::string quoted = spell(graph, text);
    return text.is(Kind::string) ? quoted.substr(1, quoted.size() - 2) : "...";
  };
  if (name.is_node() && graph.items(name.node()).size() == 1) name = graph.items(name.node())[0];
  if (!name.is_node() || graph.items(name.node()).empty()) return unquoted(name);
  std::string text = unquoted(graph.items(name.node())[0]);
  for (const Datum step : graph.items(name.node()).subspan(1)) {
    if (!step.is_node()) text += step_for_key(graph, step);
    if (const Datum item = graph.get(step, "item"); !item.is_nil()) text += step_for_key(graph, item);
    for (const char* key : {"id", "name", "upvalue", "metatable", "key", "entry"}) {
      if (const Datum part = graph.get(step, key); !part.is_nil())
        text += fmt::format("[{} = {}]", key, spell(graph, part));
    }
  }
  return text;
}

std::string describe(const Graph& graph, Datum value) {
  if (!value.is_node()) return spell(graph, value);
  constexpr std::array<std::pair<Tag, std::string_view>, 5> kinds = {{{Tag::name, "builtin"},
                                                                      {Tag::fn, "function"},
                                                                      {Tag::native, "function"},
                                                                      {Tag::type, "object"},
                                                                      {Tag::thread, "coroutine"}}};
  for (const auto& [tag, word] : kinds) {
    const Datum name = graph.get(value, tag);
    if (!name.is(Kind::string)) continue;
    const std::string quoted = spell(graph, name);
    return fmt::format("<{} {}>", word, std::string_view(quoted).substr(1, quoted.size() - 2));
  }
  const NodeId id = value.node();
  if (!graph.is_table(id)) return graph.has(id, Tag::cell) ? "<upvalue>" : "<data>";
  for (const Tag tag : {Tag::boot, Tag::host}) {
    if (graph.has(id, tag)) return fmt::format("<table {}>", spell_name(graph, graph.get(value, tag)));
  }
  constexpr std::size_t most_shown = 4;
  std::string out;
  const auto slots = graph.slots(id);
  for (std::size_t slot = 0, shown = 0; slot < slots.size(); ++slot) {
    const Datum key = graph.slot_key(id, slot);
    if (key.is(Kind::tag)) continue;
    if (!out.empty()) out += ", ";
    if (shown++ == most_shown) {
      out += "...";
      break;
    }
    if (slot >= graph.items(id).size()) {
      const std::string step = step_to(graph, id, slot);
      out += step.substr(step[0] == '.' ? 1 : 0) + " = ";
    }
    out += slots[slot].is_node() ? graph.is_table(slots[slot].node()) ? "{...}" : describe(graph, slots[slot])
                                 : spell(graph, slots[slot]);
  }
  return "{" + out + "}";
}

std::string step_for_key(const Graph& graph, Datum key) {
  if (key.is(Kind::string)) return step_for_text(graph.text(key));
  if (!key.is(Kind::tag)) return fmt::format("[{}]", spell(graph, key));
  if (key == Tag::cell) return "";
  if (key == Tag::meta) return ".<metatable>";
  return fmt::format(".<{}>", key == Tag::refused ? "refused" : tag_names.at(key.bits()).substr(1));
}

std::string step_to(const Graph& graph, NodeId id, std::size_t slot) {
  const Datum key = graph.slot_key(id, slot);
  if (key.is_node()) return fmt::format("[<key {}>]", object_key_number(graph, id, slot));
  if (key.is(Kind::string) && graph.has(id, Tag::fn))
    return fmt::format(".<upvalue {}>", printable(graph.text(key)));
  return step_for_key(graph, key);
}

std::string step_to_record(const Graph& graph, NodeId id, std::size_t slot) {
  const Field identity = slot < graph.items(id).size() ? identity_of(graph, graph.items(id)[slot]) : Field();
  return identity.key.is_nil()
             ? step_to(graph, id, slot)
             : fmt::format("[{} = {}]", graph.text(identity.key), spell(graph, identity.value));
}

std::string step_to_key(const Graph& graph, NodeId id, std::size_t slot) {
  return fmt::format(".<key {}>", object_key_number(graph, id, slot));
}

std::vector<std::string> parse_path(std::string_view path) {
  std::vector<std::string> steps;
  std::string_view rest = path;
  const auto take_until = [&](std::size_t end) {
    const std::string_view taken = rest.substr(0, end);
    rest.remove_prefix(taken.size());
    return taken;
  };
  const auto close = [&](char bracket) {
    if (!rest.starts_with(bracket)) fail("the path '{}' lacks a '{}'", path, bracket);
    rest.remove_prefix(1);
  };
  while (!rest.empty()) {
    if (rest.starts_with("[\"") || rest.starts_with("['")) {
      rest.remove_prefix(1);
      steps.push_back(step_for_text(take_quoted(rest)));
      close(']');
    } else if (rest.starts_with('[')) {
      const std::string_view key = take_until(rest.find(']'));
      close(']');
      steps.push_back(key == "[*" ? "*" : fmt::format("{}]", key));
    } else {
      if (rest.starts_with('.') && !steps.empty()) rest.remove_prefix(1);
      if (rest.starts_with('<')) {
        steps.push_back(fmt::format(".{}>", take_until(rest.find('>'))));
        close('>');
        continue;
      }
      const std::string_view word = take_until(rest.find_first_of(".["));
      if (word.empty()) fail("the path '{}' has an empty step", path);
      steps.push_back(word == "*" || word == "**" ? std::string(word) : fmt::format(".{}", word));
    }
  }
  return steps;
}

std::string join_path(std::span<const std::string> steps) {
  constexpr std::size_t shortest_run = 8;
  constexpr std::size_t kept_at_each_end = 32;
  std::vector<std::string> parts;
  for (std::size_t at = 0, end = 0; at < steps.size(); at = end) {
    while (end < steps.size() && steps[end] == steps[at]) ++end;
    if (end - at >= shortest_run) {
      parts.push_back(fmt::format("{}{{{} times}}", steps[at], end - at));
    } else {
      parts.insert(parts.end(), end - at, steps[at]);
    }
  }
  if (parts.size() > 2 * kept_at_each_end) {
    parts[kept_at_each_end] = fmt::format(".<{} more>", parts.size() - 2 * kept_at_each_end);
    parts.erase(parts.begin() + kept_at_each_end + 1, parts.end() - kept_at_each_end);
  }
  const std::string path = fmt::format("{}", fmt::join(parts, ""));
  return path.starts_with('.') ? path.substr(1) : path;
}

std::string path_from_root(const Graph& graph, NodeId target) {
  std::vector<Edge> edges(graph.size());
  Walk walk(graph);
  walk.reach(graph.root);
  walk.follow_edges([&](Edge edge, NodeId child, bool is_first) {
    if (is_first) edges[child] = edge;
  });
  std::vector<std::string> steps;
  for (Edge edge = edges[target]; edge.parent != no_node; edge = edges[edge.parent])
    steps.push_back((edge.is_key ? step_to_key : step_to)(graph, edge.parent, edge.slot));
  std::ranges::reverse(steps);
  return join_path(steps);
}

}  // namespace moonstate::detail
