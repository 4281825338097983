// `baton call`, against agents that differ in their cards and streams.

import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import type { Baton } from "../support/baton.ts";
import { expect, test } from "../support/fixtures.ts";

/** Every object gets a field that no version of the protocol has. */
function withUnknownFields(value: object): string {
  return JSON.stringify(value, (key, it) =>
    key !== "fromTheFuture" && it?.constructor === Object ? { ...it, fromTheFuture: [1] } : it,
  );
}

/** Returns what the command printed, and the path and method of each call that the agent got. */
async function call(
  baton: Baton,
  card: object,
  answer: (response: ServerResponse, id: unknown) => unknown,
  ...options: string[]
): Promise<string[]> {
  const calls: string[] = [];
  const agent = createServer(async (request, response) => {
    response.setHeader("content-type", "application/json");
    if (request.method === "GET") return void response.end(withUnknownFields(card));
    const { id, method } = (await json(request)) as { id: unknown; method: string };
    calls.push(`${request.url} ${method}`);
    await answer(response, id);
  });
  await once(agent.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(agent.address() as AddressInfo).port}`;
  try {
    return [await baton.cli("call", "--url", url, "--query", "Hello", ...options), ...calls];
  } finally {
    agent.close();
  }
}

const offer = (url: string, protocolBinding: string): object => ({
  url,
  protocolBinding,
  protocolVersion: "1.0",
});

test("any shape of card is called, with unknown fields everywhere", async ({ baton }) => {
  const task = (state: string, role: string, kind: (name: string) => object): object => {
    const parts = [{ ...kind("text"), text: "Open" }];
    const history = [{ ...kind("message"), messageId: "m", role, parts }];
    const artifacts = [{ artifactId: "a", parts }];
    return { ...kind("task"), id: "t", contextId: "c", status: { state }, history, artifacts };
  };
  const old = task("completed", "user", (kind) => ({ kind }));
  const current = { task: task("TASK_STATE_COMPLETED", "ROLE_USER", () => ({})) };
  const [rpc, grpc] = [offer("/rpc", "JSONRPC"), offer("/grpc", "GRPC")];
  const common = { name: "Far away", capabilities: {}, skills: [{ id: "s", name: "Skill" }] };

  for (const [card, result, called] of [
    [{ url: "/old" }, old, "/old message/send"],
    [{ supportedInterfaces: [rpc] }, current, "/rpc SendMessage"],
    [{ supportedInterfaces: [grpc, rpc] }, current, "/rpc SendMessage"],
  ] as const) {
    const outcome = await call(baton, { ...common, ...card }, (response, id) =>
      response.end(withUnknownFields({ jsonrpc: "2.0", id, result })),
    );
    expect(outcome).toEqual(["Open", called]);
  }
});

test("a stream is read a byte at a time, however its lines end", async ({ baton }) => {
  const chunk = (text: string): object => ({
    kind: "artifact-update",
    taskId: "t",
    append: true,
    artifact: { artifactId: "a", parts: [{ kind: "text", text }] },
  });
  const results = [
    { kind: "task", id: "t", status: { state: "working" } },
    chunk("Café "),
    chunk("ouvert"),
    { kind: "status-update", taskId: "t", final: true, status: { state: "completed" } },
  ];
  const card = { name: "Far away", url: "/", capabilities: { streaming: true } };

  for (const ending of ["\n", "\r\n", "\r"]) {
    // Each byte is a chunk of its own, and the pause keeps it from being read with the next.
    const trickle = async (response: ServerResponse, id: unknown): Promise<void> => {
      response.setHeader("content-type", "text/event-stream");
      const events = results.map((result) => withUnknownFields({ jsonrpc: "2.0", id, result }));
      const stream = events.map((it) => `: ping\ndata: ${it.replace(",", ",\ndata:")}\n\n`);
      for (const byte of Buffer.from(stream.join("").replaceAll("\n", ending))) {
        response.write(Buffer.of(byte));
        await setTimeout(1);
      }
      response.end();
    };
    expect(await call(baton, card, trickle, "--stream")).toEqual([
      "Café ouvert",
      "/ message/stream",
    ]);
  }
});
