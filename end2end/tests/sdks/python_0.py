"""A caller and a painter on the official SDK for A2A 0.3: `call URL` or `serve PORT`."""

import asyncio
import json
import sys

import uvicorn
from a2a import types, utils
from a2a.client import ClientConfig, ClientFactory, create_text_message_object
from a2a.client.errors import A2AClientJSONRPCError
from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater


async def call(url):
    async def send(config, words, task=None):
        message = create_text_message_object(content=words)
        message.task_id = task
        client = await ClientFactory.connect(url, config)
        return [event async for event in client.send_message(message)][-1][0]

    client = await ClientFactory.connect(url)
    asked = await send(ClientConfig(), "Paint it")
    done = await send(ClientConfig(streaming=False), "Red", asked.id)
    other = await send(ClientConfig(streaming=False, polling=True), "Paint it again")
    canceled = await client.cancel_task(types.TaskIdParams(id=other.id))
    config = types.PushNotificationConfig(url="http://127.0.0.1:9/")
    await client.set_task_callback(
        types.TaskPushNotificationConfig(
            task_id=other.id, push_notification_config=config
        )
    )
    wanted = types.GetTaskPushNotificationConfigParams(id=other.id)
    try:
        await client.get_task(types.TaskQueryParams(id="99"))
    except A2AClientJSONRPCError as refusal:
        assert refusal.error.code == -32001
        return [
            asked.status.state,
            utils.get_message_text(asked.status.message),
            done.status.state,
            utils.get_artifact_text(done.artifacts[0]),
            canceled.status.state,
            (await client.get_task_callback(wanted)).push_notification_config.url,
        ]


class Painter(AgentExecutor):
    async def execute(self, context, event_queue):
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        if context.current_task is None:
            await event_queue.enqueue_event(utils.new_task(context.message))
            question = task.new_agent_message([types.TextPart(text="Which colour?")])
            return await task.requires_input(question, final=True)
        for at, words in enumerate(["Painted ", context.get_user_input()]):
            await task.add_artifact([types.TextPart(text=words)], "a", append=at > 0)
        await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def serve(port):
    card = types.AgentCard(
        name="Painter",
        description="It paints.",
        version="1",
        url=f"http://127.0.0.1:{port}/",
        capabilities=types.AgentCapabilities(streaming=True),
        default_input_modes=[],
        default_output_modes=[],
        skills=[],
    )
    handler = DefaultRequestHandler(Painter(), InMemoryTaskStore())
    application = A2AStarletteApplication(card, handler).build()
    uvicorn.run(application, port=int(port), log_level="error")


if sys.argv[1] == "call":
    print(json.dumps(asyncio.run(call(sys.argv[2]))))
else:
    serve(sys.argv[2])
