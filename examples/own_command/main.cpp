// The `moonstate` command, with an engine's bindings.
#include <moonstate/cli.hpp>

int main(int argc, char** argv) {
  return moonstate::command(argc, argv, [] {
    moonstate::Options options;
    options.bindings.function("gravity", [] { return 9.5; });
    return options;
  });
}
