#include <fmt/format.h>

#include <algorithm>

#include "base/printable.hpp"
#include "plan/plan.hpp"

namespace moonstate {

std::vector<std::string> LoadReport::lines() const {
  std::vector<std::string> all;
  for (const auto& [verb, list] :
       {std::pair("dropped ", &dropped), {"restarted ", &restarted}, {"migrated ", &migrated}}) {
    for (const std::string& line : *list) all.push_back(verb + line);
  }
  constexpr std::size_t most_listed = 20;
  for (const auto& [verb, list] : {std::pair("kept ", &kept),
                                   {"followed the patch in ", &followed},
                                   {"did not follow the patch in ", &not_arrived},
                                   {"noted ", &noted}}) {
    for (std::size_t i = 0; i < std::min(list->size(), most_listed); ++i) all.push_back(verb + (*list)[i]);
    if (list->size() > most_listed) all.push_back(fmt::format("{}{} more", verb, list->size() - most_listed));
  }
  for (std::string& line : all) line = detail::printable(line);
  return all;
}

void detail::report_dropped(LoadReport& report, Problem problem) {
  report.dropped.push_back(problem.message);
  report.problems.emplace_back(std::move(problem)).message.insert(0, "dropped ");
}

void detail::report_restarted(LoadReport& report, Problem problem) {
  report.restarted.push_back(problem.message);
  report.problems.emplace_back(std::move(problem)).message.insert(0, "restarted ");
}

void detail::append(LoadReport& report, LoadReport more) {
  for (const auto list :
       {&LoadReport::dropped, &LoadReport::restarted, &LoadReport::migrated, &LoadReport::noted,
        &LoadReport::kept, &LoadReport::followed, &LoadReport::not_arrived})
    std::ranges::move(more.*list, std::back_inserter(report.*list));
  std::ranges::move(more.problems, std::back_inserter(report.problems));
}

}  // namespace moonstate
