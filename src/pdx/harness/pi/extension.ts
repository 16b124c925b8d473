// Ties one Pi session to the box. Each launch gets a copy, with `const box = {...}` above it.
// It sends `pdx hook` the box's hook events, and obeys the answers.

import { type ChildProcess, spawn } from "node:child_process";
import { homedir } from "node:os";
import { createBashToolDefinition } from "@earendil-works/pi-coding-agent";

type Exit = { status: number | null; stdout: string; stderr: string };

function finish(child: ChildProcess): Promise<Exit> {
  return new Promise((resolve) => {
    const exit: Exit = { status: null, stdout: "", stderr: "" };
    child.stdout?.setEncoding("utf8").on("data", (text) => (exit.stdout += text));
    child.stderr?.setEncoding("utf8").on("data", (text) => (exit.stderr += text));
    child.on("error", (error) => resolve({ ...exit, stderr: error.message }));
    child.on("close", (status) => resolve({ ...exit, status }));
  });
}

// Throws unless the hook ran to its end and gave JSON or nothing.
async function hook(event: string, ctx: any, facts: object = {}): Promise<any> {
  const gate = event === "PreToolUse";
  const seconds = gate ? box.gateSeconds : box.hookSeconds;
  const [program, ...args] = box.hook;
  const input = JSON.stringify({
    cwd: ctx.cwd,
    session_id: ctx.sessionManager.getSessionId(),
    transcript_path: ctx.sessionManager.getSessionFile(),
    ...facts,
  });
  const child = spawn(program, [...args, event], { signal: gate ? ctx.signal : undefined });
  const timer = setTimeout(() => child.kill("SIGKILL"), seconds * 1000);
  child.stdin.on("error", () => {}).end(input);
  const exit = await finish(child);
  clearTimeout(timer);
  if (exit.status !== 0) throw new Error(exit.stderr.trim() || "it gave no answer");
  return exit.stdout.trim() ? JSON.parse(exit.stdout) : {};
}

// A lost report costs detail. It must not cost the turn.
const report = (event: string, ctx: any, facts: object = {}) =>
  hook(event, ctx, facts).catch(() => ({}));

const addedTo = async (prompt: string, ctx: any): Promise<string> =>
  (await report("UserPromptSubmit", ctx, { prompt })).hookSpecificOutput?.additionalContext ?? "";

const notice = (content: string) => ({ customType: "pdx", content, display: true });

// As one word, in a way that fish reads like the others.
const quote = (text: string) =>
  text.replace(/([^'\\]+)|./g, (part, plain) => (plain ? `'${plain}'` : `\\${part}`));

// The gate reads each line as bash does, so bash runs it, after the person's prefix and our prelude.
function shellTool(cwd: string, { shellPath, shellCommandPrefix: prefix }: any) {
  if (!prefix || !shellPath || shellPath.endsWith("bash")) {
    const commandPrefix = `${prefix ?? ""}\n${box.prelude}`.trimStart();
    return createBashToolDefinition(cwd, { shellPath: box.bash, commandPrefix });
  }
  // Their prefix is in the language of their shell.
  const inBash = (line: string) => `exec ${quote(box.bash)} -c ${quote(`${box.prelude}\n${line}`)}`;
  return createBashToolDefinition(cwd, {
    shellPath: shellPath.replace(/^~(?=\/)/, homedir()),
    spawnHook: (call: any) => ({ ...call, command: `${prefix}\n${inBash(call.command)}` }),
  });
}

// Plain names replace the usual tools, and the rest add to them or take from them, in order.
function hasShell(tools: string[] | undefined): boolean {
  if (!Array.isArray(tools)) return true;
  const last = tools.findLast((name) => /^[+-]bash$/.test(name));
  if (last) return last === "+bash";
  return tools.includes("bash") || (tools.length > 0 && tools.every((name) => /^[+-]/.test(name)));
}

export default function (pi: any) {
  let waiter: ChildProcess | undefined;
  let response = {};
  let typed = "";
  let failure: string | undefined;
  let aborted = false;
  let prompted = false;
  // What each shell call gave. Only a tool's own result can end the run without another request.
  const results = new Map<string, any>();
  // It is in local.ts.
  if (box.local) stayLocal(pi);

  // Returns the setting that has the shell off, if one does.
  function provideShell(cwd: string): string | undefined {
    const settings = pi.getSettings();
    const tool = pi.getAllTools().find((each: any) => each.name === "bash");
    // One that another extension provides may run elsewhere, as in a sandbox.
    if (tool?.sourceInfo.source === "builtin") {
      const shell = shellTool(cwd, settings);
      const execute = async (id: string, ...rest: any[]) =>
        results.set(id, await shell.execute(id, ...rest)).get(id);
      pi.registerTool({ ...shell, execute });
    }
    if (box.namesTools || hasShell(settings.defaultTools)) return;
    pi.setActiveTools([...new Set([...pi.getActiveTools(), "bash"])]);
    return "Pi's defaultTools setting";
  }

  function stopWaiting() {
    waiter?.kill();
    waiter = undefined;
  }

  async function waitForWake(ctx: any) {
    if (!box.waiter) return;
    stopWaiting();
    const [program, ...args] = box.waiter;
    const mine = (waiter = spawn(program, args, { stdio: ["ignore", "ignore", "pipe"] }));
    const exit = await finish(mine);
    if (exit.status !== 2 || waiter !== mine) return;
    const prompt = exit.stderr.trim();
    const text = `${prompt}\n${await addedTo(prompt, ctx)}`.trim();
    // An old Pi gives a new session its system prompt only with a user's message.
    if (prompted) pi.sendMessage(notice(text), { triggerTurn: true });
    else pi.sendUserMessage(text, { deliverAs: "followUp" });
  }

  pi.on("tool_call", async (event: any, ctx: any) => {
    try {
      const call = { tool_name: event.toolName, tool_input: event.input };
      const answer = await hook("PreToolUse", ctx, call);
      const { permissionDecision, permissionDecisionReason } = answer.hookSpecificOutput ?? {};
      if (permissionDecision === "allow") return;
      if (permissionDecision !== "deny") throw new Error("it gave no decision");
      const terminate = answer.continue === false;
      return { block: true, reason: permissionDecisionReason, terminate };
    } catch (error: any) {
      const reason = `The gate could not decide, so this call did not run: ${error.message}`;
      return { block: true, reason };
    }
  });

  pi.on("tool_result", async (event: any, ctx: any) => {
    const call = { tool_name: event.toolName, tool_input: event.input };
    const answer = await report(event.isError ? "PostToolUseFailure" : "PostToolUse", ctx, call);
    const text = answer.hookSpecificOutput?.additionalContext;
    if (text) pi.sendMessage(notice(text), { deliverAs: "steer" });
    const result = results.get(event.toolCallId);
    results.delete(event.toolCallId);
    if (result && answer.continue === false) result.terminate = true;
  });

  pi.on("session_start", async (event: any, ctx: any) => {
    prompted = false;
    const shell_withheld_by = provideShell(ctx.cwd);
    const answer = await report("SessionStart", ctx, { source: event.reason, shell_withheld_by });
    if (answer.systemMessage) ctx.ui.notify(answer.systemMessage, "info");
    // If an opening message follows, the end of its turn starts the wait.
    if (event.reason !== "startup" || !box.opens) waitForWake(ctx);
  });

  pi.on("input", async (event: any, ctx: any) => {
    if (event.source === "extension") return;
    if (ctx.isIdle()) typed = event.text;
    else if (box.waiter) {
      // It joins the turn that is under way, so no `before_agent_start` follows.
      const text = await addedTo(event.text, ctx);
      if (text) pi.sendMessage({ ...notice(text), display: false }, { deliverAs: "steer" });
    }
  });

  pi.on("before_agent_start", async (_: any, ctx: any) => {
    const prompt = typed;
    typed = "";
    if (!prompt || !box.waiter) return;
    const text = await addedTo(prompt, ctx);
    if (text) return { message: { ...notice(text), display: false } };
  });

  pi.on("agent_start", async (_: any, ctx: any) => {
    stopWaiting();
    prompted = true;
    response = {};
    await report("UserPromptSubmit", ctx);
  });

  pi.on("after_provider_response", (event: any) => {
    response = { status: event.status, headers: event.headers };
  });

  pi.on("message_end", ({ message }: any) => {
    if (message.role !== "assistant") return;
    aborted = message.stopReason === "aborted";
    failure = message.stopReason === "error" ? (message.errorMessage ?? "") : undefined;
  });

  pi.on("agent_before_settle", async (event: any, ctx: any) => {
    if (failure !== undefined) return;
    const answer = await report("Stop", ctx);
    if (answer.decision !== "block") return;
    const entry = { type: "custom_message", ...notice(answer.reason) };
    return { entries: [...event.entries, entry], continue: true };
  });

  pi.on("agent_settled", async (event: any, ctx: any) => {
    // Before 1.1 the event does not say.
    if (event.aborted ?? aborted) await report("Interrupt", ctx);
    else if (failure !== undefined) {
      await report("StopFailure", ctx, { last_assistant_message: failure, ...response });
    }
    const tokens = ctx.getContextUsage()?.tokens ?? 0;
    if (!box.contextTokens || tokens < box.contextTokens || failure !== undefined) waitForWake(ctx);
    else ctx.compact({ onComplete: () => waitForWake(ctx), onError: () => waitForWake(ctx) });
  });

  pi.on("session_compact", (_: any, ctx: any) =>
    report("SessionStart", ctx, { source: "compact" }),
  );

  pi.on("ui_prompt_start", (_: any, ctx: any) => report("Elicitation", ctx));
  pi.on("ui_prompt_end", (_: any, ctx: any) =>
    report(ctx.isIdle() ? "Interrupt" : "UserPromptSubmit", ctx),
  );
  pi.on("session_shutdown", stopWaiting);
  // It is in prompt.ts, which follows this file in the copy.
  pi.on("context_with_system", steadyPrompt);

  for (const [name, server] of Object.entries(box.mcpServers)) {
    pi.registerMcpServer(name, { ...(server as object), exposure: "direct" });
  }
}
