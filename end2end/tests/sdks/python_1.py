"""A caller and a painter on the official SDK for A2A 1.0: `call URL` or `serve PORT`."""

import asyncio
import json
import sys

import uvicorn
from a2a import helpers, types
from a2a.client import ClientConfig, create_client
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette


def word(status):
    return types.TaskState.Name(status.state)[11:].lower().replace("_", "-")


async def call(url):
    async def send(config, words, task=None):
        message = helpers.new_text_message(
            words, role=types.Role.ROLE_USER, task_id=task
        )
        client = await create_client(url, config)
        request = types.SendMessageRequest(message=message)
        return [event async for event in client.send_message(request)]

    client = await create_client(url)
    asked = (await send(ClientConfig(), "Paint it"))[-1].status_update
    done = (await send(ClientConfig(streaming=False), "Red", asked.task_id))[-1].task
    polling = ClientConfig(streaming=False, polling=True)
    other = (await send(polling, "Paint it again"))[0].task.id
    listed = await client.list_tasks(types.ListTasksRequest(page_size=1))
    assert listed.total_size == 2 and listed.next_page_token
    canceled = await client.cancel_task(types.CancelTaskRequest(id=other))
    push = types.TaskPushNotificationConfig(task_id=other, url="http://127.0.0.1:9/")
    push = await client.create_task_push_notification_config(push)
    wanted = types.GetTaskPushNotificationConfigRequest(task_id=other, id=push.id)
    try:
        await client.get_task(types.GetTaskRequest(id="99"))
    except types.TaskNotFoundError:
        return [
            word(asked.status),
            helpers.get_message_text(asked.status.message),
            word(done.status),
            helpers.get_artifact_text(done.artifacts[0]),
            word(canceled.status),
            (await client.get_task_push_notification_config(wanted)).url,
        ]


class Painter(AgentExecutor):
    async def execute(self, context, event_queue):
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        if context.current_task is None:
            first = helpers.new_task_from_user_message(context.message)
            await event_queue.enqueue_event(first)
            question = task.new_agent_message([helpers.new_text_part("Which colour?")])
            return await task.requires_input(question)
        for at, words in enumerate(["Painted ", context.get_user_input()]):
            await task.add_artifact([helpers.new_text_part(words)], "a", append=at > 0)
        await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def serve(port):
    interface = types.AgentInterface(
        url=f"http://127.0.0.1:{port}/",
        protocol_binding="JSONRPC",
        protocol_version="1.0",
    )
    card = types.AgentCard(
        name="Painter",
        description="It paints.",
        version="1",
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[types.AgentSkill(id="a", name="a", description="a", tags=["a"])],
        supported_interfaces=[interface],
        capabilities=types.AgentCapabilities(streaming=True),
    )
    handler = DefaultRequestHandler(Painter(), InMemoryTaskStore(), agent_card=card)
    routes = create_agent_card_routes(card) + create_jsonrpc_routes(handler, "/")
    uvicorn.run(Starlette(routes=routes), port=int(port), log_level="error")


if sys.argv[1] == "call":
    print(json.dumps(asyncio.run(call(sys.argv[2]))))
else:
    serve(sys.argv[2])
