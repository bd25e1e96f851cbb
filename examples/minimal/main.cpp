#include <iostream>
#include <moonstate/moonstate.hpp>

int main(int argc, char** argv) try {
  moonstate::Options options;
  options.bindings.function("rumble", [](double strength) { std::cout << "rumble " << strength << '\n'; });
  moonstate::Game game(moonstate::Source::folder(argc > 1 ? argv[1] : "examples/demo"), options);
  game.post("talk", {"guard"});
  for (int frame = 0; frame < 3; ++frame) game.tick({1.0 / 60});
  game.save("quick");
  game.load("quick");
  while (!game.has_ended()) game.tick({1.0 / 60});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
