#!/bin/sh
# This game's CI job. It needs moonstate on the path, and takes the newest git tag for the last release.
set -eu
cd "$(dirname "$0")"
play() { moonstate "$@" --input input.jsonl --ticks 10; }

# Has the game's behaviour changed? If you meant that, run `./ci.sh --update` once.
play run . --expect golden.json "$@"
# Does it survive a save at every tick?
play verify .

# Do the saves of the last release survive the patch?
if [ "$(git rev-parse --is-shallow-repository 2>/dev/null)" = true ]; then
  git fetch --quiet --unshallow --tags
fi
if ! release=$(git describe --tags --abbrev=0 2>/dev/null); then
  echo "No release is tagged yet, so no old saves were tried."
  exit 0
fi
released=$(mktemp -d)
git archive --output "$released/game.tar" "$release" .
mkdir "$released/game"
tar -xf "$released/game.tar" -C "$released/game"
play verify "$released/game" --patched .
# A failure leaves it, for the command that repeats the finding.
rm -rf "$released"
