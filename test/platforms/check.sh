#!/usr/bin/env bash
# Builds and tests for Windows and ARM64, and passes saves between them and the command that is its argument.
# Neither has any dependency installed, so both fetch them all, from repositories made of Debian's sources.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/platforms/local_repositories.sh
root=$PWD sources=$PWD/build-tools/sources native=$(realpath "$1")
export WINEPREFIX=$root/build-tools/wine WINEDEBUG=-all LC_ALL=C.UTF-8

# The system's own archives as sources, in lists of our own, so that its settings stay as they are.
apt_sources() {
  apt-get -qq -o Dir::Etc::SourceList="$sources/list" -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$sources/lists" \
    -o Dir::Cache="$sources/cache" -o APT::Sandbox::User="$(id -un)" "$@"
}

if [[ ! -e $sources/whole ]]; then
  rm -rf "$sources" && mkdir -p "$sources"/{lists/partial,cache}
  release=$(. /etc/os-release && echo "$VERSION_CODENAME")
  apt-get update -qq 2>/dev/null || true
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' "Release: $release" 'Identifier: Packages' |
    sort -u >"$sources/list"
  apt_sources update
  for package in fmtlib nlohmann-json3 simdjson libzstd lua5.4 cli11; do
    (cd "$sources" && apt_sources source --only-source --download-only "$package" >/dev/null)
    mkdir "$sources/$package"
    tar -xf "$sources/${package}"_*.orig.tar.?z -C "$sources/$package" --strip-components=1 --no-same-owner
  done
  touch "$sources/whole"
fi
publish "$sources/fmtlib" FMT
publish "$sources/nlohmann-json3" JSON
publish "$sources/simdjson" SIMDJSON
publish "$sources/libzstd" ZSTD
publish "$sources/lua5.4/src" LUA
publish "$sources/cli11" CLI11
mkdir -p build-tools/boost && ln -sfn /usr/include/boost build-tools/boost/boost

work=$(mktemp -d)
# One server for all, since a program that starts while a server ends fails.
mkdir -p "$WINEPREFIX" && wineserver --persistent &>/dev/null
trap 'wineserver --kill; rm -rf "$work"' EXIT
wineboot --init &>/dev/null
for platform in windows arm64; do
  cmake --preset "$platform" --log-level=WARNING >/dev/null
  cmake --build "build-$platform" -j "$(nproc)"
  ctest --test-dir "build-$platform" -j "$(nproc)" --output-on-failure
done

on_native() { "$native" "$@"; }
on_windows() { wine "$root/build-windows/moonstate.exe" "$@"; }
on_arm64() { qemu-aarch64 -L /usr/aarch64-linux-gnu "$root/build-arm64/moonstate" "$@"; }

cd "$work"
# Its name is in no one code page.
game='Zoë 存档'
cp -r "$root/fixtures/format-2/game" "$game"
on_native run "$game" --ticks 8 --save end.json --checksum >end.out 2>end.sum
for from in native windows arm64; do
  "on_$from" run "$game" --ticks 3 --save "$game/$from.sav" >start.out
  for to in native windows arm64; do
    "on_$to" run "$game" --load "$game/$from.sav" --ticks 5 --save "$to.json" --checksum >rest.out 2>"$to.sum"
    cat start.out rest.out | cmp - end.out
    cmp "$to.json" end.json
    cmp "$to.sum" end.sum
    echo "saved on $from, loaded on $to: the same output, JSON and checksum"
  done
  "on_$from" check "$root"/fixtures/format-1/tick-3.* --game "$root/fixtures/format-1/game"
  "on_$from" init "new on $from" >/dev/null
  on_native run "new on $from" --input "new on $from/input.jsonl" --ticks 10 --expect "new on $from/golden.json" >/dev/null
done
