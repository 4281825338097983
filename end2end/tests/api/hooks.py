"""Points generated requests at things that exist, and at nothing outside the test's folder."""

import os
import random
from itertools import pairwise

import schemathesis

NOWHERE = os.environ["CHECK_API_URL"] + "/healthz"

# Whatever is generated for a field of these names, at any depth, this is sent.
PINNED = {
    "url": NOWHERE,
    "push_to": [],
    "pull_requests": False,
    "pid": None,
    "environment": {},
    "command": ["true"],
    "checks": ["true"],
    "merge_checks": ["true"],
    "set_up": "true",
    "mcp_servers": {},
    "confines": True,
    "readable": [],
    "writable": [],
    "stopped": False,
}
# These names mean a host path or a command only in these operations.
PINNED_AT = {
    "/import": {"path": None},
    "/settings": {"preview": "true"},
}
# What the script has made, by the word that comes before it in a path.
EXISTING = {
    "tasks": ["1", "2", "3", "4"],
    "messages": ["1", "2"],
    "reviews": ["1", "2"],
    "attempts": ["1", "2"],
    "schedules": ["nightly"],
    "teams": ["spare"],
    "roles": ["spare"],
    "remotes": ["spare"],
    "team-files": ["team"],
    "packet": ["contract", "plan", "work-log", "attachments/a.txt"],
    "revisions": ["1", "2"],
}
# The same for fields, by their names.
NAMED = {
    "to": ["team", "guest", "owner", "in_progress"],
    "name": ["spare", "guest"],
    "project": ["app"],
    "member": ["guest", "builder"],
    "cron": ["0 3 29 2 *"],
    "zone": ["Europe/Berlin"],
    "heartbeat": [None],
    "as": ["guest"],
    "from": ["guest"],
    "team": ["team"],
    "role": ["engineer"],
    "task": [1, 2, 3],
    "tasks": [[3], [3, 4]],
    "parent": [3],
    "reply_to": [1],
    "target": ["main"],
}
# Fields that the description calls optional, and without which these operations stop early.
NEEDED = {
    "/import": {"files": [{"name": "a.csv", "base64": "dGl0bGUKQQo="}]},
    "/edit": {"tasks": [3]},
    "/{part}": {"text": "x"},
    "/reply": {"text": "x"},
    "/schedules": {"cron": "0 3 29 2 *"},
    "/schedule-preview": {"cron": "0 3 29 2 *"},
    "/team-drafts": {"yaml": "{name: a, members: []}"},
    "/tokens": {"access": "viewer"},
}
# These would leave nothing for the other operations to find.
ENDS_A_PROJECT = ("/clear", "/archive", "/delete")
# What a database or a sum is likeliest to choke on, and is seldom generated.
AWKWARD = {
    str: ["a\0b", "%", "\\", "語" * 3000],
    int: [2**31, 2**32 - 1, 2**63 - 1],
    float: [1e308],
}

chance = random.Random(1)


def usually(existing, generated):
    return chance.choice(existing) if existing and chance.random() < 0.75 else generated


def rarely(awkward, generated):
    return chance.choice(awkward) if awkward and chance.random() < 0.2 else generated


def steer(value, pinned):
    if isinstance(value, list):
        return [steer(item, pinned) for item in value]
    if value == "":
        return usually(["x"], value)
    if not isinstance(value, dict):
        return rarely(AWKWARD.get(type(value)), value)
    return {
        key: steer_field(str(key).lower(), item, pinned) for key, item in value.items()
    }


def steer_field(name, value, pinned):
    if name in pinned:
        return pinned[name]
    if name == "wait":
        return False if isinstance(value, bool) else 0
    return usually(NAMED.get(name), steer(value, pinned))


@schemathesis.hook
def before_call(context, case, kwargs):
    words = case.path.split("/")
    for before, word in pairwise(words):
        if word == "{project}":
            is_last = case.method == "POST" and case.path.endswith(ENDS_A_PROJECT)
            case.path_parameters["project"] = "spare" if is_last else "app"
        elif word.startswith("{"):
            name = word.strip("{}")
            generated = rarely(["a%00b", 2**63 - 1], case.path_parameters.get(name))
            case.path_parameters[name] = usually(EXISTING.get(before), generated)
    pinned = PINNED | PINNED_AT.get("/" + words[-1], {})
    case.query = steer(case.query, pinned)
    if isinstance(case.body, dict):
        case.body = NEEDED.get("/" + words[-1], {}) | case.body
    case.body = steer(case.body, pinned)
