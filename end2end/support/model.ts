import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type Answer, DIALECTS, type Node, TOKENS, type Tool } from "./dialects.ts";

/** What an agent CLI has sent the model. */
export interface Prompt {
  system: string;
  conversation: string;
  tools: string[];
  /** How many of the model's calls have run since its last brief. */
  commandsRun: number;
  authorization: string;
}

export type Reply =
  | { run: string }
  | { write: string; text: string }
  | { call: string; input: object }
  | { say: string }
  /** With the seconds until its quota is back. */
  | { refuse: number; seconds?: number };
export type Script = (prompt: Prompt) => Reply;

export const TOKENS_PER_REPLY = TOKENS.input + TOKENS.output;

/** Stands in for a model's API, on loopback. */
export class ScriptedModel {
  script: Script = () => ({ refuse: 400 });
  /** Answers any other request, such as one to refresh a token. */
  other: (path: string, body: unknown) => object | undefined = () => undefined;
  replies = 0;
  private readonly server = createServer((request, response) => {
    this.answer(request, response).catch(() => response.destroy());
  });

  async start(): Promise<string> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = request.url?.split("?")[0] ?? "";
    const dialect = DIALECTS.find((it) => it.path.test(path));
    const body = (await json(request).catch(() => ({}))) as Node;
    if (!dialect) {
      const other = this.other(path, body);
      return send(response, other ? 200 : 404, other ?? {});
    }
    const { system, turns, tools } = dialect.read(body);
    const brief = turns.findLastIndex((it) => !it.isResult && it.text.includes("## Your part"));
    const prompt = {
      system,
      conversation: turns.map((it) => it.text).join("\n"),
      tools: tools.map((it) => it.name),
      commandsRun: turns.slice(brief + 1).filter((it) => it.isResult).length,
      authorization: request.headers.authorization ?? "",
    };
    // A request with no tools is for a title.
    const reply = tools.length > 0 ? this.script(prompt) : { say: "A title" };
    if ("refuse" in reply) {
      if (reply.seconds) limit(response, reply.seconds);
      return send(response, reply.refuse, dialect.refusal(reply.refuse, reply.seconds));
    }
    this.replies += tools.length > 0 ? 1 : 0;
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of dialect.write(asAnswer(reply, tools), crypto.randomUUID(), body)) {
      response.write(
        `${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`,
      );
    }
    response.end();
  }
}

function asAnswer(reply: Exclude<Reply, { refuse: number }>, tools: Tool[]): Answer {
  const find = (pattern: RegExp): Tool | undefined => tools.find((it) => pattern.test(it.name));
  const use = (tool: Tool | undefined, input: object): Answer =>
    tool ? { tool, input } : { say: "I have no such tool." };
  if ("say" in reply) return reply;
  if ("call" in reply) return use(find(new RegExp(`${reply.call}$`)), reply.input);
  if ("run" in reply) {
    const tool = find(/^(bash|exec_command|run_shell_command)$/i);
    const forCodex = { cmd: reply.run, yield_time_ms: 30_000, login: false };
    return use(
      tool,
      tool?.name === "exec_command"
        ? forCodex
        : { command: reply.run, description: "A scripted step" },
    );
  }
  const tool = find(/^write(_file)?$/i);
  if (!tool) {
    return asAnswer(
      {
        run: `apply_patch <<'END'\n*** Begin Patch\n*** Add File: ${reply.write}\n+${reply.text}\n*** End Patch\nEND`,
      },
      tools,
    );
  }
  const key = tool.name !== "write" ? "file_path" : find(/^glob$/) ? "filePath" : "path";
  return use(tool, { [key]: reply.write, content: `${reply.text}\n` });
}

function limit(response: ServerResponse, seconds: number): void {
  const time = Math.round(Date.now() / 1000) + seconds;
  response.setHeader("retry-after", seconds);
  response.setHeader("anthropic-ratelimit-unified-status", "rejected");
  response.setHeader("anthropic-ratelimit-unified-representative-claim", "five_hour");
  response.setHeader("anthropic-ratelimit-unified-reset", time);
  response.setHeader("x-codex-primary-used-percent", 100);
  response.setHeader("x-codex-primary-reset-at", time);
}

function send(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
