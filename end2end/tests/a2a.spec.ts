import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { scripted, writeFiles } from "../support/baton.ts";
import { expect } from "../support/fixtures.ts";
import { listen, SDKS, test } from "./sdks/index.ts";
import { painter } from "./sdks/javascript_1.ts";

const PAINT = `baton bus send caller 'Which colour?' --type request >&2
  baton bus recv --wait 60 | grep -o Red >wall; echo Painted $(cat wall)`;

test.beforeEach(({ baton }) => baton.createRepository({ wall: "White\n" }));

/** The id of a new task, which waits for its colour. */
async function begin(baton, ...address) {
  const asked = await baton.cli("call", ...address, "--query", "Paint it").catch((it) => it);
  expect([asked.code, asked.stdout]).toEqual([1, "Which colour?\n"]);
  return asked.stderr.match(/--task (\S+)/)[1];
}

for (const [name, sdk] of Object.entries(SDKS)) {
  test(`the ${name} SDK calls a team`, async ({ baton }) => {
    await baton.addTeam({
      name: "painters",
      approval: "none",
      members: [scripted("engineer", "engineer", PAINT)],
    });
    await baton.cli("project", "set", "--allow-push", "127.0.0.1");
    expect(await sdk.call(await baton.cli("share", "painters"))).toEqual([
      "input-required",
      "Which colour?",
      "completed",
      "Painted Red",
      "canceled",
      "http://127.0.0.1:9/",
    ]);
    expect(await baton.sh("cat wall")).toBe("Red");
  });

  test(`an agent on the ${name} SDK is called, and joins a team`, async ({ baton, cleanUp }) => {
    const url = await sdk.serve(cleanUp);
    const call = (...words) => baton.cli("call", "--url", url, ...words);
    for (const manner of [[], ["--stream"]]) {
      const task = await begin(baton, "--url", url);
      expect(await call("--task", task, "--query", "Red", ...manner)).toBe("Painted Red");
      expect(await call("--action", "get", "--task", task)).toBe("completed\nPainted Red");
    }
    expect(await call("--action", "cancel", "--task", await begin(baton, "--url", url))).toBe(
      "canceled",
    );

    const members = [
      { id: "painter", role: "writer", url },
      scripted("engineer", "engineer", `echo "$brief" | grep -o 'Painted Blue' >wall`),
    ];
    await baton.addTeam({ name: "painters", approval: "none", members });
    await baton.cli("run", "painters", "Paint it");
    await expect.poll(() => baton.cli("status")).toContain("Which colour?");
    await baton.cli("bus", "send", "painter", "Blue", "--type", "response");
    await expect.poll(() => baton.sh("cat wall")).toBe("Painted Blue");
  });
}

test("a peer is reached with its own CA and token, and not without them", async ({
  baton,
  cleanUp,
}) => {
  const openssl = (words) =>
    execFileSync("openssl", `req -x509 -newkey rsa:2048 -nodes ${words}`.split(" "), {
      cwd: baton.repository,
      stdio: "pipe",
    });
  openssl("-subj /CN=ca -keyout ca.key -out ca.pem");
  openssl(
    "-subj /CN=peer -CA ca.pem -CAkey ca.key -keyout key -out cert -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
  );
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(baton.repository, name)));
  const server = createServer({ key, cert });
  const url = await listen(server, "https");
  const application = painter(url);
  server.on("request", (request, response) =>
    request.headers.authorization === "Bearer open"
      ? application(request, response)
      : response.writeHead(401).end(),
  );
  cleanUp(() => server.close().closeAllConnections());

  const card = ["call", "--url", url, "--action", "get-card"];
  await expect(baton.cli(...card, "--token", "open")).rejects.toThrow("certificate");
  await expect(baton.cli(...card, "--ca", "ca.pem")).rejects.toThrow("401");
  writeFiles(baton.repository, {
    "AGENTS.md": `| Name | URL | CA |\n|-|-|-|\n| Painter | ${url} | ca.pem |\n`,
    token: "open\r\n",
  });
  await begin(baton, "--agent-name", "painter", "--token", "open");
  await baton.cli("peer", "add", "painter", url, "--ca", "ca.pem", "--token-file", "token");
  expect(await baton.cli("peer", "check", "painter")).toContain("A2A 1.0");
});
