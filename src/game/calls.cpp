#include "game/calls.hpp"

namespace moonstate::detail {

void note_values(Engine& engine, const Values& values) {
  if (!std::ranges::all_of(values, &Value::is_data)) ++engine.unrepeatable;
}

void note_result(Engine& engine, const Value& value) {
  if (value.object() != nullptr && engine.is_at_rest()) ++engine.unrepeatable;
}

void note_host_data(Engine& engine) {
  const Options& options = engine.options();
  if (engine.journal == nullptr || !engine.is_at_rest() || !options.save_host || !options.load_host) return;
  // For a host that makes many calls in a tick, keeping its checkpoint costs less.
  constexpr int most_copies = 8;
  if (++engine.journal->host_copies > most_copies) return void(++engine.unrepeatable);
  nlohmann::json data = options.save_host();
  engine.journal->bytes += nlohmann::json::to_cbor(data).size();
  engine.journal->calls.emplace_back([&options, data = std::move(data)] { options.load_host(data); });
}

void note_surroundings(Engine& engine) {
  if (engine.journal == nullptr || !engine.is_at_rest()) return;
  note_host_data(engine);
  for (const Input& input : engine.posted) note_values(engine, input.arguments);
  engine.journal->calls.emplace_back([&engine, posted = engine.posted] { engine.posted = posted; });
}

}  // namespace moonstate::detail
