// Drives `moonstate dap` with VS Code's own test client: node dap_client.js DEMO_FOLDER FOLDER_FROM_INIT
const assert = require("assert");
const fs = require("fs");
const path = require("path");
const { spawn } = require("child_process");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

function connect() {
  const adapter = spawn("moonstate", ["dap"], { stdio: ["pipe", "pipe", "inherit"] });
  const client = new DebugClient("", "", "moonstate");
  client.connect(adapter.stdout, adapter.stdin);
  client.defaultTimeout = 60000;
  return client;
}

async function launchAsInitSays(folder) {
  const text = fs.readFileSync(path.join(folder, ".vscode/launch.json"), "utf8");
  const [configuration] = JSON.parse(text.replaceAll("${workspaceFolder}", folder)).configurations;
  const client = connect();
  await client.hitBreakpoint(configuration, { path: path.join(folder, "main.lua"), line: 17 });
  await client.disconnectRequest();
}

async function walkThroughDemo(game) {
  const client = connect();
  const fight = path.join(game, "states/battle/fight.lua");
  const fighter = path.join(game, "lib/fighter.lua");
  const move = async (request, reason, file, line) => {
    const [, trace] = await Promise.all([request(), client.assertStoppedLocation(reason, { path: file, line })]);
    return trace.body.stackFrames[0].id;
  };
  const value = async (expression, frameId) => (await client.evaluateRequest({ expression, frameId })).body;
  const thread = { threadId: 1 };

  await client.hitBreakpoint({ game, input: path.join(game, "input.jsonl"), ticks: 30 }, { path: fight, line: 9 });
  await move(() => client.stepInRequest(thread), "step", fighter, 19);
  await move(() => client.stepOutRequest(thread), "step", fight, 10);
  let frameId = await move(() => client.stepBackRequest(thread), "step", fight, 9);
  const [locals] = (await client.scopesRequest({ frameId })).body.scopes;
  const { variables } = (await client.variablesRequest({ variablesReference: locals.variablesReference })).body;
  assert.deepEqual(variables.map((each) => each.name), ["data", "attacker", "defender"]);

  const { dataId } = (await client.dataBreakpointInfoRequest({ variablesReference: variables[2].variablesReference, name: "hp" })).body;
  await client.setDataBreakpointsRequest({ breakpoints: [{ dataId }] });
  await client.setBreakpointsRequest({ source: { path: fight }, breakpoints: [] });
  frameId = await move(() => client.continueRequest(thread), "data breakpoint", fighter, 20);
  assert.equal((await value("other.hp", frameId)).result, "14");
  await move(() => client.continueRequest(thread), "data breakpoint", fighter, 20);
  frameId = await move(() => client.reverseContinueRequest(thread), "data breakpoint", fighter, 20);
  assert.equal((await value("other.hp", frameId)).result, "14");

  const endless = client.evaluateRequest({ expression: "(function() while true do end end)()", frameId });
  await Promise.all([assert.rejects(endless), client.send("cancel", {})]);
  await client.setDataBreakpointsRequest({ breakpoints: [] });
  await Promise.all([client.continueRequest(thread), client.waitForEvent("terminated")]);
  await client.disconnectRequest();
}

Promise.all([walkThroughDemo(path.resolve(process.argv[2])), launchAsInitSays(path.resolve(process.argv[3]))]).catch((error) => {
  console.error(error);
  process.exit(1);
});
