#include <boost/test/unit_test.hpp>

#include "support/notes.hpp"
#include "support/play.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(a_background_save_has_the_bytes_of_its_moment_whatever_follows) {
  const Scratch folder;
  Play play(Source::folder(in_project("fixtures/format-1/game")), {.saves = folder.path()});
  const Checkpoint start = play.game.checkpoint();
  play.game.reserve_save_buffer();
  for (int round = 1; round < 5; ++round) {
    play.ticks(round);
    const std::string bytes = play.bytes();
    std::future<void> saved = play.game.save_in_background("auto");
    play.ticks(2);
    if (round % 2 == 0) play.load(bytes);
    play.game.rollback(start);
    saved.get();
    BOOST_TEST(read_file(folder / "auto.sav") == bytes);
    if (round == 2) play.game.release_save_buffer();
  }

  Play noted("n = note 'a'",
             {.saves = folder.path(), .on_new_state = Note::bind, .userdata = {Note::hooks()}});
  noted.game.save_in_background("noted").get();
  BOOST_TEST(read_file(folder / "noted.sav") == noted.bytes());
}

BOOST_AUTO_TEST_CASE(scripts_save_in_the_background_and_rotate) {
  const Scratch folder;
  const std::string script = R"(function update(tick)
      if tick == 4 then f = load 'return' end
      if tick < 5 then game.save('auto', tick, {background = true, keep = 2}) end
      if tick == 5 then for _, s in ipairs(game.slots()) do print(s.name, s.info, s.version, s.too_new) end end
    end
    function saved(slot) print(slot, game.tick()) end
    function save_failed(_, why) print(why:match 'during play') end)";
  BOOST_TEST(Play(script, {.saves = folder.path(), .waits_for_saves = true}).ticks(5) ==
             "auto\t2|auto\t3|auto\t4|during play|auto\t3\t1\tfalse|auto.2\t2\t1\tfalse|");
  BOOST_TEST(!verify(source_of({{"main.lua", script}}), {.ticks = 3}).has_value());
  BOOST_TEST(
      contains(error_of([] { Play("game.save('a', nil, {kep = 1})").ticks(0); }), "did you mean 'keep'"));
}

BOOST_AUTO_TEST_CASE(the_profile_outlives_slots_and_replays_leave_it) {
  const Scratch folder;
  const Files files = {
      {"main.lua",
       "function update() local p = game.profile() p.runs = (p.runs or 0) + 1 game.profile(p) end"}};
  Play play(files, {.saves = folder.path()});
  const std::string start = play.bytes();
  play.ticks(1);
  play.load(start);
  const Checkpoint before = play.game.checkpoint();
  play.ticks(1);
  play.game.rollback(before);
  play.game.resimulate([&] { play.ticks(1); });
  verify(source_of(files), {.ticks = 2}, [&](bool) { return Options{.saves = folder.path()}; });
  BOOST_TEST(play.game.slots().profile() == nlohmann::json({{"runs", 2}}));
  folder.write("profile.dat", "cut");
  play.ticks(1);
  BOOST_TEST(play.game.slots().profile() == nlohmann::json({{"runs", 2}}));
}

BOOST_AUTO_TEST_CASE(a_slots_entry_comes_from_its_first_bytes) {
  const Scratch folder;
  const auto files = [](int version) {
    return Files{{"game.json", R"({"name": "G", "version": )" + std::to_string(version) + "}"},
                 {"main.lua", "t = {} for i = 1, 9000 do t[i] = math.random() end"}};
  };
  folder.write("a.sav", Play(files(3)).bytes().substr(0, 200));
  folder.write("b.sav", R"({"format":99,"game":"G","version":9,"tick":1,"random":""})");
  const std::vector<Slot> slots = Play(files(2), {.saves = folder.path()}).game.slots().list();
  BOOST_TEST(
      (slots.at(0).error.empty() && slots[0].game == "G" && slots[0].version == 3 && slots[0].is_too_new));
  BOOST_TEST((slots.at(1).version == 9 && slots[1].is_too_new));
  BOOST_TEST(!Play(files(3), {.saves = folder.path()}).game.slots().list().at(0).is_too_new);
}

BOOST_AUTO_TEST_CASE(a_checksum_tells_states_apart_and_outlasts_a_load) {
  const Source source = Source::folder(in_project("fixtures/format-1/game"));
  Play play(source);
  for (int tick = 0; tick < 4; ++tick, play.ticks(1)) {
    Play twin(source);
    twin.load(play.bytes());
    BOOST_TEST(twin.game.checksum() == play.game.checksum());
  }
  std::set<std::uint64_t> sums;
  const std::vector<std::string> values = {"1",       "1.0",      "'1'",
                                           "{1}",     "{{}, {}}", "(function(t) return {t, t} end) {}",
                                           "{a = 1}", "{b = 1}",  "setmetatable({}, {})",
                                           "0.0",     "-0.0",     "'1\\0'"};
  for (const std::string& value : values) sums.insert(Play("x = " + value).game.checksum());
  BOOST_TEST(sums.size() == values.size());
  BOOST_TEST(Play("x = 0/0").game.checksum() == Play("x = -(0/0)").game.checksum());
}

BOOST_AUTO_TEST_SUITE_END()
