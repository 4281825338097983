// A caller and a painter on the official SDK for A2A 1.0.
import {
  AgentCard,
  Artifact,
  SendMessageRequest,
  Task,
  TaskStatus,
  taskStateToJSON,
} from "a2a-sdk-1";
import { ClientFactory } from "a2a-sdk-1/client";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "a2a-sdk-1/server";
import { agentCardHandler, jsonRpcHandler, UserBuilder } from "a2a-sdk-1/server/express";
import express from "express";
import { expect } from "../../support/fixtures.ts";

const word = (status) => taskStateToJSON(status.state).slice(11).toLowerCase().replace("_", "-");

export async function call(url) {
  const client = await new ClientFactory().createFromUrl(url);
  const request = (text, taskId, configuration) =>
    SendMessageRequest.fromJSON({
      message: { messageId: text, role: "ROLE_USER", taskId, parts: [{ text }] },
      configuration,
    });
  let asked = {};
  for await (const event of client.sendMessageStream(request("Paint it")))
    asked = event.payload.value;
  const done = await client.sendMessage(request("Red", asked.taskId));
  const { id } = await client.sendMessage(
    request("Paint it again", "", { returnImmediately: true }),
  );
  expect((await client.listTasks({ pageSize: 1 })).totalSize).toBe(2);
  const canceled = await client.cancelTask({ id });
  await client.createTaskPushNotificationConfig({ taskId: id, url: "http://127.0.0.1:9/" });
  await expect(client.getTask({ id: "99" })).rejects.toMatchObject({
    name: expect.stringContaining("TaskNotFound"),
  });
  return [
    word(asked.status),
    asked.status.message.parts[0].content.value,
    word(done.status),
    done.artifacts[0].parts[0].content.value,
    word(canceled.status),
    (await client.listTaskPushNotificationConfig({ taskId: id })).configs[0].url,
  ];
}

export function painter(url) {
  const contexts = new Map();
  const report = (bus, taskId, state, message) => {
    const status = TaskStatus.fromJSON({ state: `TASK_STATE_${state}`, message });
    bus.publish(AgentEvent.statusUpdate({ taskId, contextId: contexts.get(taskId), status }));
    bus.finished();
  };
  const executor = {
    async execute({ taskId, contextId, userMessage, task }, bus) {
      contexts.set(taskId, contextId);
      const status = { state: "TASK_STATE_WORKING" };
      bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status })));
      const question = { messageId: "q", role: "ROLE_AGENT", parts: [{ text: "Which colour?" }] };
      if (!task) return report(bus, taskId, "INPUT_REQUIRED", question);
      for (const [at, text] of ["Painted ", userMessage.parts[0].content.value].entries()) {
        const artifact = Artifact.fromJSON({ artifactId: "a", parts: [{ text }] });
        bus.publish(AgentEvent.artifactUpdate({ taskId, contextId, artifact, append: at > 0 }));
      }
      report(bus, taskId, "COMPLETED");
    },
    cancelTask: async (taskId, bus) => report(bus, taskId, "CANCELED"),
  };
  const card = AgentCard.fromJSON({
    name: "Painter",
    description: "It paints walls.",
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming: true },
    skills: [{ id: "paint", name: "Painting" }],
  });
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  return express()
    .use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }))
    .use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
}
