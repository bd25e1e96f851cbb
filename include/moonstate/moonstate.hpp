#pragma once

// The whole API.
#include <moonstate/debugger.hpp>
#include <moonstate/diff.hpp>
#include <moonstate/driver.hpp>
#include <moonstate/fastlist.hpp>
#include <moonstate/files.hpp>
#include <moonstate/game.hpp>
#include <moonstate/history.hpp>
#include <moonstate/saver.hpp>
#include <moonstate/serializer.hpp>
#include <moonstate/tools.hpp>
