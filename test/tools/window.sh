#!/usr/bin/env bash
# Plays the example in a window by its keys, under an X server, and leaves a picture of it.
# usage: window.sh PROGRAM PICTURE
set -euo pipefail
program=$(realpath "$1") picture=$(realpath -m "$2")
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT
cp -r "$(dirname "$0")/../../examples/window/game" "$work"
cd "$work"

await() {
  for _ in {1..300}; do "$@" 2>/dev/null && return; sleep 0.1; done
  echo "This never held: $*" >&2
  cat log >&2
  return 1
}
said() { await grep -q "$1" log; }
last_tick() { sed -n "s/^$1 at tick //p" log | tail -1; }
has_rewound() { (($(last_tick rewound) < $1 - 10)); }
ground_is() { import -window "$window" -crop 1x1+400+350 -depth 8 txt:- | grep -i "#$1" >/dev/null; }

"$program" game >log &
window=$(xdotool search --sync --name Starfall | head -1)
xdotool windowfocus --sync "$window"
xdotool key F9
said 'quick.sav'

await test -e saves/auto.2.sav
xdotool keydown Left sleep 0.3 keyup Left key F5
said '^saved'
import -window "$window" "$picture"
xdotool keydown r
await has_rewound "$(last_tick saved)"
xdotool keyup r key F9
said "^loaded at tick $(last_tick saved)$"

sed -i 's/^function draw()/&(/' game/main.lua
said 'main.lua:'
sed -i 's/^function draw()(/function draw()/; s/0x24402c/0x123456/' game/main.lua
said '^reloaded'
await ground_is 123456

xdotool key Escape
wait $!
echo "ok: it saves, autosaves, rewinds, loads and reloads"
