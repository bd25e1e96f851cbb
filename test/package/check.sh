#!/usr/bin/env bash
# Uses moonstate from outside its checkout: as a .deb of the test build, and fetched from a git URL.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/platforms/local_repositories.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

consume() {
  cmake -S test/package -B "$work/$1" -G Ninja --log-level=WARNING "${@:2}"
  cmake --build "$work/$1" -j "$(nproc)"
  ctest --test-dir "$work/$1" --output-on-failure
}

cmake --preset test --log-level=WARNING >/dev/null
cmake --build build-test -j "$(nproc)" --target moonstate_command moonstate_lua_module
cpack --config build-test/CPackConfig.cmake -B "$work/deb" -D CPACK_DEBIAN_COMPRESSION_TYPE=zstd
dpkg-deb --extract "$work"/deb/moonstate_*.deb "$work/root"
consume installed -DCMAKE_PREFIX_PATH="$work/root/usr" -DCMAKE_EXE_LINKER_FLAGS=-fsanitize=address,undefined

(
  PKG_CONFIG_PATH=$(dirname "$(find "$work/root" -name moonstate.pc)")
  export PKG_CONFIG_PATH LDFLAGS=-fsanitize=address,undefined
  make -s -C "$work" -f "$PWD/test/package/Makefile" EXAMPLES="$PWD/examples"
  "$work/c_saver" examples/c_saver "$work/saves" | grep 'ring 2'
  meson setup "$work/meson" test/package >/dev/null
  meson compile -C "$work/meson"
  "$work/meson/my_game" examples/demo | grep 'The end'
  "$work/meson/my_command" verify examples/demo --ticks 2
)

git init -q -b main "$work/repository"
cp -r CMakeLists.txt cmake include src test "$work/repository"
git -C "$work/repository" add -A
git -C "$work/repository" -c user.name=check -c user.email=check@invalid commit -qm "Copy the sources"
# The engine has its own Lua and fmt, and nlohmann_json is missing. Fetching fmt would fail.
mkdir -p "$work"/{json/include,no-fmt} && cp -r /usr/include/nlohmann "$work/json/include" && touch "$work/no-fmt/empty"
publish "$work/json" JSON
publish "$work/no-fmt" FMT
consume fetched -DMOONSTATE_URL="file://$work/repository" -DCMAKE_UNITY_BUILD=ON --no-warn-unused-cli \
  -DCMAKE_DISABLE_FIND_PACKAGE_nlohmann_json=ON -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON
test -e "$work/fetched/_deps/moonstate_json-src/include/nlohmann/json.hpp"

refuses() { ! cmake -S . -B "$(mktemp -d -p "$work")" -G Ninja "${@:2}" &>"$work/refusal" && grep -q "$1" "$work/refusal"; }
refuses 'moonstate needs facebook/zstd' -DMOONSTATE_FETCH=OFF -DCMAKE_DISABLE_FIND_PACKAGE_zstd=ON
refuses '64-bit' -DCMAKE_C_FLAGS=-m32 -DCMAKE_CXX_FLAGS=-m32 -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY

x86_64-w64-mingw32-g++-posix -std=c++20 -Wall -Wextra -Werror -Iinclude -Isrc -c src/base/system.cpp -o "$work/system.obj"
