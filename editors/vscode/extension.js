// @ts-check
const vscode = require("vscode");

/** @param {vscode.ExtensionContext} context */
exports.activate = (context) => {
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory("moonstate", {
      createDebugAdapterDescriptor: (session) =>
        new vscode.DebugAdapterExecutable(session.configuration.command ?? "moonstate", ["dap"], {
          cwd: session.workspaceFolder?.uri.fsPath,
        }),
    }),
  );
};
