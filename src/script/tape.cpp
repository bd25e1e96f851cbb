#include "script/tape.hpp"

#include <fmt/format.h>

#include <utility>

#include "script/bindings/host_values.hpp"
#include "script/world.hpp"
#include "vm/protect.hpp"

namespace moonstate::detail {

Taping::Taping(World& world, const HostCall& call, bool is_at_rest) {
  if (world.tape == nullptr || !is_at_rest) return;
  world.tape->begin_call(call);
  world_ = &world;
  was_taping_ = std::exchange(world.is_taping, true);
}

Taping::~Taping() {
  if (world_ == nullptr) return;
  world_->is_taping = was_taping_;
  if (world_->tape != nullptr) world_->tape->end_call();
}

std::optional<Snapshot> ask_for_save(World& world, const Request& request,
                                     const std::function<std::optional<Snapshot>()>& live) {
  if (world.running_tape() == nullptr) return live();
  const Limits& limits = world.options().limits;
  const nlohmann::json answer =
      world.ask(fmt::format("{} {}", request.is_backup ? "backup" : "load", request.name), [&] {
        const std::optional<Snapshot> save = live();
        if (!save) return nlohmann::json(false);
        const std::string bytes = save->to_bytes(limits);
        return nlohmann::json::binary({bytes.begin(), bytes.end()});
      });
  if (!answer.is_binary()) return std::nullopt;
  return Snapshot::from_bytes(std::string(answer.get_binary().begin(), answer.get_binary().end()), limits);
}

int read_taped_clock(lua_State* L, World& world, std::string_view name, int (*clock)(lua_State*)) {
  const bool is_date = name == "os.date";
  const bool reads_now = lua_isnoneornil(L, is_date ? 2 : 1);
  const int results = clock(L);
  if (!reads_now || world.running_tape() == nullptr) return results;
  guarded(L, [&] {
    // A date depends on its format, and on the zone of the machine that gave it.
    const std::string question =
        is_date ? fmt::format("{} {}", name, lua_gettop(L) > 1 ? text_at(L, 1) : "") : std::string(name);
    const nlohmann::json reading = world.ask(question, [&] { return data_at(L, -1); });
    if (!reading.is_null()) push_data(L, reading);
  });
  return 1;
}

}  // namespace moonstate::detail
