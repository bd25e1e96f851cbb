#include <algorithm>

#include "persist/resolve/plan.hpp"

namespace moonstate {

std::vector<std::string> LoadReport::lines() const {
  std::vector<std::string> all;
  for (const auto& [verb, list] : {std::pair("dropped ", &dropped),
                                   {"restarted ", &restarted},
                                   {"migrated ", &migrated},
                                   {"noted ", &noted}}) {
    for (const std::string& line : *list) all.push_back(verb + line);
  }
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
       {&LoadReport::dropped, &LoadReport::restarted, &LoadReport::migrated, &LoadReport::noted})
    std::ranges::move(more.*list, std::back_inserter(report.*list));
  std::ranges::move(more.problems, std::back_inserter(report.problems));
}

}  // namespace moonstate
