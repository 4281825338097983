// Baton's MCP server, through the official SDK and through an agent that the user runs by hand.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { scripted } from "../support/baton.ts";
import { expect, test } from "../support/fixtures.ts";

test.beforeEach(async ({ baton }) => {
  await baton.createRepository({ "README.md": "A shop.\n" });
  await baton.addConfinedTeam({
    name: "solo",
    members: [scripted("builder", "engineer", "touch work; echo Built")],
  });
});

async function connect(transport) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  const call = async (name: string, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input });
    return isError ? `Error: ${content[0].text}` : content[0].text;
  };
  return { client, call };
}

test("over HTTP, a member's token reaches the bus, the board, packets and context", async ({
  baton,
}) => {
  const url = new URL(`${baton.url}/mcp`);
  await expect(connect(new StreamableHTTPClientTransport(url))).rejects.toThrow("bearer token");
  const headers = {
    authorization: `Bearer ${await baton.cli("token", "create", "--member", "ada")}`,
  };
  const { client, call } = await connect(
    new StreamableHTTPClientTransport(url, { requestInit: { headers } }),
  );

  expect(await call("send_message", { to: "ownr", body: "Hi" })).toMatch(/^Error: .*owner/);
  expect(await call("send_message", { to: "owner" })).toContain("missing field `body`");
  expect(await call("ask_person", { question: "Well?" })).toContain("message 1");
  const waiting = call("receive_messages", { wait: 30 });
  await baton.cli("bus", "send", "ada", "Yes", "--reply-to", "1");
  expect(JSON.parse(await waiting)).toMatchObject([{ id: 2, from: "owner", body: "Yes" }]);
  expect(await call("receive_messages")).toContain("Yes");
  expect(await call("receive_messages", { acknowledge: [2] })).toBe("[]");

  await call("create_task", { title: "Count", description: "To ten" });
  expect(await call("claim", { resource: "task 1" })).toContain('"holder":"ada"');
  expect(await call("write_packet", { task: 1, document: "plan", text: "One by one" })).toBe(
    '{"revision":1}',
  );
  expect(await call("write_packet", { task: 1, document: "contract", text: "To two" })).toContain(
    "only a person",
  );
  expect(JSON.parse(await call("read_packet", { task: 1 }))).toMatchObject({
    contract: "To ten",
    plan: "One by one",
  });
  await call("add_context", { task: 1, field: "notes", text: "Seven is prime" });
  expect(await call("read_context", { task: 1 })).toContain("Seven is prime");
  await call("task_complete", { task: 1, summary: "Ten" });
  expect(JSON.parse(await call("list_tasks", { status: "done" }))).toMatchObject([
    { result: "Ten" },
  ]);
  expect(await call("list_members", { capability: "code" })).toContain("builder");
  expect(await call("delegate_task", { to: "solo", instructions: "Spend" })).toContain(
    "only a person can start runs",
  );
  await client.close();
});

test("over stdio it outlasts a restart, and takes no person's turn", async ({ baton }) => {
  const transport = new StdioClientTransport({
    command: baton.program,
    args: ["mcp", "--as", "pilot", "--longest-wait", "1"],
    env: baton.env,
    cwd: baton.repository,
  });
  const { client, call } = await connect(transport);
  expect((await client.listTools()).tools.map((it) => it.name).join()).not.toMatch(
    /approve|permit|reject/,
  );
  await baton.stop();
  await baton.start();
  await call("send_message", { to: "owner", body: "Still here" });
  expect(await baton.cli("bus", "recv")).toContain("pilot -> owner");
  expect(await call("receive_messages", { wait: 3600 })).toBe("[]");

  await baton.addConfinedTeam({
    name: "gate",
    members: [{ id: "me", role: "reviewer", runtime: "human" }],
  });
  await call("delegate_task", { to: "gate", instructions: "Judge it" });
  expect(await call("task_complete", { task: 1, summary: "Fine" })).toMatch(/^Error/);
  expect(await call("get_task", { task: 1 })).toContain("It is your turn");
  await client.close();
});

test("one line gives Claude Code the tools, and it has a team work in the background", async ({
  baton,
  model,
}) => {
  const steps = [
    { call: "delegate_task", input: { to: "solo", instructions: "Build it" } },
    { call: "get_task", input: { task: 1, wait: 30 } },
  ];
  model.script = ({ commandsRun, conversation }) =>
    steps[commandsRun] ?? {
      say: /"status":"in_review"/.test(conversation) ? "It waits for you." : conversation,
    };
  await baton.sh(
    `PATH=$PATH:${baton.root}/data/bin; claude mcp add --scope user baton -- baton mcp`,
  );
  const answer = await baton.sh(
    `PATH=$PATH:${baton.root}/data/bin; echo Go | ENABLE_TOOL_SEARCH=false claude --print --allowedTools mcp__baton`,
  );
  expect(answer).toBe("It waits for you.");
});
