#include "base/near_name.hpp"
#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// As the disks of Windows and macOS are.
Source blind_to_case(const Files& files) {
  Source source = source_of(files);
  source.read = [files, read = source.read](const std::string& path) {
    for (const auto& file : files) {
      if (detail::lower_case(file.first) == detail::lower_case(path)) return read(file.first);
    }
    return std::optional<std::string>();
  };
  return source;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(script_tests)

BOOST_AUTO_TEST_CASE(a_file_has_one_name_on_a_disk_that_ignores_case) {
  const std::string bank = "local gold = 0 return { earn = function(sum) gold = gold + sum return gold end }";
  const auto game_with = [&](const char* file, const char* required) {
    return blind_to_case(
        {{file, bank},
         {"main.lua",
          fmt::format("local bank = require '{}' function update() print(bank.earn(7)) end", required)}});
  };
  Play old(game_with("lib/Bank.lua", "lib.Bank"));
  old.ticks(1);
  for (const auto& [file, required] :
       {std::pair("lib/bank.lua", "lib.bank"), {"Lib/Bank.lua", "Lib.Bank"}, {"lib/Bank.lua", "LIB.bank"}}) {
    Play patched(game_with(file, required));
    patched.load(old.bytes());
    BOOST_TEST(patched.ticks(1) == "14|", file);
  }
}

BOOST_AUTO_TEST_CASE(a_module_that_no_load_could_find_again_is_not_required) {
  const Files files = {{".luaurc", R"({"aliases": {"ext": "../ext"}})"},
                       {"../ext/a.lua", "return require '../other/b'"},
                       {"../other/b.lua", "return {}"},
                       {"main.lua", "require '@ext/a'"}};
  BOOST_TEST(contains(error_of([&] { Play(files).ticks(0); }),
                      "../other/b.lua is outside the game's folder and its aliases"));
}

BOOST_AUTO_TEST_CASE(a_file_with_any_ending_has_its_functions_saved_and_patched) {
  const Files files = {
      {"data/cellar.level",
       "local opened = 0 return function() opened = opened + 1 print('«chest¦box»', opened) end"},
      {"main.lua",
       "first = dofile 'data/cellar.level' function enter() open = dofile 'data/cellar.level' end function "
       "update() first() open() end"}};
  BOOST_TEST(promised(version_of(files, false), 2) == "chest\t1|chest\t1|chest\t2|chest\t2|");
  BOOST_TEST(after_patch(files) == "box\t2|box\t2|");
}

BOOST_AUTO_TEST_SUITE_END()
