// The real Claude Code CLI, talking to a scripted model.

import { waitFor } from "../support/baton.ts";
import { CHECK, CONTRACT, FILES, GOAL, script } from "../support/discount.ts";
import { expect, taskStatus, test, visit } from "../support/fixtures.ts";
import { TOKENS_PER_REPLY } from "../support/model.ts";

const engineer = { id: "engineer", role: "engineer", runtime: "claude" };
const reviewer = { id: "reviewer", role: "reviewer", runtime: "claude" };

test.beforeEach(({ baton }) => baton.createRepository(FILES));

async function approveAndFindTheMerge(page, baton) {
  await page.getByRole("button", { name: "Approve and merge into main" }).click();
  await expect(taskStatus(page)).toHaveText("Done");
  expect(await baton.sh("git show main:price.mjs")).toContain("Math.floor");
  expect(await baton.sh(CHECK)).toContain("pass 1");
  expect(await baton.sh("git log -1 --format=%B main")).toMatch(
    /Co-authored-by: engineer .*\nCo-authored-by: reviewer /,
  );
}

test("a team takes a goal to an approved, merged commit", async ({ page, baton, model }) => {
  model.script = script;
  await baton.sh("echo 'my notes' >notes.txt");

  await page.getByLabel("Repository folder").fill(baton.repository);
  await page.getByRole("button", { name: "Add project" }).click();
  await page.getByRole("link", { name: "Skip to the board" }).click();
  await page.getByRole("link", { name: "Start the first run" }).click();
  await page.getByRole("link", { name: "Make a team" }).click();
  await page.getByLabel("Check", { exact: true }).fill(CHECK);
  await page.getByRole("button", { name: "Save team" }).click();
  await page.getByLabel("Goal").fill(GOAL);
  await page.getByLabel("Contract").fill(CONTRACT);
  await page.getByRole("button", { name: "Start the run" }).click();

  await expect(taskStatus(page)).toHaveText("In review", { timeout: 90_000 });
  await expect(page.getByRole("list", { name: "Handoffs" }).locator("> li")).toContainText([
    /engineer handed off .*Apply the discount/,
    /checked \w+: 0 of 1 check passed, 1 failed.*849.15 !== 849/s,
    /sent it back to engineer/,
    /engineer handed off .*Round discounts down/,
    /checked \w+: 1 check passed/,
    /reviewer handed off .*Meets the contract/,
  ]);
  await expect(page.getByRole("region", { name: "Changes" })).toContainText("return Math.floor");
  const tokens = (model.replies * TOKENS_PER_REPLY).toLocaleString("en");
  await expect(page.getByRole("region", { name: "Run" })).toContainText(`Tokens${tokens}of`);
  await expect(page.getByRole("region", { name: "Run" })).toContainText(/Cost\$0\.\d\dof/);
  const attempts = page.getByRole("region", { name: "Attempts" });
  await attempts.getByText("reviewer", { exact: true }).click();
  await expect(attempts).toContainText("Bash: git diff origin/main");
  expect(await baton.sh("git rev-list --count main")).toBe("1");

  await approveAndFindTheMerge(page, baton);
  expect(await baton.sh("cat notes.txt; git status --short")).toBe("my notes\n?? notes.txt");
  await page.getByRole("link", { name: "Feed" }).click();
  await expect(page.getByRole("list", { name: "Feed" })).toContainText(
    /Mind the rounding.*Ready for you.*merged into main/s,
  );
});

test("a run finishes after its server is killed", async ({ page, baton, model }) => {
  // The engineer's second try hangs after its edit, and the next one does not edit again.
  model.script = (prompt) => {
    const reply = script(prompt);
    if (!("run" in reply) || !reply.run.includes("Math.floor")) return reply;
    if (prompt.conversation.includes("You have started on this before"))
      return { run: "git status" };
    return { run: `${reply.run}; echo $$ >~/hanging; sleep 100` };
  };
  await baton.addTeam({ name: "pair", members: [engineer, reviewer], checks: [CHECK] });
  await baton.cli("run", "pair", `${GOAL}\n\n${CONTRACT}`);
  await visit(page, baton, "tasks/1");
  const hanging = await baton.sh(`${waitFor("hanging")}; sleep 0.1; cat ~/hanging`);

  await baton.stop("SIGKILL");
  await expect(page.locator(".connection")).toHaveText("Reconnecting");
  await expect.poll(() => baton.sh(`[ -e /proc/${hanging} ] || echo gone`)).toBe("gone");
  await baton.start();

  await expect(taskStatus(page)).toHaveText("In review", { timeout: 90_000 });
  await expect(page.getByRole("region", { name: "Attempts" }).locator("summary")).toContainText([
    /engineer.*Finished/,
    /engineer.*Interrupted/,
    /engineer.*Finished/,
    /reviewer.*Finished/,
  ]);
  await approveAndFindTheMerge(page, baton);
});

test("a message reaches a member in mid-turn, once", async ({ page, baton, model }) => {
  model.script = ({ conversation, commandsRun }) => {
    if (commandsRun === 0) return { run: `touch ~/working; ${waitFor("sent")}` };
    if (commandsRun > 1) return { say: "Done." };
    const times = conversation.split("Use the blue one").length - 1;
    return {
      run: `baton done --summary "Heard it ${times} time; unread: $(baton bus recv --json)"`,
    };
  };
  await baton.addTeam({ name: "solo", members: [engineer] });
  await baton.cli("run", "solo", GOAL);
  await baton.sh(waitFor("working"));

  await visit(page, baton, "feed");
  await page.getByRole("textbox", { name: "Message" }).fill("@engineer Use the blue one");
  await page.getByRole("button", { name: "Send" }).click();
  await expect(page.locator(".receipt")).toHaveText("Delivered");
  await baton.sh("sleep 0.2; touch ~/sent");
  await expect(page.getByRole("list", { name: "Feed" })).toContainText(
    "Heard it 1 time; unread: []",
  );
});

test("a member has only its role's tools, and is reminded of its verdict", async ({
  baton,
  model,
}) => {
  // Claude Code adds a placeholder of its own, which does nothing.
  const offered = (tools) =>
    tools
      .filter((name) => name !== "DeferredToolPlaceholder" && !name.startsWith("mcp__baton__"))
      .sort()
      .join(" ");
  model.script = ({ conversation, tools, commandsRun }) =>
    conversation.includes("without a verdict") && commandsRun === 0
      ? { run: `baton done --summary '${offered(tools)}'` }
      : { say: "Looks fine." };
  await baton.addTeam({ name: "solo", members: [reviewer] });
  const task = JSON.parse(await baton.cli("run", "solo", GOAL, "--wait", "--json"));
  expect(task.run.handoff.summary).toBe("Bash Glob Grep Read Skill");
});

test("a model that never stops is stopped by the run's limits", async ({ baton, model }) => {
  model.script = () => ({ run: "true" });
  for (const [limits, reason] of [
    [{ tokens: 3000 }, /limit of 3000 tokens/],
    [{ usd: 0.01 }, /limit of \$0.01/],
  ]) {
    model.replies = 0;
    await baton.addTeam({ name: "solo", members: [engineer], limits });
    await expect(baton.cli("run", "solo", GOAL, "--wait")).rejects.toThrow(reason);
    expect(model.replies).toBeLessThan(10);
  }
});

test("a refused key stops the run with the remedy, and it can be resumed", async ({
  page,
  baton,
  model,
}) => {
  model.script = () => ({ refuse: 401 });
  await baton.addTeam({ name: "pair", members: [engineer, reviewer], checks: [CHECK] });
  await baton.cli("run", "pair", `${GOAL}\n\n${CONTRACT}`);
  await visit(page, baton, "reviews");
  await page.getByRole("link", { name: /Claude Code is not signed in/ }).click();

  model.script = script;
  await page.getByRole("button", { name: "Resume the run" }).click();
  await expect(taskStatus(page)).toHaveText("In review", { timeout: 90_000 });
});

test("an imported role with no shell can still give its verdict, in the foreground", async ({
  baton,
  model,
}) => {
  await baton.sh(`mkdir -p .claude/agents
    printf -- '---\\nname: auditor\\ntools: Read, Grep\\n---\\nYou audit prices.\\n' >.claude/agents/auditor.md`);
  await baton.cli("import", ".");
  const steps = [
    "touch forbidden",
    "baton context add findings Sound",
    "baton done --summary Audited",
  ];
  model.script = ({ system, commandsRun }) => {
    if (!system.includes("You audit prices.")) return { refuse: 400 };
    const run = steps[commandsRun];
    return run ? { run } : { say: "All in order." };
  };
  const output = await baton.sh("agent auditor 'Audit the prices' --wait 2>&1");
  expect(output).toMatch(
    /no acceptance criteria.*> Bash: baton done.*All in order.*waits for you/s,
  );
  expect(await baton.cli("context", "show", "--task", "1")).toContain("Sound");
  expect(JSON.parse(await baton.cli("review", "list", "--json"))[0].empty).toBe(true);
});

test("a turn that is cut short is paid for", async ({ baton, model }) => {
  model.script = ({ commandsRun }) => ({
    run: commandsRun < 2 ? "true" : "while :; do sleep 1; done",
  });
  await baton.addTeam({ name: "solo", members: [engineer] });
  await baton.cli("run", "solo", GOAL);
  await expect.poll(() => model.replies, { timeout: 60_000 }).toBe(3);
  const cost = async () => JSON.parse(await baton.cli("task", "show", "1", "--json")).cost;
  await expect.poll(async () => (await cost()).tokens).toBeGreaterThan(2 * TOKENS_PER_REPLY);
  await baton.cli("task", "pause", "1");
  await expect.poll(cost).toEqual({
    tokens: 3 * TOKENS_PER_REPLY,
    usd: expect.any(Number),
    unpriced: false,
  });
});
