#include "tools/recording/line.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/fail.hpp"
#include "base/hex.hpp"
#include "base/near_name.hpp"
#include "script/tasks/scheduler.hpp"

namespace moonstate::detail {
namespace {

struct LineKind {
  std::string_view key;
  /// What the key itself holds.
  nlohmann::json::value_t own;
  /// Where the line has its value, if it has one.
  std::string_view value_key = {};
};

using JsonType = nlohmann::json::value_t;
constexpr std::array<LineKind, 21> line_kinds = {{{"event", JsonType::string, "args"},
                                                  {"extra", JsonType::array, "extra"},
                                                  {"emit", JsonType::string, "args"},
                                                  {"dispatch", JsonType::string, "args"},
                                                  {"call", JsonType::string, "args"},
                                                  {"kept", JsonType::string, "args"},
                                                  {"set", JsonType::string, "args"},
                                                  {"execute", JsonType::string},
                                                  {"assign", JsonType::string},
                                                  {"load", JsonType::object, "load"},
                                                  {"resume", JsonType::object, "resume"},
                                                  {"host", JsonType::array, "host"},
                                                  {"finish_saves", JsonType::boolean},
                                                  {"gap", JsonType::string},
                                                  {"read", JsonType::string, "value"},
                                                  {"read_failed", JsonType::string, "value"},
                                                  {"print", JsonType::string},
                                                  {"error", JsonType::string},
                                                  {"checksum", JsonType::string},
                                                  {"undo", JsonType::number_unsigned, "undo"},
                                                  {"end", JsonType::boolean}}};
constexpr int deepest_line = 200;

std::string dump_leniently(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// JSON holds no infinity, no NaN, and no bytes that are not UTF-8.
bool is_exact_as_json(const nlohmann::json& value) {
  for (std::vector<const nlohmann::json*> left = {&value}; !left.empty();) {
    const nlohmann::json& next = *left.back();
    left.pop_back();
    if (next.is_binary() || (next.is_number_float() && !std::isfinite(next.get<double>())) ||
        (next.is_string() && !simdjson::validate_utf8(next.get_ref<const std::string&>())))
      return false;
    for (auto part = next.begin(); next.is_structured() && part != next.end(); ++part) {
      if (next.is_object() && !simdjson::validate_utf8(part.key())) return false;
      left.push_back(&*part);
    }
  }
  return true;
}

/// The library's reader of CBOR recurses, and its input is untrusted.
class ShallowReader : public nlohmann::detail::json_sax_acceptor<nlohmann::json> {
 public:
  bool start_object(std::size_t /*size*/) { return ++depth_ <= deepest_line; }
  bool start_array(std::size_t size) { return start_object(size); }
  bool end_object() { return depth_-- > 0; }
  bool end_array() { return end_object(); }

 private:
  int depth_ = 0;
};

nlohmann::json read_cbor(const nlohmann::json& text) {
  const std::optional<std::string> bytes =
      text.is_string() ? from_hex(text.get_ref<const std::string&>()) : std::nullopt;
  ShallowReader reader;
  if (!bytes || !nlohmann::json::sax_parse(*bytes, &reader, nlohmann::json::input_format_t::cbor))
    fail("\"cbor\" is garbled");
  return nlohmann::json::from_cbor(*bytes);
}

nlohmann::json parse_object(std::string_view text) {
  nlohmann::json line;
  try {
    line = nlohmann::json::parse(text, [](int depth, auto, auto&) {
      if (depth > deepest_line) fail("it nests more than {} deep", deepest_line);
      return true;
    });
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    fail("not JSON: {}", message.substr(message.find(": ") + 2));
  }
  if (!line.is_object()) fail(R"(a line must be an object such as {{"tick": 3, "event": "talk"}})");
  return line;
}

void expect_keys(const nlohmann::json& line, const std::vector<std::string>& keys) {
  for (const auto& member : line.items()) {
    if (std::ranges::count(keys, member.key()) == 0)
      fail("unknown key \"{}\"{}", member.key(), suggestion(member.key(), keys));
  }
}

std::int64_t whole_number_in(const nlohmann::json& line, const char* key, std::int64_t least) {
  const double number = line.contains(key) && line[key].is_number() ? line[key].get<double>() : -1;
  if (number < static_cast<double>(least) || number > 1e15 || number != std::floor(number))
    fail("\"{}\" must be a whole number, {} or more", key, least);
  return static_cast<std::int64_t>(number);
}

Line parse_header(nlohmann::json line) {
  expect_keys(line, {"seed", "session", "game", "tick", "prints"});
  if (line.contains("seed") && line["seed"].is_number_float())
    line["seed"] = whole_number_in(line, "seed", 0);
  if (line.contains("seed") && !line["seed"].is_number_integer()) fail("\"seed\" must be a whole number");
  if (!line.contains("session")) return {0, "header", "", line};
  if (whole_number_in(line, "session", 1) != 1)
    fail(Code::newer_version, "it is a session of a newer moonstate");
  if (!line.contains("game") || !line["game"].is_string()) fail("\"game\" must be a string");
  return {whole_number_in(line, "tick", 0), "header", "", line};
}

/// One that is only too large or too new is for the game to refuse.
void check_save(const nlohmann::json::binary_t& bytes) {
  try {
    Snapshot::from_bytes(std::string(bytes.begin(), bytes.end()));
  } catch (const Error& error) {
    if (error.code() == Code::damaged) throw error.about("its save");
  }
}

void check_value(const Line& line, const LineKind& kind) {
  const JsonType type = kind.value_key == "args" ? JsonType::array : kind.own;
  if (!kind.value_key.empty() && kind.value_key != "value" && line.value.type() != type)
    fail("\"{}\" must be {}", kind.value_key,
         type == JsonType::array    ? "an array"
         : type == JsonType::object ? "an object"
                                    : "a whole number");
  if (line.kind == "event" && is_lifecycle_name(line.name))
    fail("'{}' is a lifecycle name, and cannot be an event", line.name);
  if (line.kind == "set" && line.value.size() != 1) fail("\"args\" must have one value");
  if (line.kind == "read_failed" && !line.value.is_string()) fail("\"value\" must be a string");
  if (line.kind == "checksum" && (line.name.size() != 16 || !from_hex(line.name)))
    fail("\"checksum\" must be 16 hexadecimal digits");
  if (kind.own == JsonType::object && !(line.value.contains("save") && line.value["save"].is_binary()))
    fail("\"{}\" has no save", kind.key);
  if (const nlohmann::json& save = kind.own == JsonType::object ? line.value["save"] : line.value;
      save.is_binary())
    check_save(save.get_binary());
}

std::string without_addresses(std::string_view line) {
  std::string text = dump_leniently(line);
  constexpr std::string_view lead = ": 0x";
  for (std::size_t at = 0; (at = text.find(lead, at)) != std::string::npos;) {
    at += lead.size();
    constexpr std::size_t shortest_address = 8;
    const std::size_t digits = text.find_first_not_of("0123456789abcdef", at) - at;
    if (digits >= shortest_address) text.erase(at, digits);
  }
  return text;
}

}  // namespace

Line Line::parse(std::string_view text) {
  nlohmann::json object = parse_object(text);
  if (object.contains("session") || (object.contains("seed") && object.size() == 1))
    return parse_header(object);
  static const std::vector<std::string> keys = [] {
    std::vector<std::string> all = {"tick", "args", "value", "cbor", "state", "script"};
    for (const LineKind& kind : line_kinds) all.emplace_back(kind.key);
    return all;
  }();
  expect_keys(object, keys);
  const auto is_there = [&](const LineKind& kind) { return object.contains(kind.key); };
  const auto found = std::ranges::find_if(line_kinds, is_there);
  if (found == line_kinds.end()) fail(R"(it lacks a key that says what happens, such as "event")");
  const LineKind& kind = *found;
  // A typed line may give an event with the tick's extra values.
  const bool has_both = kind.key == "event" && object.contains("extra");
  if (std::ranges::count_if(line_kinds, is_there) > (has_both ? 2 : 1)) fail("a line can say only one thing");

  Line line{whole_number_in(object, "tick", kind.key == "event" || kind.key == "extra" ? 1 : 0),
            std::string(kind.key)};
  if (kind.own == JsonType::string) {
    if (!object[line.kind].is_string()) fail("\"{}\" must be a string", kind.key);
    line.name = object[line.kind].get<std::string>();
  }
  if (!kind.value_key.empty())
    line.value = object.contains("cbor") ? read_cbor(object["cbor"]) : object[std::string(kind.value_key)];
  if (kind.value_key == "args" && line.value.is_null()) line.value = nlohmann::json::array();
  if (object.contains("state")) line.state = static_cast<std::size_t>(whole_number_in(object, "state", 0));
  if (line.kind == "call" && !object["script"].is_string()) fail("\"script\" must be a string");
  if (line.kind == "call") line.script = object["script"].get<std::string>();
  check_value(line, kind);
  if (has_both && !object["extra"].is_array()) fail("\"extra\" must be an array");
  if (has_both) line.extra = object["extra"];
  return line;
}

std::string Line::to_text() const {
  const LineKind& own = *std::ranges::find(line_kinds, kind, &LineKind::key);
  const bool is_exact = is_exact_as_json(value);
  std::string text = fmt::format(R"({{"tick": {}, "{}": {})", tick, kind,
                                 own.own == JsonType::string          ? dump_leniently(name)
                                 : own.value_key.empty() || !is_exact ? "true"
                                                                      : value.dump());
  if (state != 0) text += fmt::format(R"(, "state": {})", state);
  if (kind == "call") text += R"(, "script": )" + dump_leniently(script);
  if (!is_exact) {
    text += fmt::format(R"(, "cbor": "{:02x}")", fmt::join(nlohmann::json::to_cbor(value), ""));
  } else if (own.own == JsonType::string && !own.value_key.empty()) {
    text += fmt::format(R"(, "{}": {})", own.value_key, value.dump());
  }
  return text + "}\n";
}

void Line::add_to(Recording& recording) const {
  recording.last_tick = std::max(recording.last_tick, tick);
  if (!extra.is_null()) recording.extras[tick] = extra;
  if (kind == "header") {
    if (value.contains("seed")) recording.seed = value["seed"].get<std::int64_t>();
    if (value.contains("session"))
      recording.session = {value["game"].get<std::string>(), tick,
                           !value.contains("prints") || value["prints"] != false};
  } else if (kind == "event") {
    recording.events.insert({tick, {name, value}});
  } else if (kind == "extra") {
    recording.extras[tick] = value;
  } else if (kind == "read" || kind == "read_failed") {
    recording.answers[name].emplace(
        tick, kind == "read" ? Recording::Answer{value} : Recording::Answer{{}, value.get<std::string>()});
  } else if (kind == "print" || kind == "error") {
    (kind == "print" ? recording.printed : recording.errors).emplace(tick, name);
  } else if (kind == "checksum") {
    recording.checksums[tick] = std::stoull(name, nullptr, 16);
  } else if (kind != "end") {
    recording.calls.insert({tick, {kind, name, value, state, script}});
  }
}

std::string header_of(const Recording& recording) {
  std::vector<std::string> members;
  if (const auto& session = recording.session) {
    members.push_back(fmt::format(R"("session": 1, "game": {}, "tick": {})", dump_leniently(session->game),
                                  session->first_tick));
    if (!session->has_prints) members.emplace_back(R"("prints": false)");
  }
  if (recording.seed) members.push_back(fmt::format(R"("seed": {})", *recording.seed));
  return members.empty() ? "" : fmt::format("{{{}}}\n", fmt::join(members, ", "));
}

bool is_same_print(std::string_view a, std::string_view b) {
  return a == b || without_addresses(a) == without_addresses(b);
}

nlohmann::json json_of(const LoadOptions& options) {
  nlohmann::json value = {{"strict", options.strict}};
  if (options.stale_tasks) value["stale_tasks"] = *options.stale_tasks;
  if (options.missing) value["missing"] = *options.missing;
  return value;
}

LoadOptions load_options_in(const nlohmann::json& value) {
  const auto has = [&](const char* key, const nlohmann::json& wanted) {
    return value.contains(key) && value[key] == wanted;
  };
  LoadOptions options{.strict = has("strict", true)};
  for (const StaleTasks each : {StaleTasks::fail, StaleTasks::drop, StaleTasks::restart}) {
    if (has("stale_tasks", each)) options.stale_tasks = each;
  }
  for (const Missing each : {Missing::fail, Missing::keep}) {
    if (has("missing", each)) options.missing = each;
  }
  return options;
}

nlohmann::json list_of(std::span<const Value> values) {
  nlohmann::json list = nlohmann::json::array();
  for (const Value& value : values) {
    if (!value.is_data()) fail("only plain data can be recorded");
    list.push_back(value.json());
  }
  return list;
}

}  // namespace moonstate::detail
