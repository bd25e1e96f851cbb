#pragma once

#include <sys/wait.h>

#include "support/play.hpp"
#include "support/scratch.hpp"

namespace support {

/// A scratch folder to type commands in. The programs are on the path, and `examples` and `fixtures` are
/// there.
struct Shell : Scratch {
  Shell() {
    for (const char* name : {"examples", "fixtures", "schemas"})
      std::filesystem::copy(in_project(name), path() / name, std::filesystem::copy_options::recursive);
  }

  /// Returns the exit status.
  int run(const std::string& commands) {
    write(".commands", "set -eo pipefail; export PATH='" MOONSTATE_BUILD "':$PATH; " + commands);
    // NOLINTNEXTLINE(cert-env33-c,concurrency-mt-unsafe)
    const int status = std::system(
        fmt::format("cd '{}' && bash .commands </dev/null >.out 2>.err", path().string()).c_str());
    out = moonstate::read_file(path() / ".out");
    err = moonstate::read_file(path() / ".err");
    return WEXITSTATUS(status);
  }
  /// The output of commands that must succeed.
  std::string output_of(const std::string& commands) {
    const int status = run(commands);
    BOOST_TEST_REQUIRE(status == 0, commands << "\n" << out << err);
    return out;
  }

  std::string out;
  std::string err;
};

inline const std::string demo = " examples/demo --input examples/demo/input.jsonl ";

}  // namespace support
