// The three model APIs that the agent CLIs speak: Anthropic's, OpenAI's Responses, and Gemini's.

export interface Tool {
  name: string;
  namespace?: string;
}

/** Text that was said, or a tool's result. */
export interface Turn {
  text: string;
  isResult: boolean;
}

export interface Asked {
  system: string;
  turns: Turn[];
  tools: Tool[];
}

export type Answer = { say: string } | { tool: Tool; input: object };

export interface Dialect {
  path: RegExp;
  read(body: Node): Asked;
  write(answer: Answer, id: string, body: Node): object[];
  refusal(status: number, seconds?: number): object;
}

/** The fields of all three that are read, at any depth. */
export interface Node {
  type?: string;
  name?: string;
  model?: string;
  text?: string;
  instructions?: string;
  system?: Content;
  content?: Content;
  output?: Content;
  systemInstruction?: Node;
  functionResponse?: object;
  messages?: Node[];
  input?: Node[];
  contents?: Node[];
  parts?: Node[];
  tools?: Node[];
  functionDeclarations?: Node[];
}
type Content = string | Node[];

export const TOKENS = { input: 1000, output: 100 };

function blocks(content: Content = []): Node[] {
  return typeof content === "string" ? [{ text: content }] : content;
}

function allText(content: Content = []): string {
  return blocks(content)
    .map((it) => it.text ?? allText(it.content ?? it.output ?? it.parts))
    .join("\n");
}

function named(tools: Node[] = [], namespace?: string): Tool[] {
  return tools.flatMap((it) =>
    it.tools ? named(it.tools, it.name) : [{ name: it.name ?? it.type ?? "", namespace }],
  );
}

const WORDS: Record<number, string> = { 401: "Invalid API key", 429: "Rate limit reached" };
const words = (status: number): string => WORDS[status] ?? "Not in the script";

const anthropic: Dialect = {
  path: /\/v1\/messages$/,
  read: ({ system, messages = [], tools }) => ({
    system: allText(system),
    turns: messages
      .flatMap((it) => blocks(it.content))
      .map((it) => ({ text: allText([it]), isResult: it.type === "tool_result" })),
    tools: named(tools),
  }),
  write(answer, id, { model }) {
    const [content_block, delta, stop_reason] =
      "say" in answer
        ? [{ type: "text", text: "" }, { type: "text_delta", text: answer.say }, "end_turn"]
        : [
            { type: "tool_use", id: `toolu_${id}`, name: answer.tool.name, input: {} },
            { type: "input_json_delta", partial_json: JSON.stringify(answer.input) },
            "tool_use",
          ];
    const usage = { input_tokens: TOKENS.input, output_tokens: 1 };
    return [
      {
        type: "message_start",
        message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
      },
      { type: "content_block_start", index: 0, content_block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: TOKENS.output } },
      { type: "message_stop" },
    ];
  },
  refusal(status) {
    const type =
      { 401: "authentication_error", 429: "rate_limit_error" }[status] ?? "invalid_request_error";
    return { type: "error", error: { type, message: words(status) } };
  },
};

const responses: Dialect = {
  path: /\/responses$/,
  read: ({ instructions = "", input = [], tools = [] }) => ({
    system: instructions,
    turns: input.map((it) => ({
      text: allText([it]),
      isResult: it.type?.endsWith("_call_output") ?? false,
    })),
    tools: named([...tools, ...input.flatMap((it) => it.tools ?? [])]),
  }),
  write(answer, id) {
    const item =
      "say" in answer
        ? {
            type: "message",
            id: `msg_${id}`,
            role: "assistant",
            content: [{ type: "output_text", text: answer.say }],
          }
        : {
            type: "function_call",
            id: `fc_${id}`,
            call_id: `call_${id}`,
            ...answer.tool,
            arguments: JSON.stringify(answer.input),
          };
    const usage = {
      input_tokens: TOKENS.input,
      output_tokens: TOKENS.output,
      total_tokens: TOKENS.input + TOKENS.output,
    };
    return [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response: { id, usage } },
    ];
  },
  refusal: (status, seconds) => ({
    error: seconds
      ? {
          type: "usage_limit_reached",
          message: words(status),
          resets_at: Math.round(Date.now() / 1000) + seconds,
        }
      : { type: "invalid_request_error", message: words(status) },
  }),
};

const gemini: Dialect = {
  path: /:streamGenerateContent$/,
  read: ({ systemInstruction, contents = [], tools = [] }) => ({
    system: allText(systemInstruction?.parts),
    turns: contents
      .flatMap((it) => it.parts ?? [])
      .map((it) => ({
        text: it.text ?? JSON.stringify(it.functionResponse ?? ""),
        isResult: "functionResponse" in it,
      })),
    tools: named(tools.flatMap((it) => it.functionDeclarations ?? [])),
  }),
  write(answer) {
    const part =
      "say" in answer
        ? { text: answer.say }
        : { functionCall: { name: answer.tool.name, args: answer.input } };
    const usageMetadata = {
      promptTokenCount: TOKENS.input,
      candidatesTokenCount: TOKENS.output - 1,
      thoughtsTokenCount: 1,
      totalTokenCount: TOKENS.input + TOKENS.output,
    };
    return [
      {
        candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
        usageMetadata,
      },
    ];
  },
  refusal: (code, seconds) => ({
    error: { code, message: `${words(code)}${seconds ? `. Please retry in ${seconds}s.` : ""}` },
  }),
};

export const DIALECTS = [anthropic, responses, gemini];
