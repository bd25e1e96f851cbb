#pragma once

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <moonstate/error.hpp>
#include <string>

namespace support {

/// The message of the Error that `work` throws; empty if it throws none.
template <typename Work>
std::string error_of(Work work, moonstate::Code* code = nullptr) {
  try {
    work();
  } catch (const moonstate::Error& error) {
    if (code != nullptr) *code = error.code();
    return error.what();
  }
  return "";
}

inline boost::test_tools::predicate_result contains(const std::string& text, std::string_view part) {
  boost::test_tools::predicate_result result(text.find(part) != std::string::npos);
  result.message() << "'" << part << "' is not in '" << text << "'";
  return result;
}

/// The further builds of Lua run a fifth of the rounds of the longest tests.
inline int rounds_here(int rounds) {
  return std::getenv("MOONSTATE_OTHER_LUA") == nullptr ? rounds : rounds / 5;  // NOLINT(*-mt-unsafe)
}

}  // namespace support
