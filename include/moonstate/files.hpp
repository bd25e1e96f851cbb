#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

// What a front end needs from the system. Errors name the file and the cause.
namespace moonstate {

std::string read_file(const std::filesystem::path& file);

/// Replaces the file whole or not at all, even if the power fails.
void write_file(const std::filesystem::path& file, std::string_view bytes);

bool is_terminal(std::FILE* stream);

}  // namespace moonstate
