// A caller and a painter on the official SDK for A2A 0.3. The painter cannot stream.
import { ClientFactory, TaskNotFoundError } from "a2a-sdk-0/client";
import { DefaultRequestHandler, InMemoryTaskStore } from "a2a-sdk-0/server";
import { agentCardHandler, jsonRpcHandler, UserBuilder } from "a2a-sdk-0/server/express";
import express from "express";
import { expect } from "../../support/fixtures.ts";

const said = (role, text, taskId) => ({
  kind: "message",
  messageId: text,
  role,
  taskId,
  parts: [{ kind: "text", text }],
});

export async function call(url) {
  const client = await new ClientFactory().createFromUrl(url);
  let asked = {};
  for await (const event of client.sendMessageStream({ message: said("user", "Paint it") }))
    asked = event;
  const done = await client.sendMessage({ message: said("user", "Red", asked.taskId) });
  const { id } = await client.sendMessage({
    message: said("user", "Paint it again"),
    configuration: { blocking: false },
  });
  const canceled = await client.cancelTask({ id });
  await client.setTaskPushNotificationConfig({
    taskId: id,
    pushNotificationConfig: { url: "http://127.0.0.1:9/" },
  });
  await expect(client.getTask({ id: "99" })).rejects.toBeInstanceOf(TaskNotFoundError);
  return [
    asked.status.state,
    asked.status.message.parts[0].text,
    done.status.state,
    done.artifacts[0].parts[0].text,
    canceled.status.state,
    (await client.listTaskPushNotificationConfig({ id }))[0].pushNotificationConfig.url,
  ];
}

export function painter(url) {
  const report = (bus, taskId, state, message) => {
    bus.publish({ kind: "status-update", taskId, status: { state, message }, final: true });
    bus.finished();
  };
  const executor = {
    async execute({ taskId, contextId, userMessage, task }, bus) {
      bus.publish({ kind: "task", id: taskId, contextId, status: { state: "working" } });
      if (!task) return report(bus, taskId, "input-required", said("agent", "Which colour?"));
      for (const [at, text] of ["Painted ", userMessage.parts[0].text].entries()) {
        const artifact = { artifactId: "a", parts: [{ kind: "text", text }] };
        bus.publish({ kind: "artifact-update", taskId, contextId, artifact, append: at > 0 });
      }
      report(bus, taskId, "completed");
    },
    cancelTask: async (taskId, bus) => report(bus, taskId, "canceled"),
  };
  const card = { name: "Painter", url, protocolVersion: "0.3.0", capabilities: {} };
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  return express()
    .use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }))
    .use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
}
