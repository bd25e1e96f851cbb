#include <moonstate/cli.hpp>

int main(int argc, char** argv) { return moonstate::command(argc, argv); }
