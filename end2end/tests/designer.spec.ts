import { readFileSync } from "node:fs";
import { scripted, waitFor } from "../support/baton.ts";
import { expect, taskStatus, visit } from "../support/fixtures.ts";
import { SDKS, test } from "./sdks/index.ts";

test.beforeEach(async ({ baton }) => {
  await baton.createRepository({ value: "1\n" });
  await baton.cli("project", "add");
});

const nodes = (page) => page.locator("[data-member] strong");
const node = (page, name) =>
  page.locator("[data-member]").filter({ has: page.getByText(name, { exact: true }) });
const button = (page, name) => page.getByRole("button", { name, exact: true });
const savedTeams = async (baton) => JSON.parse(await baton.cli("team", "list", "--json"));

test("roles are dragged in, connected and gated, with warnings on the way", async ({
  page,
  baton,
}) => {
  await baton.sh("rm ../tools/codex");
  await visit(page, baton, "teams/edit");
  const warnings = page.getByRole("list", { name: "Warnings" });
  await button(page, "Add architect").dragTo(node(page, "reviewer"));
  await expect(nodes(page)).toHaveText(["engineer", "reviewer", "architect"]);
  await node(page, "architect").locator("+ .port").dragTo(node(page, "engineer"));
  await expect(nodes(page)).toHaveText(["reviewer", "architect", "engineer"]);
  await expect(warnings).toContainText("No work reaches reviewer");
  await node(page, "reviewer").dragTo(node(page, "engineer"));
  await expect(warnings).toBeEmpty();
  await button(page, "You approve the handoff of architect").click();

  await node(page, "engineer").click();
  await page.getByLabel("Runtime").selectOption("Codex");
  await expect(warnings).toHaveText("engineer needs Codex, which is not installed.");
  await page.getByLabel("Model").fill("large");
  await page.getByLabel("WebFetch").check();
  await page.getByLabel("Dollars").fill("2.5");
  await page.getByLabel("Name").fill("architect");
  await expect(warnings).toContainText("two members are named 'architect'");
  await button(page, "Save team").click();
  await expect(page.getByRole("alert")).toHaveText("two members are named 'architect'");
  await button(page, "Undo").click();
  await button(page, "Save team").click();
  await expect(page.getByRole("heading", { name: "New run" })).toBeVisible();
  expect((await savedTeams(baton))[0].members).toMatchObject([
    { id: "architect", gated: true },
    {
      id: "engineer",
      runtime: "codex",
      model: "large",
      tools: expect.arrayContaining(["Edit", "WebFetch"]),
      limits: { usd: 2.5 },
    },
    { id: "reviewer" },
  ]);

  await page.getByRole("link", { name: "Teams" }).click();
  await page.getByRole("link", { name: "Duplicate" }).click();
  await button(page, "Save team").click();
  await page.getByRole("link", { name: "Teams" }).click();
  page.once("dialog", (dialog) => dialog.accept());
  await page
    .getByRole("region", { name: "build-and-review", exact: true })
    .getByRole("button", { name: "Remove" })
    .click();
  await expect.poll(() => savedTeams(baton)).toMatchObject([{ name: "build-and-review-copy" }]);
});

test("nothing typed is widened or lost, and no newer version is overwritten", async ({
  page,
  baton,
}) => {
  await visit(page, baton, "teams/edit");
  await node(page, "engineer").click();
  await page.getByLabel("Bash", { exact: true }).uncheck();
  await page.getByLabel("Other tools").pressSequentially("Bash(echo a,b), Read(docs)");
  await button(page, "Save team").click();
  await expect(page.getByRole("heading", { name: "New run" })).toBeVisible();
  const [team] = await savedTeams(baton);
  expect(team.members[0].tools.filter((it) => /Bash|Read/.test(it))).toEqual([
    "Read",
    "Bash(echo a,b)",
    "Read(docs)",
  ]);

  await visit(page, baton, `teams/edit?team=${team.name}`);
  await button(page, "YAML").click();
  await page.getByRole("textbox", { name: "YAML" }).fill("name: {half");
  await page.reload();
  await button(page, "YAML").click();
  await expect(page.getByRole("textbox", { name: "YAML" })).toHaveValue("name: {half");
  await page.getByRole("link", { name: "Cancel" }).click();

  await visit(page, baton, `teams/edit?team=${team.name}`);
  await baton.sh(`echo '${JSON.stringify({ ...team, checks: ["theirs"] })}' >../newer.yaml`);
  await baton.cli("team", "add", "../newer.yaml");
  await expect(page.getByText("This team was changed elsewhere")).toBeVisible();
  await button(page, "Save team").click();
  await expect(page.getByRole("alert")).toContainText("which version");
  await button(page, "Load that version").click();
  await button(page, "Save team").click();
  await expect(page.getByRole("heading", { name: "Teams", exact: true })).toBeVisible();
  expect((await savedTeams(baton))[0].checks).toEqual(["theirs"]);
});

test("all of it works by keyboard", async ({ page, baton }) => {
  await visit(page, baton, "teams/edit");
  const press = async (keys, expected) => {
    await page.keyboard.press(keys);
    await expect(nodes(page)).toHaveText(expected.split(" "));
    await expect(page.locator("[data-member]:focus")).toHaveAttribute("aria-pressed", "true");
  };
  await button(page, "Add architect").focus();
  await press("Enter", "engineer architect reviewer");
  await press("Alt+ArrowUp", "architect engineer reviewer");
  await press("Control+d", "architect architect-2 engineer reviewer");
  await expect(page.getByRole("list", { name: "Warnings" })).toContainText(
    "architect-2 and architect overlap",
  );
  await press("Delete", "architect engineer reviewer");
  await press("Control+z", "architect architect-2 engineer reviewer");
  await press("Control+Shift+z", "architect engineer reviewer");
  await page.getByLabel("Hand its work to").selectOption({ label: "architect" });
  await expect(nodes(page)).toHaveText(["engineer", "architect", "reviewer"]);
  await press("Delete", "engineer reviewer");
  await press("Delete", "engineer");
  await expect(page.getByRole("list", { name: "Warnings" })).toContainText(
    "Nobody reviews the work",
  );
  await page.keyboard.press("Delete");
  await expect(page.getByText("Nobody is in this team")).toBeVisible();
});

test("the YAML stays in step both ways, and is imported, exported and rehearsed", async ({
  page,
  baton,
}) => {
  await visit(page, baton, "teams/edit");
  await button(page, "YAML").click();
  const yaml = page.getByRole("textbox", { name: "YAML" });
  await button(page, "Add tester").click();
  await expect(yaml).toHaveValue(/id: tester/);
  await yaml.fill("name: x\nmembers:\n  - {id: a, role: engineer, runtime: robot}");
  await expect(page.getByRole("region", { name: "Inspector" })).toContainText("line 3");
  await button(page, "Save team").click();
  await expect(page.getByRole("alert")).toContainText("'robot' is not a known runtime");
  await yaml.fill(
    "name: x\npattern: conversation\nturns: 4000000000\nverdicts: [writer]\nmembers: [{id: a, role: writer}]",
  );
  await expect(nodes(page)).toHaveText(["a"]);

  const file =
    "\ufeffName: desk\r\npattern: Fan-Out\r\nmembers: [{id: chief, role: Editor}, {id: pen, role: writer}]\r\n";
  await page
    .getByLabel("Import")
    .setInputFiles({ name: "desk.yaml", mimeType: "text/plain", buffer: Buffer.from(file) });
  await expect(nodes(page)).toHaveText(["chief", "pen", "chief"]);
  await button(page, "Add analyst").click();
  await expect(yaml).toHaveValue(/analyst/);
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Export" }).click();
  expect(readFileSync(await (await download).path(), "utf8")).toBe(await yaml.inputValue());

  await button(page, "Rehearse").click();
  await expect(taskStatus(page)).toHaveText("In review");
  expect(await savedTeams(baton)).toEqual([]);
  await page.goBack();
  await expect(nodes(page)).toHaveCount(4);
});

test("a member gets the brief that was shown, and edits leave its run alone", async ({
  page,
  baton,
}) => {
  await visit(page, baton, "teams/roles?role=");
  await page.getByLabel("Name").fill("Scribe");
  await page.getByLabel("Instructions").fill("Write down everything.");
  await page.getByLabel("Capabilities").pressSequentially("notes, minutes");
  await button(page, "Save role").click();
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();

  const members = [
    scripted("pen", "scribe", `echo "$brief" >~/brief; ${waitFor("go")}; touch x`),
    scripted("eye", "reviewer", "echo Old"),
  ];
  await baton.addTeam({ name: "desk", members, checks: ["true"] });
  await visit(page, baton, "teams/edit?team=desk");
  await button(page, "Brief").click();
  const shown = await page.getByRole("region", { name: "Brief" }).textContent();
  expect(shown).toContain("pen (scribe: notes, minutes)");
  await baton.sh(
    `echo YOUR CONTRACT | ${baton.program} run desk 'YOUR GOAL' --contract -; ${waitFor("brief")}`,
  );

  await node(page, "eye").press("Delete");
  await button(page, "Save team").click();
  await expect(page.getByRole("heading", { name: "Teams", exact: true })).toBeVisible();
  await baton.sh("touch ~/go");
  expect(JSON.parse(await baton.cli("task", "wait", "1", "--json")).run.handoff.summary).toBe(
    "Old",
  );
  expect((await baton.sh("cat ~/brief")).replace(/tasks\/1-[\w-]+/, "tasks/TASK")).toBe(
    shown.trim(),
  );
});

test("a peer is added, tried, and dragged into a team that outsiders can call", async ({
  page,
  baton,
  cleanUp,
}) => {
  const url = await SDKS["JavaScript 1.0"].serve(cleanUp);
  await visit(page, baton, "peers");
  await page.getByLabel("URL").fill(url);
  await page.getByLabel("Name").fill("painter");
  await button(page, "Add peer").click();
  await expect(page.getByText(/Answers in \d+ ms/)).toBeVisible();
  await page.getByRole("textbox", { name: "Message" }).fill("Paint the door");
  await button(page, "Send").click();
  await expect(page.getByRole("region", { name: "Its answer" })).toContainText("input-required");
  await page.getByRole("link", { name: "Put it in a team" }).click();
  await button(page, "Add painter").dragTo(node(page, "reviewer"));
  await button(page, "Save team").click();
  await expect(page.getByRole("heading", { name: "New run" })).toBeVisible();
  expect((await savedTeams(baton))[0].members.map((it) => it.peer)).toEqual([
    "painter",
    undefined,
    "painter",
  ]);

  await visit(page, baton, "teams/edit?team=build-and-review");
  await button(page, "Make a secret link").click();
  const link = await page.getByRole("group", { name: "The new link" }).textContent();
  expect(await baton.cli("call", "--url", link, "--action", "get-card")).toContain(
    "build-and-review",
  );
  page.once("dialog", (dialog) => dialog.accept());
  await button(page, "Revoke").click();
  await expect.poll(async () => (await fetch(link, { method: "POST" })).ok).toBe(false);
});
