#!/usr/bin/env bash
# Tries what moonstate writes for other programs in those programs.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$(realpath "$(dirname "$0")/../..")
cp -r "$root/examples/demo" "$work/game"
cd "$work"

expect() { grep -qF -- "$1" out || { echo "expected '$1' in:" && cat out && exit 1; }; }
diagnose() { lua-language-server --check "$work/${1:-game}" --checklevel Warning --logpath "$work/log" >out || true; }

npm install --silent --no-audit --no-fund --prefix "$work" @vscode/debugadapter-testsupport@1 @vscode/vsce@3
moonstate init starter >/dev/null
NODE_PATH=$work/node_modules node "$root/test/tools/dap_client.js" game starter
cp -r "$root/editors/vscode" extension
(cd extension && ../node_modules/.bin/vsce package --allow-missing-repository --skip-license >../out)
expect "moonstate-2.0.0.vsix"

moonstate types game >/dev/null
diagnose
expect "no problems found"
cat >game/states/town/wrong.lua <<'LUA'
require("@moonstate/game").wait("soon")
require("@lib/stage").narrate({})
require("@moonstate/fastlist").zeros(3):append(true)
LUA
diagnose
expect "3 problems found"

cp -r "$root/examples/lua_saver" program
jq -n --arg saver "$root/editors/luals" --arg game "$work/game/.moonstate/types/@moonstate" \
  '{"runtime.version": "Lua 5.4", "workspace.library": [$saver, $game]}' >program/.luarc.json
diagnose program
expect "no problems found"
echo 'require("moonstate").saver({ missing = "maybe" }):load_slot(3)' >program/wrong.lua
diagnose program
expect "2 problems found"

rm game/states/town/wrong.lua
echo 'function update(tick) sign = "</script><img src=x onerror=document.write(1)>" .. tick end' >game/states/town/sly.lua
printf 'step 9\ntimeline page.html town.cat.x town.sign\n' | moonstate debug game --input game/input.jsonl >/dev/null
sandbox=()
((EUID != 0)) || sandbox=(--no-sandbox)
chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
  --disable-component-update --disable-sync --user-data-dir="$work/browser" "${sandbox[@]}" \
  --dump-dom "file://$work/page.html#6" >out 2>/dev/null
expect "What changed at tick 6"
expect '<li class="event">talk ["guard"]</li>'
expect "= &lt;/script&gt;&lt;img src=x"
if grep -q "<img" out; then echo "a game's text became markup" && exit 1; fi
echo "editors: ok"
