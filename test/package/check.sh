#!/usr/bin/env bash
# Uses moonstate from outside its checkout: as a .deb of the test build, and fetched from a git URL.
set -euo pipefail
cd "$(dirname "$0")/../.."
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

git init -q -b main "$work/repository"
cp -r CMakeLists.txt cmake include src test "$work/repository"
git -C "$work/repository" add -A
git -C "$work/repository" -c user.name=check -c user.email=check@invalid commit -qm "Copy the sources"
consume fetched -DMOONSTATE_URL="file://$work/repository"

x86_64-w64-mingw32-g++-posix -std=c++20 -Wall -Wextra -Werror -Iinclude -Isrc -c src/common/system.cpp -o "$work/system.obj"
