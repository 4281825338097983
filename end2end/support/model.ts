import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** What an agent CLI has sent the model. */
export interface Prompt {
  system: string;
  conversation: string;
  tools: string[];
  /** How many of the model's commands have run in this conversation. */
  commandsRun: number;
}

export type Reply = { run: string } | { say: string } | { refuse: number };
export type Script = (prompt: Prompt) => Reply;

interface Block {
  type: string;
  text?: string;
  content?: Content;
}
type Content = string | Block[];

interface MessagesRequest {
  model: string;
  system?: Content;
  tools?: { name: string }[];
  messages: { content: Content }[];
}

const USAGE = { input_tokens: 1000, output_tokens: 100 };
export const TOKENS_PER_REPLY = USAGE.input_tokens + USAGE.output_tokens;

/** Stands in for the Anthropic Messages API, on loopback. */
export class ScriptedModel {
  script: Script = () => ({ refuse: 400 });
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
    if (request.url?.split("?")[0] !== "/v1/messages") return refuse(response, 404);
    const body = (await json(request)) as MessagesRequest;
    const blocks = body.messages.flatMap(({ content }) => asBlocks(content));
    const reply = this.script({
      system: allText(body.system ?? ""),
      conversation: allText(blocks),
      tools: (body.tools ?? []).map((tool) => tool.name),
      commandsRun: blocks.filter((block) => block.type === "tool_result").length,
    });
    if ("refuse" in reply) return refuse(response, reply.refuse);

    const id = `scripted_${++this.replies}`;
    const shell = body.tools?.find((tool) => /^bash$/i.test(tool.name))?.name;
    const input = (command: string): object => ({ command, description: "A scripted step" });
    const [opening, delta, stop_reason] =
      "run" in reply
        ? [
            { type: "tool_use", id: `toolu_${id}`, name: shell, input: {} },
            { type: "input_json_delta", partial_json: JSON.stringify(input(reply.run)) },
            "tool_use",
          ]
        : [{ type: "text", text: "" }, { type: "text_delta", text: reply.say }, "end_turn"];
    const message = { id: `msg_${id}`, type: "message", role: "assistant", model: body.model };
    const events = {
      message_start: {
        message: { ...message, content: [], usage: { ...USAGE, output_tokens: 1 } },
      },
      content_block_start: { index: 0, content_block: opening },
      content_block_delta: { index: 0, delta },
      content_block_stop: { index: 0 },
      message_delta: { delta: { stop_reason }, usage: { output_tokens: USAGE.output_tokens } },
      message_stop: {},
    };
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const [type, fields] of Object.entries(events)) {
      response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
    }
    response.end();
  }
}

function refuse(response: ServerResponse, status: number): void {
  const type = status === 401 ? "authentication_error" : "invalid_request_error";
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify({ type: "error", error: { type, message: "Not in the script" } }));
}

function asBlocks(content: Content): Block[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

function allText(content: Content): string {
  return asBlocks(content)
    .map((block) => block.text ?? allText(block.content ?? []))
    .join("\n");
}
