#include <moonstate/cli.hpp>

#ifdef _WIN32
// `main` would get the arguments in the system's code page, which cannot spell every path.
int wmain(int argc, wchar_t** argv) {
  std::vector<std::u8string> texts;
  texts.reserve(static_cast<std::size_t>(argc));
  std::vector<const char*> words;
  for (int i = 0; i < argc; ++i) {
    texts.push_back(std::filesystem::path(argv[i]).u8string());
    words.push_back(reinterpret_cast<const char*>(texts.back().c_str()));
  }
  return moonstate::command(argc, words.data());
}
#else
int main(int argc, char** argv) { return moonstate::command(argc, argv); }
#endif
