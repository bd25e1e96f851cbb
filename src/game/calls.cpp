#include "game/calls.hpp"
#include <algorithm>

namespace moonstate::detail {

Taping tape_call(Runner& runner, const HostCall& call) {
  if (runner.tape != nullptr) runner.start();
  return {runner, call, runner.is_at_rest()};
}

void note_values(Runner& runner, const Values& values) {
  if (!std::ranges::all_of(values, &Value::is_data)) ++runner.unrepeatable;
}

void note_result(Runner& runner, const Value& value) {
  if (value.object() != nullptr && runner.is_at_rest()) ++runner.unrepeatable;
}

void note_host_data(Runner& runner) {
  const Options& options = runner.options();
  if (runner.journal == nullptr || !runner.is_at_rest() || !options.save_host || !options.load_host) return;
  // For a host that makes many calls in a tick, keeping its checkpoint costs less.
  constexpr int most_copies = 8;
  if (++runner.journal->host_copies > most_copies) return void(++runner.unrepeatable);
  nlohmann::json data = options.save_host();
  runner.journal->bytes += nlohmann::json::to_cbor(data).size();
  runner.journal->calls.emplace_back([&options, data = std::move(data)] { options.load_host(data); });
}

void note_surroundings(Runner& runner) {
  if (runner.journal == nullptr || !runner.is_at_rest()) return;
  note_host_data(runner);
  for (const Input& input : runner.posted) note_values(runner, input.arguments);
  runner.journal->calls.emplace_back([&runner, posted = runner.posted] { runner.posted = posted; });
}

}  // namespace moonstate::detail
