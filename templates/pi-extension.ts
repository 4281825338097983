// pi has no MCP client and asks for no permissions. This extension gives it both, for Baton.

interface Content {
  type: "text";
  text: string;
}

interface Tool {
  name: string;
  description: string;
  inputSchema: object;
}

interface Pi {
  registerTool(tool: object): void;
  on(
    event: "tool_call",
    handler: (call: ToolCall, context: Context) => Promise<object | undefined>,
  ): void;
}

interface ToolCall {
  toolName: string;
  input: object;
}

interface Context {
  ui: { confirm(title: string, message: string): Promise<boolean> };
}

async function call<Result>(method: string, params: object, signal?: AbortSignal): Promise<Result> {
  const response = await fetch(`${process.env.BATON_URL}/mcp`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${process.env.BATON_TOKEN}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    signal,
  });
  const reply = (await response.json()) as { result?: Result };
  if (!reply.result) throw new Error(JSON.stringify(reply));
  return reply.result;
}

export default async function (pi: Pi): Promise<void> {
  const { tools } = await call<{ tools: Tool[] }>("tools/list", {});
  for (const { name, description, inputSchema } of tools) {
    const execute = async (_id: string, input: object, signal: AbortSignal): Promise<object> => {
      const params = { name, arguments: input };
      const { content, isError } = await call<{ content: Content[]; isError?: boolean }>(
        "tools/call",
        params,
        signal,
      );
      if (isError) throw new Error(content[0]?.text);
      return { content, details: {} };
    };
    pi.registerTool({ name, label: name, description, parameters: inputSchema, execute });
  }
  pi.on("tool_call", async ({ toolName, input }, context) => {
    const isAllowed =
      tools.some((tool) => tool.name === toolName) ||
      (await context.ui.confirm(toolName, JSON.stringify(input)));
    return isAllowed ? undefined : { block: true, reason: "Permission was denied." };
  });
}
