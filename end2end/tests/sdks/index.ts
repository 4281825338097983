// Each official A2A SDK as a caller, and as a server that asks which colour and then paints.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { TARGET } from "../../support/baton.ts";
import { test as base, expect } from "../../support/fixtures.ts";
import * as javascript0 from "./javascript_0.ts";
import * as javascript1 from "./javascript_1.ts";

export async function listen(server, scheme = "http") {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `${scheme}://127.0.0.1:${server.address().port}/`;
}

function javascript({ call, painter }) {
  const serve = async (cleanUp) => {
    const server = createServer();
    const url = await listen(server.unref());
    server.on("request", painter(url));
    cleanUp(() => server.close().closeAllConnections());
    return url;
  };
  return { call, serve };
}

function python(version) {
  const program = join(TARGET, `python/${version}/bin/python`);
  const script = join(import.meta.dirname, `python_${version}.py`);
  const call = async (url) =>
    JSON.parse((await promisify(execFile)(program, [script, "call", url], { env: {} })).stdout);
  const serve = async (cleanUp) => {
    const finder = createServer();
    const url = await listen(finder);
    await once(finder.close(), "close");
    const server = spawn(program, [script, "serve", new URL(url).port], {
      env: {},
      stdio: "inherit",
    });
    cleanUp(() => server.kill("SIGKILL"));
    await expect(() => fetch(url)).toPass();
    return url;
  };
  return { call, serve };
}

export const SDKS = {
  "JavaScript 0.3": javascript(javascript0),
  "JavaScript 1.0": javascript(javascript1),
  "Python 0.3": python(0),
  "Python 1.0": python(1),
};

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  cleanUp: async ({}, use) => {
    const steps = [];
    await use((step) => steps.push(step));
    for (const step of steps) step();
  },
});
