// Peers on the real Claude Code, OpenCode and pi CLIs, talking to a scripted model.

import { expect, test, visit } from "../support/fixtures.ts";
import { shoot } from "../support/looks.ts";

test.beforeEach(({ baton }) => baton.createRepository({ "kit.md": "You are the KIT peer.\n" }));

const steps = (commands, { commandsRun }) =>
  commands[commandsRun] ? { run: commands[commandsRun] } : { say: "Bye." };
const members = async (baton) => JSON.parse(await baton.sh("a2a list --json"));

for (const [cli, options] of [
  ["claude", ""],
  ["opencode", "--model scripted/m"],
  ["pi", "--provider scripted --model m"],
]) {
  test(`a2a-spawn starts ${cli} with its kit, as a member of its own`, async ({
    page,
    baton,
    model,
  }) => {
    const commands = [
      "a2a register ada --role planner",
      "a2a recv --as ada --wait 60",
      "a2a send bo 'I am bo' --from bo",
      "a2a clear --yes",
    ];
    model.script = (prompt) => {
      const { system, conversation } = prompt;
      if (!`${system}${conversation}`.includes("You are the KIT peer.")) return { refuse: 400 };
      const seen = ["Go ahead", "speaks only for 'ada'", "only a person can clear"];
      const report = `a2a send bo 'Saw ${seen.filter((it) => conversation.includes(it)).length}' --from ada`;
      return steps([...commands, report, "a2a status done --as ada"], prompt);
    };
    await baton.sh("a2a register bo; a2a register ada");
    await visit(page, baton, "feed");

    const pid = await baton.sh(
      `a2a-spawn --cli ${cli} --id ada --kit-file kit.md --log ../log ${options}`,
    );
    await baton.sh(`a2a register ada --pid ${pid} --upsert`);
    expect(await baton.sh(`cd /proc/${pid}/cwd; pwd -P`)).toBe(baton.repository);
    await expect(baton.sh("a2a send bo Hello --from ada")).rejects.toThrow("only it can speak");
    await baton.sh("a2a send ada 'Go ahead' --from bo");

    await expect(page.locator(".said .markdown")).toHaveText(["Go ahead", "Saw 3"]);
    await expect
      .poll(async () => (await members(baton))[1])
      .toMatchObject({ status: "done", origin: "joined", role: "planner", pid: Number(pid) });
    expect(await baton.sh("cat ../log; a2a peek")).toMatch(/Bye\.(?!.*EXITED)/s);
  });
}

test("a spawned peer gets Baton's brief, and no more permissions than were asked for", async ({
  baton,
  model,
}) => {
  model.script = (prompt) => {
    const isBriefed = ["Argue for tabs", "`bo`: critic", "3 receives in a row"].every((part) =>
      prompt.system.includes(part),
    );
    return isBriefed ? steps(["touch made", "a2a send bo Tried"], prompt) : { refuse: 400 };
  };
  await baton.sh("a2a register bo --role critic");
  for (const [option, files] of [
    ["", "kit.md"],
    ["--allow 'Bash(touch *)'", "kit.md\nmade"],
  ]) {
    await baton.sh(
      `a2a spawn ada --prompt 'Argue for tabs' --log ../log ${option}; a2a wait --as bo --count 2`,
    );
    expect(await baton.sh("a2a recv --as bo")).toMatch(/Tried.*ada EXITED/s);
    expect(await baton.sh("ls")).toBe(files);
  }
});

test("a peer is gone after a stop, its time limit or a crash, and its claims are free", async ({
  baton,
  model,
}) => {
  model.script = (prompt) =>
    steps(["a2a claim docs", "a2a recv --wait 100 --priority-min 1"], prompt);
  const crash = async () => {
    await baton.stop("SIGKILL");
    await baton.start();
  };
  for (const [option, end, how] of [
    ["", () => baton.sh("a2a stop"), "it was stopped"],
    ["--minutes 0.05", () => {}, "its limit of minutes"],
    ["", crash, "its process has gone"],
  ]) {
    const pid = await baton.sh(`a2a spawn ada --log ../log ${option}`);
    await expect.poll(() => baton.sh("a2a claims")).toContain("docs");
    await end();
    expect(await baton.sh("a2a recv --wait 60")).toContain(how);
    expect(await baton.sh("a2a claims --json")).toBe("[]");
    await expect.poll(() => baton.sh(`[ -e /proc/${pid} ] || echo gone`)).toBe("gone");
  }
});

test("a CLI that fails at once is a failed launch", async ({ baton }) => {
  const spawn = "env -u ANTHROPIC_API_KEY a2a spawn ada --log ../log";
  await expect(baton.sh(spawn)).rejects.toThrow(/claude failed to start.*Not logged in/s);
  expect(await members(baton)).toEqual([]);
});

test("a peer that ends during a pause is announced after it", async ({ baton, model }) => {
  model.script = () => ({ say: "Bye." });
  await baton.cli("project", "pause");
  const pid = await baton.sh("a2a spawn ada --log ../log");
  await expect.poll(() => baton.sh(`[ -e /proc/${pid} ] || echo gone`)).toBe("gone");
  expect(await baton.sh("a2a recv --wait 0.5")).toBe("");
  await baton.cli("project", "resume");
  expect(await baton.sh("a2a recv --wait 60")).toContain("ada EXITED");
});

test("I spawn a peer from the dashboard, hear from it and stop it", async ({
  page,
  baton,
  model,
}) => {
  model.script = (prompt) =>
    prompt.system.includes("Argue for tabs")
      ? steps(["touch made", "a2a send owner Tabs", "a2a recv --wait 100"], prompt)
      : { refuse: 400 };
  await baton.cli("project", "add");
  await visit(page, baton, "feed");
  await page.getByRole("link", { name: "Spawn or stop a peer" }).click();
  await expect(page.getByLabel("Folder")).toHaveValue(baton.repository);
  await page.getByLabel("Name").fill("ada");
  await page.getByLabel("Role").fill("critic");
  await page.getByLabel("Instructions").fill("Argue for tabs");
  await page.getByLabel("Log file").fill("../log");
  await page.getByLabel("Tools that").fill("Bash(touch *)");
  await page.getByLabel("Folder").fill("shop");
  const spawn = page.getByRole("button", { name: "Spawn", exact: true });
  await spawn.click();
  await expect(page.getByRole("alert")).toHaveText("'shop' is not the full path of a folder");
  await shoot(page, "failing-spawn");

  await page.getByLabel("Folder").fill(baton.repository);
  await spawn.click();
  await expect(page.getByLabel("Name")).toHaveValue("");
  const pid = (await members(baton))[0].pid;
  const running = page.getByRole("list", { name: "Running" });
  await expect(running).toContainText(`critic · claude · pid ${pid}`);
  expect(await baton.sh("a2a recv --wait 60")).toContain("Tabs");
  expect(await baton.sh("ls made ../log")).toBe("../log\nmade");
  await shoot(page, "busy-spawn");

  page.on("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Stop ada" }).click();
  await expect(running).toBeHidden();
  expect(await baton.sh(`[ -e /proc/${pid} ] || echo gone`)).toBe("gone");
});
