// Prints ratios that are measured in this one run: moonstate_bench [PART...]
#include <malloc.h>

#include <fstream>

#include "bench/bench.hpp"

namespace {

double status_bytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stod(line.substr(field.size())) * 1024;
  }
  throw std::runtime_error("cannot read the process's memory");
}

}  // namespace

double bench::peak_bytes(const Work& work) {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";
  const double before = status_bytes("VmRSS:");
  work();
  return status_bytes("VmHWM:") - before;
}

int main(int argc, char** argv) try {
  const std::vector<std::string_view> wanted(argv + 1, argv + argc);
  for (const auto& [name, part] : {std::pair("saving", &bench::saving),
                                   {"scaling", &bench::scaling},
                                   {"patching", &bench::patching},
                                   {"adopting", &bench::adopting},
                                   {"frames", &bench::frames},
                                   {"rollback", &bench::rollback},
                                   {"diffing", &bench::diffing},
                                   {"scripting", &bench::scripting},
                                   {"debugging", &bench::debugging},
                                   {"real_game", &bench::real_game},
                                   {"content", &bench::content}}) {
    if (!wanted.empty() && std::ranges::find(wanted, name) == wanted.end()) continue;
    fmt::print("\n{}\n", name);
    part();
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
