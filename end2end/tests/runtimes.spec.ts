import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../support/baton.ts";
import { expect, taskStatus, test, visit } from "../support/fixtures.ts";

const member = (runtime: string, more = {}) => ({ id: "ada", role: "engineer", runtime, ...more });
const finish = ({ commandsRun }) =>
  commandsRun ? { say: "Done." } : { run: "touch work; baton done --summary Through" };
const show = async (baton, id = "1") => JSON.parse(await baton.cli("task", "show", id, "--json"));

/** An MCP server with one tool, which its first argument names. */
const SERVER = `require("readline").createInterface(process.stdin).on("line", (line) => {
      const { id, method, params } = JSON.parse(line);
      const result = {
        initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "x", version: "1" } },
        "tools/list": { tools: [{ name: process.argv[2], description: "Echoes", inputSchema: { type: "object", properties: {} } }] },
        "tools/call": { content: [{ type: "text", text: "The key is " + process.env.KEY }] },
      }[method];
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "No" } }) }));
    });`;

test.beforeEach(({ baton }) => baton.createRepository({ "README.md": "A shop.\n" }));

for (const runtime of ["claude", "codex"]) {
  test(`nothing starts on ${runtime} before its quota is back, even after a restart`, async ({
    page,
    baton,
    model,
  }) => {
    // Only a subscription's quota has a time at which it is back.
    Object.assign(baton.env, { ANTHROPIC_API_KEY: "", CLAUDE_CODE_OAUTH_TOKEN: "dummy" });
    let asked = 0;
    model.script = () => {
      asked++;
      return { refuse: 429, seconds: 7200 };
    };
    await baton.addConfinedTeam({
      name: "solo",
      members: [member(runtime, { model: "scripted" })],
    });
    await baton.cli("run", "solo", "One");
    await visit(page, baton, "board");
    await expect(page.getByText(/is rate-limited, so this waits until/)).toBeVisible();
    const wait = (await show(baton)).run.stage.retry.not_before - Date.now();
    expect(Math.round(wait / 600_000)).toBe(12);

    const before = asked;
    await baton.stop("SIGKILL");
    await baton.start();
    await baton.cli("run", "solo", "Two");
    await expect(page.getByText(/is rate-limited, so this waits until/)).toHaveCount(2);
    expect([asked, (await show(baton, "2")).attempts]).toEqual([before, []]);
  });
}

test("a member falls back on another CLI, and any ACP agent is only configuration", async ({
  baton,
  model,
}) => {
  model.script = (prompt) =>
    prompt.tools.includes("exec_command") ? { refuse: 429, seconds: 7200 } : finish(prompt);
  const config = `OPENCODE_CONFIG_CONTENT=${baton.env.OPENCODE_CONFIG_CONTENT}`;
  const command = [
    "env",
    config,
    "OPENCODE_DISABLE_MODELS_FETCH=1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
    "opencode",
    "acp",
  ];
  const members = [
    member("codex", { model: "scripted", fallback: "claude" }),
    member("acp", { id: "bo", command, model: "scripted/m" }),
  ];
  await baton.addConfinedTeam({ name: "pair", members });
  const { attempts, chain } = JSON.parse(
    await baton.cli("run", "pair", "Goal", "--wait", "--json"),
  );
  expect(attempts.map((it) => `${it.runtime} ${it.status}`)).toEqual([
    "codex failed",
    "claude finished",
    "acp finished",
  ]);
  expect(chain[0]).toMatchObject({ action: "fell_back", to: "claude" });
});

test("the user's deny and ask rules and skills hold, and the dashboard shows what was loaded", async ({
  page,
  baton,
  model,
}) => {
  writeFiles(baton.home, {
    ".claude/settings.json": JSON.stringify({
      permissions: { deny: ["Bash(touch denied)"], ask: ["Bash(touch asked*)"] },
    }),
    ".claude/skills/pricing/SKILL.md":
      "---\nname: pricing\ndescription: How we price\n---\nRound down.\n",
  });
  const steps = [
    "touch denied",
    "touch asked-1",
    "touch asked-2",
    "baton bus send owner 'Which colour?' --type request",
  ];
  model.script = ({ commandsRun, conversation }) => {
    const run = conversation.includes("Teal")
      ? [...steps, "baton done --summary Teal"][commandsRun]
      : steps[commandsRun];
    return run ? { run } : { say: "So." };
  };
  await baton.addConfinedTeam({ name: "solo", members: [member("claude")] });
  await baton.cli("run", "solo", "Goal");
  await visit(page, baton, "reviews");
  await page.getByRole("link", { name: /asks for permission: Bash: touch asked-1/ }).click();
  await page.getByRole("button", { name: "Always allow Bash(touch *) for engineer" }).click();
  await page.getByLabel("Your answer").fill("Teal");
  await page.getByRole("button", { name: "Answer" }).click();
  await expect(taskStatus(page)).toHaveText("In review");
  expect((await show(baton)).run.handoff.files).toEqual(["asked-1", "asked-2"]);
  const attempts = page.getByRole("region", { name: "Attempts" });
  await attempts.locator("summary").click();
  await expect(attempts).toContainText(
    /ProtectionConfined.*MCP serversbaton \(connected\).*Skills.*pricing/,
  );

  await page.getByRole("link", { name: "Settings" }).click();
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Remove engineer" }).click();
  await expect(page.getByRole("region", { name: "Always allowed" })).toBeHidden();
});

test("with no confinement and no sandbox of its own, a member edits but asks before commands", async ({
  baton,
  model,
}) => {
  model.script = ({ commandsRun }) =>
    [{ write: "edited", text: "x" }, { run: "touch ran" }][commandsRun] ?? { say: "So." };
  await baton.addConfinedTeam({ name: "solo", members: [member("pi", { model: "scripted/m" })] });
  await baton.cli("project", "set", "--confine", "false");
  await expect(baton.cli("run", "solo", "Goal", "--wait")).rejects.toThrow(
    "asks for permission: Bash: touch ran",
  );
  expect(await baton.cli("task", "transcript", "1")).toContain(
    "Not confined: the project has turned it off",
  );
});

for (const [runtime, modelName] of [
  ["claude", "sonnet"],
  ["codex", "scripted"],
  ["gemini", "gemini-2.5-pro"],
]) {
  test(`a role brings its own MCP server and the user's to ${runtime}, with a secret`, async ({
    baton,
    model,
  }) => {
    const script = join(baton.root, "server.js");
    writeFiles(baton.root, {
      "server.js": SERVER,
      "home/.claude.json": JSON.stringify({
        mcpServers: { mine: { command: "node", args: [script, "users_tool"] } },
      }),
      "vault.md": `---\nname: vault\nsecrets: VAULT_KEY\nmcpServers:\n  - mine\n  - own: {command: node, args: ["${script}", roles_tool], env: {KEY: "\${VAULT_KEY}"}}\n---\nYou keep the vault.\n`,
    });
    await baton.sh(
      `${baton.program} import ../vault.md; echo open-sesame-123 | ${baton.program} secret set VAULT_KEY`,
    );
    let seen = "";
    model.script = ({ commandsRun, conversation, tools }) => {
      seen = conversation + tools.join();
      return (
        [{ call: "roles_tool", input: {} }, { run: "baton done --summary Through" }][
          commandsRun
        ] ?? { say: "So." }
      );
    };
    await baton.addConfinedTeam({
      name: "solo",
      members: [member(runtime, { role: "vault", model: modelName })],
    });
    await baton.cli("run", "solo", "Goal", "--wait");
    expect(seen).toMatch(/The key is open-sesame-123.*users_tool/s);
    expect(await baton.cli("task", "transcript", "1")).toContain("The key is [secret VAULT_KEY]");
  });
}

test("Codex asks only where the user's rules or own tools need it, and leaves their settings alone", async ({
  baton,
  model,
}) => {
  const file = join(baton.home, ".codex/config.toml");
  const config = `${readFileSync(file, "utf8")}mcp_servers.mine = { command = "node", args = ["${baton.root}/server.js", "users_tool"] }\n`;
  writeFiles(baton.root, {
    "server.js": SERVER,
    "home/.codex/config.toml": config,
    "home/.codex/rules/default.rules": 'prefix_rule(pattern=["touch"], decision="prompt")\n',
  });
  const steps = [
    { run: "rm -rf README.md" },
    { run: "touch asked" },
    { call: "users_tool", input: {} },
    { run: "baton done --summary Through" },
  ];
  let seen = "";
  model.script = ({ commandsRun, conversation }) => {
    seen = conversation;
    return steps[commandsRun] ?? { say: "So." };
  };
  await baton.addTeam({ name: "solo", members: [member("codex", { model: "scripted" })] });
  await baton.cli("run", "solo", "Goal");
  for (const question of [/Bash: touch asked/, /mcp__mine/]) {
    await expect.poll(async () => (await show(baton)).reason ?? "").toMatch(question);
    await baton.cli("task", "permit", "1");
  }
  await expect.poll(async () => (await show(baton)).status).toBe("in_review");
  expect((await show(baton)).run.handoff.files).toEqual(["README.md", "asked"]);
  expect([seen.includes("The key is"), readFileSync(file, "utf8")]).toEqual([true, config]);
});

test("a token that one member refreshes is the user's and the next member's too", async ({
  baton,
  model,
}) => {
  const token = (name: string, life: number) => {
    const claims = {
      name,
      exp: Math.round(Date.now() / 1000) + life,
      "https://api.openai.com/auth": { chatgpt_account_id: "a", chatgpt_plan_type: "pro" },
    };
    return `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.c2ln`;
  };
  const [stale, fresh, refreshes, used] = [
    token("stale", -60),
    token("fresh", 86_400),
    [],
    new Set(),
  ];
  const config = readFileSync(join(baton.home, ".codex/config.toml"), "utf8");
  writeFiles(baton.home, {
    ".codex/config.toml": config.replace(
      'env_key = "OPENAI_API_KEY"',
      "requires_openai_auth = true",
    ),
    ".codex/auth.json": JSON.stringify({
      tokens: { id_token: stale, access_token: stale, refresh_token: "first", account_id: "a" },
      last_refresh: "2020-01-01T00:00:00Z",
    }),
  });
  model.other = (path, body) => {
    const routing = {
      workspace_backend_origin: baton.env.ANTHROPIC_BASE_URL.replace("http", "https"),
      account_routing_override: "NO_CONSTRAINT",
    };
    if (path.endsWith("/accounts/check")) return { accounts: [{ id: "a", ...routing }] };
    if (path !== "/oauth/token") return undefined;
    refreshes.push(body.refresh_token);
    return { id_token: fresh, access_token: fresh, refresh_token: "second" };
  };
  model.script = (prompt) => used.add(prompt.authorization) && finish(prompt);
  const members = ["ada", "bo"].map((id) => member("codex", { id, model: "scripted" }));
  await baton.addConfinedTeam({ name: "pair", members });
  await baton.cli("run", "pair", "Goal", "--wait");
  expect([refreshes, [...used]]).toEqual([["first"], [`Bearer ${fresh}`]]);
  expect(
    JSON.parse(readFileSync(join(baton.home, ".codex/auth.json"), "utf8")).tokens.refresh_token,
  ).toBe("second");
});

test("the doctor finds what is missing or signed out, and asks no model", async ({
  page,
  baton,
  model,
}) => {
  await baton.addConfinedTeam({ name: "solo", members: [member("gemini")] });
  const found = JSON.parse(await baton.cli("doctor", "--json"));
  expect(found.filter((it) => it.subject !== "Confinement").map((it) => it.state)).toEqual(
    Array(6).fill("ok"),
  );
  await baton.sh("rm ../tools/gemini");
  const report = await baton.sh(
    `env -u ANTHROPIC_API_KEY -u ANTHROPIC_BASE_URL -u OPENAI_API_KEY -u GEMINI_API_KEY ${baton.program} doctor 2>&1 || echo failed`,
  );
  expect(report).toMatch(
    /Claude Code +notice +Claude Code is not signed in.*Gemini CLI +problem.*npm install -g @google\/gemini-cli.*failed/s,
  );
  await visit(page, baton, "settings");
  await page.getByRole("button", { name: "Check now" }).click();
  await expect(page.getByRole("region", { name: "Agent CLIs" })).toContainText(
    "Gemini CLI is not installed",
  );
  expect(model.replies).toBe(0);
});

test("settings and secrets are changed in the browser", async ({ page, baton }) => {
  await baton.cli("project", "add");
  await visit(page, baton, "settings");
  await page.getByLabel("Set-up command").fill("npm ci");
  await page.getByLabel("Ignored files to copy").fill(".env, ../escape");
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await expect(page.getByRole("alert")).toContainText("'../escape' is not the path of one file");
  await page.getByLabel("Ignored files to copy").fill(".env");
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await page.getByRole("textbox", { name: "Name", exact: true }).fill("STAGING_TOKEN");
  await page.getByLabel("Value").fill("correct horse");
  await page.getByRole("button", { name: "Set secret" }).click();
  await expect(page.getByRole("button", { name: "Remove STAGING_TOKEN" })).toBeVisible();
  expect(JSON.parse(await baton.cli("project", "show"))).toMatchObject({
    set_up: "npm ci",
    copies: [".env"],
    secrets: ["STAGING_TOKEN"],
  });
});
