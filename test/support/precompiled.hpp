#pragma once

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <future>
#include <nlohmann/json.hpp>
#include <random>
