import { scripted, waitFor } from "../support/baton.ts";
import { expect, taskStatus, test, visit } from "../support/fixtures.ts";
import type { Script } from "../support/model.ts";

test.beforeEach(async ({ baton }) => {
  await baton.createRepository({ "README.md": "A shop.\n" });
  await baton.cli("project", "add");
});

/** Each member does what its brief says: it writes if its role may, and a lead delegates once. */
const obliging: Script = ({ system, conversation, tools, commandsRun }) => {
  if (commandsRun > 0) return { say: "Finished." };
  const name = /You are `([\w-]+)`/.exec(system)?.[1];
  const delegates =
    conversation.includes("You lead,") && !conversation.includes("Report from engineer");
  const work = delegates
    ? "baton delegate design Plan --wait; baton delegate engineer Build"
    : tools.includes("Write")
      ? `echo ${name} >${name}.md`
      : "ls";
  return { run: `${work}; baton done --summary "${name} is through"` };
};

const BUILT_IN = {
  "code-and-review": "engineer.md",
  "research-and-write": "researcher.md writer.md",
  "sales-and-technical": "sales.md",
  "feature-squad": "engineer.md orchestrator.md",
  "parallel-audit": "analyst.md orchestrator.md",
  "red-vs-blue": "blue.md referee.md",
};

for (const [team, files] of Object.entries(BUILT_IN)) {
  test(`${team} runs to a merge on Claude Code`, async ({ baton, model }) => {
    model.script = obliging;
    const task = JSON.parse(await baton.cli("run", team, "Do it", "--wait", "--json"));
    expect(task.cost.usd).toBeGreaterThan(0);
    await baton.cli("review", "approve", String(task.run.handoff.id), "--wait");
    expect(await baton.sh("echo $(ls | grep -v README)")).toBe(files);
  });
}

test("a built-in team is adapted, and rehearsed with a rejection", async ({ page, baton }) => {
  await visit(page, baton, "teams");
  await page.getByRole("region", { name: "parallel-audit" }).getByText("Adapt").click();
  await page.getByLabel("Go on when").selectOption({ label: "One has finished" });
  await page
    .getByRole("region", { name: "Verdicts" })
    .getByLabel("reviewer", { exact: true })
    .check();
  await page.getByRole("button", { name: "Save team" }).click();
  await page.getByLabel("What goes wrong").selectOption({ label: "reviewer rejects the work" });
  await page.getByRole("button", { name: "Rehearse" }).click();
  await expect(taskStatus(page)).toHaveText("In review");
  await expect(page.getByText("The result is partial")).toBeVisible();
  await expect(page.getByRole("list", { name: "Handoffs" })).toContainText(
    "reviewer sent it back to orchestrator",
  );
  await page.getByRole("button", { name: "Approve" }).click();
  await expect(page.getByText("Nothing was merged or spent")).toBeVisible();
  expect(await baton.cli("team", "export", "parallel-audit")).toMatch(
    /join: any\nverdicts:\n *- reviewer/,
  );
});

test("an escalation offers a new limit, another member and the work as it is", async ({
  page,
  baton,
}) => {
  const members = [
    scripted("a", "engineer", "baton usage --tokens 1 --usd 2; sleep 600"),
    scripted("b", "engineer", "touch work"),
  ];
  await baton.addTeam({
    name: "pair",
    members,
    checks: ["! ls work"],
    limits: { usd: 1, rounds: 0 },
  });
  await baton.cli("run", "pair", "Goal");
  await visit(page, baton, "tasks/1");
  await expect(page.getByLabel("Dollar limit")).toHaveValue("3");
  await page.getByLabel("Dollar limit").fill("9");
  await page.getByLabel("Go on with").selectOption("b");
  await page.getByRole("button", { name: "Resume the run" }).click();
  await expect(page.getByRole("region", { name: "Run" })).toContainText("$2.00of $9.00");
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Accept as it is" }).click();
  await expect(taskStatus(page)).toHaveText("Done");
  await expect(page.getByRole("list", { name: "Handoffs" })).toContainText(
    /overrode the gates.*Without the check ! ls work/s,
  );
});

test("a run is paused, everything is stopped, and a daily cap is raised", async ({
  page,
  baton,
}) => {
  const work = `${waitFor("go")}; touch $BATON_MEMBER; [ -e ~/spent ] || { touch ~/spent; baton usage --tokens 1 --usd 4; }`;
  await baton.addTeam({
    name: "peers",
    pattern: "peer",
    members: [scripted("a", "engineer", work)],
  });
  await baton.cli("project", "set", "--daily-usd", "3");
  await baton.cli("run", "peers", "Goal");
  await visit(page, baton, "tasks/1");
  await page.getByRole("button", { name: "Pause" }).click();
  await page.getByRole("button", { name: "Resume the run" }).click();
  await expect(page.getByRole("link", { name: "a Working" })).toBeVisible();
  await page.getByRole("button", { name: "Stop everything" }).click();
  await expect(taskStatus(page)).toHaveText("Blocked");
  await baton.sh("touch ~/go");
  await page.getByRole("button", { name: "Go on" }).click();
  await page.getByRole("link", { name: "The daily cap is reached" }).click();
  await page.getByLabel("Dollars a day").fill("10");
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await expect(page.getByRole("link", { name: "Today: $4.00 of $10" })).toBeVisible();
  await page.goBack();
  await expect(taskStatus(page)).toHaveText("In review");
});

test("in a plain folder a person takes a turn, then reads and downloads the result", async ({
  page,
  baton,
}) => {
  await baton.sh("mkdir ../notes");
  await baton.cli("project", "add", "../notes");
  const writer = scripted(
    "writer",
    "writer",
    `case $brief in *"Add a title"*) echo '# Findings' ;; esac >report.md; echo Hi >>report.md`,
  );
  const team = {
    name: "desk",
    members: [writer, { id: "chief", role: "editor", runtime: "human" }],
  };
  await baton.addTeam(team, "notes");
  await baton.cli("--project", "notes", "run", "desk", "Write it up");
  await page.goto(`${baton.url}/p/notes/tasks/1`);
  await page.getByLabel("Your answer").fill("Add a title");
  await page.getByRole("button", { name: "Send back" }).click();
  await expect(
    page.getByRole("region", { name: "Result" }).getByRole("heading", { name: "Findings" }),
  ).toBeVisible();
  await page.getByLabel("Your answer").fill("Reads well");
  await page.getByRole("button", { name: "Hand it on" }).click();
  await page.getByRole("button", { name: "Approve" }).click();
  await expect(taskStatus(page)).toHaveText("Done");
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Download" }).click();
  expect((await download).suggestedFilename()).toBe("report.md");
});
