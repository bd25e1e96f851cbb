#include "saver/adoption.hpp"
#include "support/own_engine.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// Plays on while it is written, and requires the text of a save in the foreground.
void expect_same_in_background(OwnEngine& engine) {
  const Scratch folder;
  std::future<void> saved = engine.saver->save_in_background(Slots(folder.path()), "auto");
  const std::string text = engine.save().to_text();
  engine.ticks(1);
  engine.run("collectgarbage()");
  saved.get();
  BOOST_TEST(Slots(folder.path()).load("auto").to_text() == text);
}

const Files files_with_a_level = {{"main.lua", R"(local n = 0
      task = coroutine.wrap(function() while true do n = n + 1 wait() end end)
      function update() task() if n == 2 then later = function() return n end end end)"},
                                  {"level.lua", "local doors = 0 function open() doors = doors + 1 end"},
                                  {"lib.lua", "return {twice = function(x) return 2 * x end}"}};

}  // namespace

BOOST_AUTO_TEST_SUITE(saver_tests)

BOOST_AUTO_TEST_CASE(a_copy_of_the_heap_saves_as_the_live_state_does_whatever_code_has_come_since) {
  OwnEngine engine(files_with_a_level, {.new_state = Saver::new_state});
  BOOST_TEST(engine.saver->adoption().state->prepare_copy().has_value());
  for (int tick = 0; tick < 3; ++tick) expect_same_in_background(engine);
  const auto before = engine.saver->checkpoint();
  engine.run(files_with_a_level.at("level.lua"), "@data/level.lua");
  expect_same_in_background(engine);
  engine.run("collectgarbage('stop') lib = require 'lib'");
  engine.run("function broken() return function() end, function(", "@data/level.lua");
  expect_same_in_background(engine);
  engine.saver->rollback(before);
  expect_same_in_background(engine);
  engine.run("handle = setmetatable({}, {__gc = type})");
  BOOST_TEST(!engine.saver->adoption().state->prepare_copy().has_value());
  expect_same_in_background(engine);
}

BOOST_AUTO_TEST_CASE(a_copy_of_the_heap_is_refused_in_the_same_words) {
  OwnEngine engine(files_with_a_level, {.new_state = Saver::new_state});
  engine.run("function stray() end", "@data/elsewhere.lua");
  const Scratch folder;
  const std::string refusal = error_of([&] { engine.save(); });
  BOOST_TEST(contains(refusal, "elsewhere.lua, which is no file of"));
  BOOST_TEST(error_of([&] { engine.saver->save_in_background(Slots(folder.path()), "auto").get(); }) ==
             refusal);
}

BOOST_AUTO_TEST_SUITE_END()
