// The part of Runner that pushes, pops and switches states.
#include <utility>

#include "base/fail.hpp"
#include "game/runner.hpp"
#include "realm/crossing/crossing.hpp"
#include "realm/image/realm_image.hpp"
#include "script/bindings/host_values.hpp"
#include "script/tasks/scheduler.hpp"
#include "script/tasks/waits.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {
namespace {

/// Dispatches a name with the value on top of the state's stack, which it pops.
void dispatch_with_top(Realm& state, const char* name) {
  const auto work = [&](lua_State* L) {
    lua_pushstring(L, name);
    lua_insert(L, 1);
    dispatch(L, 1);
  };
  protect(state.L(), work, 1);
}

bool runs_scripts_to_leave(Realm& state) {
  bool has_any = false;
  protect(state.L(), [&](lua_State* L) {
    push_task_list(L);
    has_any = lua_rawlen(L, -1) != 0 || has_listener(L, "leave");
  });
  return has_any;
}

/// `leave()` runs before it is known whether the next state can be entered. This takes it back.
class Departure {
 public:
  explicit Departure(Runner& runner) : runner_(runner), random_(runner.random) {
    try {
      if (runs_scripts_to_leave(*runner.stack.back()))
        image_.emplace(runner.stack.back(), HeapImage::new_tally());
      if (runner.options().save_host && runner.options().load_host) host_ = runner.options().save_host();
    } catch (const Error&) {
      can_undo_ = false;
    }
  }

  /// False where the state holds what no checkpoint can.
  bool undo() {
    if (!can_undo_) return false;
    try {
      const Runner::Closed closed(runner_);
      if (image_) {
        restore(*image_);
      } else if (host_) {
        runner_.options().load_host(*host_);
      }
    } catch (const Error&) {
      return false;
    }
    runner_.random = random_;
    return true;
  }

 private:
  void restore(RealmImage& image) {
    const auto replacements = image.prepare();
    if (host_) runner_.options().load_host(*host_);
    const auto stale = image.restore(replacements);
    if (host_) runner_.put_host_data_back(*host_);
    image.revive(stale);
  }

  Runner& runner_;
  bool can_undo_ = true;
  Random random_;
  std::optional<RealmImage> image_;
  std::optional<nlohmann::json> host_;
};

ScriptError as_script_error(const Error& error, const std::string& transition) {
  const auto* raised = dynamic_cast<const ScriptError*>(&error);
  return raised != nullptr ? *raised : ScriptError(error.about(transition));
}

}  // namespace

void Runner::start() {
  if (has_started || calls_ != 0) return;
  const Taping taping(*this, {});
  run_outermost([&] {
    random = Random::seeded(static_cast<std::uint64_t>(seed.value_or(options_.seed)));
    {
      const Closed closed(*this);
      stack.push_back(std::make_shared<Realm>(*this, program, program->manifest().start));
    }
    has_started = true;
    dispatch(top(), "enter", {Value()});
  });
}

void Runner::drop_top() {
  // A checkpoint may keep a state that has left.
  stack.back()->runtime->announce_ending();
  stack.back()->runtime->is_muted = true;
  const std::shared_ptr<Realm> left = std::move(stack.back());
  stack.pop_back();
}

/// Leaves the request's data on the stack of the state that is then on top, if there is one.
void Runner::move_on(Request& request) {
  const Closed closed(*this);
  const bool is_push = request.kind == Request::Kind::push;
  const auto send_data = [&](Crossing way) {
    push_value(stack.back()->L(), request.data ? Value(*std::exchange(request.data, {})) : Value());
    Delivery delivery = send(*stack.back(), way);
    sweep_handles(stack.back()->L());
    return delivery;
  };
  if (request.kind == Request::Kind::pop) {
    if (stack.size() > 1) receive(*stack[stack.size() - 2], send_data(Crossing::down));
    return drop_top();
  }
  Delivery delivery = send_data(is_push ? Crossing::up : Crossing::sideways);
  auto next = std::make_shared<Realm>(*this, program, request.name,
                                      BootTerms{{delivery.files.begin(), delivery.files.end()}});
  receive(*next, std::move(delivery));
  if (!is_push) drop_top();
  stack.push_back(std::move(next));
}

void Runner::change_state(Request request) {
  const bool is_push = request.kind == Request::Kind::push;
  const bool is_pop = request.kind == Request::Kind::pop;
  const bool ends_game = is_pop && stack.size() == 1;
  const std::string what =
      is_pop ? "pop " + top().runtime->name : fmt::format("{} {}", is_push ? "push" : "switch", request.name);
  if (!ends_game && !layout_is_known())
    return report(as_script_error(Error(unknown_layout_message, Code::unknown_layout), what));
  std::optional<Departure> departure;
  if (!is_push && !ends_game) departure.emplace(*this);
  std::optional<HeldEffects> effects;
  if (departure) effects.emplace(*this);
  dispatch(top(), is_push ? "pause" : "leave");
  if (!is_push) protect(top().L(), cancel_all_tasks);
  try {
    move_on(request);
  } catch (const Error& error) {
    const bool is_lost = departure && !departure->undo();
    if (is_lost) effects.value().release();
    effects.reset();
    if (is_lost) {
      notify("pop " + top().runtime->name);
      drop_top();
    }
    report(as_script_error(error, what));
    if ((is_push || is_lost) && !stack.empty() && !failure_) dispatch(top(), "resume");
    return;
  }
  departure.reset();
  if (effects) effects->release();
  notify(what);
  if (!stack.empty()) dispatch_with_top(top(), is_pop ? "resume" : "enter");
}

}  // namespace moonstate::detail
