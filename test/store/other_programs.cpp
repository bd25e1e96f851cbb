#include <thread>

#include "support/play.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(store_tests)

BOOST_AUTO_TEST_CASE(a_save_outwaits_a_scanner_that_holds_its_slot_and_leaves_no_other_file) {
  const Scratch scratch;
  const std::filesystem::path folder = scratch.path() / u8"Zo\u00eb \u5b58\u6863";
  const Slots slots(folder);
  Play play("gold = 1");
  slots.save("quick", play.game.snapshot());
  play.ticks(1);
  std::ifstream held(folder / "quick.sav");
  auto scanner = std::async(std::launch::async, [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    held.close();
  });
  slots.save("quick", play.game.snapshot());
  scanner.get();
  BOOST_TEST(slots.load("quick").tick() == 1);
  BOOST_TEST(slots.load_backup("quick").tick() == 0);
  BOOST_TEST(std::distance(std::filesystem::directory_iterator(folder), {}) == 2);
  BOOST_TEST((slots.remove("quick") && !slots.remove("quick")));
}

BOOST_AUTO_TEST_CASE(two_writers_of_one_slot_leave_it_whole) {
  const Scratch scratch;
  const Slots slots(scratch.path());
  const Snapshot save = Play("gold = 1").game.snapshot();
  const auto write = [&] {
    for (int round = 0; round < 10; ++round) slots.save("quick", save);
  };
  auto other = std::async(std::launch::async, write);
  write();
  other.get();
  BOOST_TEST(slots.load("quick").to_text() == save.to_text());
  BOOST_TEST(slots.load_backup("quick").to_text() == save.to_text());
}

BOOST_AUTO_TEST_SUITE_END()
