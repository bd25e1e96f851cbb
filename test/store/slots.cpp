#include <moonstate/moonstate.hpp>

#include "support/play.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

namespace {

Snapshot numbered(int number) {
  return Snapshot::from_bytes(fmt::format(R"({{"format": 1, "value": {}}})", number));
}
int number_of(const Snapshot& snapshot) { return scalar_at(snapshot, "value").get<int>(); }

std::string names_by_rank(const Slots& slots) {
  std::vector<Slot> all = slots.list();
  std::ranges::sort(all, {}, &Slot::rank);
  std::string names;
  for (const Slot& slot : all) names += slot.name + " ";
  return names;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(store_tests)

BOOST_AUTO_TEST_CASE(any_name_is_a_slot_of_its_own_inside_the_folder) {
  const Scratch folder;
  const Slots slots(folder / "saves");
  const std::vector<std::string> names = {"plain",
                                          "Day 3: the mill",
                                          "../up",
                                          "..",
                                          "a\\b",
                                          "CON",
                                          "nul.txt",
                                          "end ",
                                          "Wren Jr.",
                                          "100%",
                                          "100%%",
                                          "%%",
                                          "a?",
                                          "a%3F%%",
                                          "a%253F%25%25%%",
                                          "tab\there",
                                          "bad\xff",
                                          "Zoë?",
                                          std::string("a\0b", 3)};
  for (std::size_t i = 0; i < names.size(); ++i) slots.save(names[i], numbered(static_cast<int>(i)));
  for (std::size_t i = 0; i < names.size(); ++i)
    BOOST_TEST(number_of(slots.load(names[i])) == static_cast<int>(i));
  std::set<std::string> listed;
  for (const Slot& slot : slots.list()) listed.insert(slot.name);
  BOOST_TEST((listed == std::set(names.begin(), names.end())));
  BOOST_TEST(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
  for (const char* file : {"plain.sav", "100%.sav", "100%%.sav", "Day 3%3A the mill%%.sav", "CON%%.sav"})
    BOOST_TEST(std::filesystem::exists(folder / "saves" / file), file);
  BOOST_TEST(contains(error_of([&] { slots.save("", numbered(0)); }), "cannot be empty"));
  BOOST_TEST(contains(error_of([&] { slots.save(std::string(100, '?'), numbered(0)); }), "longer than"));
}

BOOST_AUTO_TEST_CASE(slots_are_ranked_by_when_their_saves_were_made) {
  const Scratch folder;
  const Slots slots(folder.path());
  const std::int64_t start = std::time(nullptr);
  slots.save("auto", numbered(1), 3);
  slots.save("birch", numbered(2));
  slots.save("alder", numbered(3));
  slots.save("auto", numbered(4), 3);
  BOOST_TEST(names_by_rank(slots) == "auto alder birch auto.2 ");
  for (const Slot& slot : slots.list())
    BOOST_TEST((slot.time >= start - 1 && slot.time <= std::time(nullptr) + 1));
}

BOOST_AUTO_TEST_CASE(a_save_that_another_device_has_synced_outlasts_autosaves) {
  for (const int keep : {1, 2}) {
    const Scratch folder;
    const Slots slots(folder.path());
    slots.save("main", numbered(1), keep);
    for (const int foreign : {500, 600}) {
      folder.write("main.sav", numbered(foreign).to_bytes());
      for (int own = 2; own < 6; ++own) slots.save("main", numbered(own), keep);
    }
    BOOST_TEST(number_of(slots.load("main.conflict")) == 500);
    BOOST_TEST(number_of(slots.load("main.conflict-2")) == 600);
    // One that the player has loaded is theirs to replace.
    folder.write("main.sav", numbered(700).to_bytes());
    BOOST_TEST(number_of(slots.load("main")) == 700);
    slots.save("main", numbered(7), keep);
    BOOST_TEST(std::ssize(slots.list()) == keep + 2);
  }
}

BOOST_AUTO_TEST_CASE(a_damaged_or_deleted_profile_gives_its_backup_and_is_kept) {
  const Scratch folder;
  const Slots slots(folder.path());
  for (const int starts : {1, 2}) slots.set_profile({{"starts", starts}});
  std::filesystem::remove(folder / "profile.dat");
  BOOST_TEST(slots.profile()["starts"] == 1);
  folder.write("profile.dat", "{\"format\": 1, \"val");
  BOOST_TEST(slots.profile()["starts"] == 1);
  slots.set_profile({{"starts", 3}});
  BOOST_TEST(read_file(folder / "profile.dat.damaged") == "{\"format\": 1, \"val");
  for (const char* file : {"profile.dat", "profile.dat.bak"}) folder.write(file, "");
  BOOST_TEST(slots.profile() == nlohmann::json::object());
}

BOOST_AUTO_TEST_CASE(a_save_folder_may_lie_deeper_than_windows_likes) {
  const Scratch folder;
  const std::string part(90, 'd');
  const Slots slots(folder / part / part / part);
  for (const int number : {1, 2, 3}) slots.save(part, numbered(number), 2);
  BOOST_TEST(number_of(slots.load(part + ".2")) == 2);
  BOOST_TEST(slots.list().size() == 2U);
  BOOST_TEST(slots.remove(part));
}

BOOST_AUTO_TEST_CASE(a_read_only_slot_leaves_no_temporary_file) {
  const Scratch folder;
  const Slots slots(folder.path());
  slots.save("quick", numbered(1));
  std::filesystem::permissions(folder / "quick.sav", std::filesystem::perms::owner_read);
  const bool is_refused = !error_of([&] { slots.save("quick", numbered(2)); }).empty();
  BOOST_TEST(number_of(slots.load("quick")) == (is_refused ? 1 : 2));
  for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
    BOOST_TEST(entry.path().extension() != ".moonstate-tmp");
}

BOOST_AUTO_TEST_CASE(a_name_that_differs_only_in_case_never_replaces_another_slot) {
  const Scratch folder;
  const Slots slots(folder / "saves");
  for (const auto& [first, second] : {std::pair("quick", "Quick"), {"zoë", "zoË"}}) {
    slots.save(first, numbered(1));
    const bool ignores_case = error_of([&, name = second] { slots.load(name); }).empty();
    const std::string refusal = error_of([&, name = second] { slots.save(name, numbered(2)); });
    BOOST_TEST(refusal.ends_with("which is another slot; choose another name") == ignores_case);
    BOOST_TEST(error_of([&, name = second] { slots.remove(name); }) == refusal);
    BOOST_TEST(number_of(slots.load(first)) == 1);
  }
}

BOOST_AUTO_TEST_SUITE_END()
