#include "realm/save/background.hpp"

#include <atomic>
#include <thread>

#include "support/checks.hpp"

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(background_jobs_do_not_pile_up) {
  moonstate::detail::Background background;
  std::atomic<int> finished = 0;
  for (int started = 0; started < 20; ++started) {
    background.wait_for_room();
    BOOST_TEST(started - finished <= 1);
    (void)background.run([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      ++finished;
    });
  }
  background.wait();
  BOOST_TEST(finished == 20);
}

BOOST_AUTO_TEST_SUITE_END()
