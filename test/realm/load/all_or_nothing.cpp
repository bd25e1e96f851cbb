// A load that fails at any point leaves the game that was playing.
#include "support/notes.hpp"
#include "support/patch.hpp"
#include "vm/heap.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// Its load merges, runs a late module again, renames, migrates and makes a userdata.
Files eventful_patch(bool is_patched) {
  Files files = version_of({{"game.json", R"({"version": «1¦3»})"},
                            {"items.lua",
                             "local count = 0 return {{id = 'axe', dmg = «1¦2»}, use = function() count = "
                             "count + 1 return count end}"},
                            {"shop.lua", "return {price = «1¦2»}"},
                            {"main.lua", R"(local items = require 'items' «gold¦coins», string.odd = 0, {}
        function update()
          «gold¦coins», held, memo = «gold¦coins» + items.use(), items[1], note('bought at ' .. require('shop').price)
          walk = walk or coroutine.wrap(function() for i = 1, 99 do string.odd[i] = {} coroutine.yield() end end) walk()
        end)"}},
                           is_patched);
  if (is_patched) {
    files["migrations/2.lua"] = "return function(g) g.gold, g.held.dmg = g.gold * 10, 7 end";
    files["migrations/3.json"] = R"({"renamed": {"gold": "coins"}})";
  }
  return files;
}

/// What makes the nth allocation or hook fail.
struct Faults {
  static inline int countdown = INT32_MIN;
  static inline bool of_memory = false;

  /// Lua collects and tries once more, so two in a row fail.
  static bool refuses() { return of_memory && countdown > -2 && --countdown < 0; }
  static void hook() {
    if (!of_memory && countdown >= 0 && --countdown < 0) throw std::runtime_error("the hook has failed");
  }

  template <typename AnyOptions>
  static AnyOptions hooked(nlohmann::json& host) {
    AnyOptions options;
    options.save_host = [&host] { return hook(), host; };
    options.load_host = [&host](const nlohmann::json& data) { hook(), host = data; };
    UserdataType notes = Note::hooks();
    notes.load = [load = notes.load](lua_State* L, const nlohmann::json& data) { hook(), load(L, data); };
    options.userdata = {notes};
    return options;
  }
};

/// `state` gives a text of all that is playing.
void fail_each_step(const std::function<void()>& load, const std::function<std::string()>& state,
                    const std::function<void()>& go_back) {
  const std::string playing = state();
  load();
  const std::string loaded = state();
  for (const bool of_memory : {false, true}) {
    Faults::of_memory = of_memory;
    int refusals = 0;
    go_back();
    for (int step = 0;; step += of_memory ? 1 + step / rounds_here(200) : 1) {
      Faults::countdown = step;
      detail::Heap::refuses = Faults::refuses;
      bool has_loaded = true;
      try {
        load();
      } catch (const ErrorAfterLoad&) {  // NOLINT(*-empty-catch)
      } catch (const std::exception&) {
        has_loaded = false;
      }
      detail::Heap::refuses = nullptr;
      const bool has_failed = std::exchange(Faults::countdown, INT32_MIN) < 0;
      BOOST_TEST_REQUIRE((state() == (has_loaded ? loaded : playing)),
                         "step " << step << (of_memory ? " of memory\n" : " of hooks\n")
                                 << render(diff(Snapshot::from_bytes(has_loaded ? loaded : playing),
                                                Snapshot::from_bytes(state()))));
      if (!has_failed) break;
      refusals += has_loaded ? 0 : 1;
      if (has_loaded) go_back();
    }
    BOOST_TEST(refusals >= (of_memory ? 20 : 3));
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(realm_tests)

BOOST_AUTO_TEST_CASE(a_games_load_is_all_or_nothing_whichever_allocation_or_hook_fails) {
  nlohmann::json host = "saved";
  auto options = Faults::hooked<Options>(host);
  options.on_new_state = Note::bind;
  Play old(eventful_patch(false), options);
  old.ticks(2);
  const Snapshot save = old.game.snapshot();
  host = "playing";
  Play play(eventful_patch(true), options);
  play.ticks(3);
  const Snapshot playing = play.game.snapshot();
  Faults::countdown = INT32_MIN;
  const auto load = [&] {
    try {
      play.game.restore(save);
    } catch (const Error&) {
      // `loaded` needs memory too, and comes after the load.
      if (play.game.current_tick() == playing.tick()) throw;
    }
  };
  fail_each_step(
      load, [&] { return play.bytes(); }, [&] { play.game.restore(playing); });
}

BOOST_AUTO_TEST_CASE(a_savers_load_is_all_or_nothing_whichever_allocation_or_hook_fails) {
  nlohmann::json host = "saved";
  const OwnEngine::Setup setup{Faults::hooked<SaverOptions>(host), Note::bind, {}, Saver::new_state};
  OwnEngine old(eventful_patch(false), setup);
  old.ticks(2);
  const Snapshot save = old.save();
  host = "playing";
  OwnEngine engine(eventful_patch(true), setup);
  engine.ticks(3);
  const Snapshot playing = engine.save();
  fail_each_step([&] { engine.saver->restore(save); }, [&] { return engine.save().to_bytes(); },
                 [&] { engine.saver->restore(playing); });
}

BOOST_AUTO_TEST_SUITE_END()
