project('consumer', 'cpp', default_options: ['cpp_std=c++20'])
executable('my_game', '../../examples/minimal/main.cpp', dependencies: dependency('moonstate', version: '>=2'))
executable('my_command', '../../examples/own_command/main.cpp', dependencies: dependency('moonstate-cli'))
