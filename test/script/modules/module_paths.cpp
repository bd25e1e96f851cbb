#include "script/modules/module_paths.hpp"

#include "support/checks.hpp"
#include "support/play.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace moonstate::detail;
using namespace support;

BOOST_AUTO_TEST_SUITE(script_tests)

BOOST_AUTO_TEST_CASE(aliases_follow_luaus_rules) {
  const Program program(Source::memory(
      {{"main.lua", ""},
       {".luaurc", "--[==[ \"\n]==] {'aliases': {'lib': './a', \"ui\": '@lib/ui', 'x': '@y', 'y': '@x',},}"},
       {"v/.luaurc", R"({"aliases": {"lib": "./own", "up": "@ui/..", "far": "../../far"}})"}}));
  BOOST_TEST(alias_target(program, "lib", "v/deep/m.lua") == "v/own");
  BOOST_TEST(alias_target(program, "ui", "v/m.lua") == "a/ui");
  BOOST_TEST(alias_target(program, "up", "v/m.lua") == "a");
  BOOST_TEST(alias_target(program, "lib", "v/init.lua") == "a");
  BOOST_TEST(alias_target(program, "self", "v/init.lua") == "v");
  BOOST_TEST(alias_target(program, "self", "v/m.lua") == "v/m");
  BOOST_TEST(contains(error_of([&] { alias_target(program, "x", "main.lua"); }), "@x -> @y -> @x"));
  BOOST_TEST(contains(error_of([&] { find_module(program, "@self/../../m", "main.lua"); }), "outside"));
  BOOST_TEST((may_reach(program, "../far/m.lua") && !may_reach(program, "../near/m.lua")));
}

BOOST_AUTO_TEST_CASE(a_program_remembers_only_so_many_absent_files) {
  Source source = Source::memory({{"main.lua", ""}});
  int reads = 0;
  source.read = [&reads, own = source.read](const std::string& path) { return ++reads, own(path); };
  const Program program(source);
  for (int i = 0; i < 3000; ++i) error_of([&] { find_module(program, fmt::format("a{}.b", i), "main.lua"); });
  reads = 0;
  program.digest(true);
  BOOST_TEST(reads < 2100);
}

BOOST_AUTO_TEST_CASE(an_old_file_is_read_again_only_when_its_stamp_changes) {
  const Scratch folder;
  const auto long_ago = std::filesystem::file_time_type::clock::now() - std::chrono::hours(1);
  const auto write = [&](const char* text) {
    std::filesystem::last_write_time(folder.write("main.lua", text), long_ago);
  };
  write("x = 1");
  const Program program(Source::folder(folder.path()));
  program.text("main.lua");
  BOOST_TEST(program.digest(true) == program.digest(false));
  write("x = 2");
  BOOST_TEST(program.digest(true) == program.digest(false));
  folder.write("main.lua", "x = 3");
  BOOST_TEST(program.digest(true) != program.digest(false));
}

BOOST_AUTO_TEST_CASE(an_alias_may_name_a_folder_whose_name_starts_with_an_at_sign) {
  BOOST_TEST(Play(Files{{".luaurc", R"({"aliases": {"lib": "@vendor/lib"}})"},
                        {"@vendor/lib/a.lua", "return 7"},
                        {"main.lua", "print((require '@lib/a'))"}})
                 .ticks(0) == "7|");
}

BOOST_AUTO_TEST_SUITE_END()
