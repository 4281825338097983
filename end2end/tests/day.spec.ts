// A manager's day, from an empty Baton to a replay, with a second browser looking on.

import { readFileSync } from "node:fs";
import { scripted, waitFor } from "../support/baton.ts";
import { CHECK, CONTRACT, FILES, GOAL, script } from "../support/discount.ts";
import { expect, taskStatus, test, visit } from "../support/fixtures.ts";

test.beforeEach(({ baton }) => baton.createRepository(FILES));

test("I go from the link to a working team in four steps", async ({ page, baton, model }) => {
  model.script = script;
  await baton.sh("rm ../tools/pi");
  await page.getByLabel("Repository folder").fill(`${baton.root}/`);
  await page.getByRole("group", { name: "Folders" }).getByRole("button", { name: "shop" }).click();
  await page.getByRole("button", { name: "Add project" }).click();

  await expect(page.getByRole("radio", { name: "pi Not installed" })).toBeDisabled();
  await expect(page.getByRole("radio", { name: "Claude Code Ready" })).toBeChecked();
  await page.getByRole("radio", { name: "code-and-review" }).check();
  await page.getByLabel("Goal").fill(`${GOAL}\n\n${CONTRACT}`);
  await page.getByLabel("Check").fill(CHECK);
  await page.getByRole("button", { name: "Start the run" }).click();

  await expect(page.getByRole("button", { name: "engineer Working" })).toBeVisible();
  await expect(page.getByRole("button", { name: "You Your turn" })).toBeVisible({
    timeout: 90_000,
  });
  const lanes = page.getByRole("list", { name: "Lanes" });
  await expect(lanes.getByRole("img")).toHaveCount(4);
  await expect(lanes.getByRole("img").first()).toHaveAccessibleName(
    "Attempt: 2. Tool call: 5. Handoff: 2",
  );
  await expect(lanes.getByRole("img").nth(2)).toHaveAccessibleName(
    "Checks or merge: 1. Failed: 1. Sent back: 1",
  );
});

test("I design a team, watch it, send a line back, approve the fix and replay it", async ({
  page,
  otherPage,
  baton,
}) => {
  const work = `brief=$(cat); case $brief in
    *"critical:price.mjs:2: Round down"*) sed -i 's|return \\(.*\\);|return Math.floor(\\1);|' price.mjs; echo 'Rounded down' ;;
    *"Say so in a comment"*) echo '// Whole cents' >>price.mjs; echo Commented ;;
    *) echo 'Reading the contract'; baton bus recv --wait 90 >notes.md; baton bus send reviewer 'Nearly there'
       sed -i 's|return .*|return cents - (cents * percent) / 100;|' price.mjs; baton done --summary 'First try' ;; esac
    baton usage --tokens 1200 --usd 0.25 >&2`;
  await baton.cli("project", "add");

  await test.step("design a team", async () => {
    await visit(page, baton, "teams/edit");
    await page.getByLabel("Team name").fill("pricing");
    for (const [member, command] of [
      [
        "engineer",
        work.replaceAll("\n", " ").replace("esac", "esac;").replace("there'", "there';"),
      ],
      ["reviewer", "echo Fine"],
    ]) {
      await page
        .getByRole("group", { name: "Canvas" })
        .getByRole("button", { name: new RegExp(`^${member}`) })
        .click();
      await page.getByLabel("Runtime").selectOption("Command");
      await page.getByRole("textbox", { name: "Command" }).fill(command);
    }
    await page.getByRole("button", { name: "Save team" }).click();
    await expect(page.getByRole("heading", { name: "New run" })).toBeVisible();
  });

  await test.step("edit a packet", async () => {
    await baton.cli("task", "create", GOAL);
    await visit(page, baton, "tasks/1/packet");
    await page
      .getByRole("textbox", { name: "Contract" })
      .fill("- [ ] It parses (run: `node --check price.mjs`)\n- [ ] It rounds down");
    await page.getByRole("button", { name: "Save" }).click();
    await expect.poll(() => baton.cli("task", "packet", "1", "contract")).toContain("rounds down");
    await page.getByRole("link", { name: "Overview" }).click();
    await page.getByLabel("Give it to").selectOption("pricing");
    await page.getByRole("button", { name: "Start", exact: true }).click();
  });

  await test.step("watch the run, and steer it", async () => {
    await expect(otherPage.getByRole("region", { name: "Running" })).toContainText(GOAL);
    await page.getByRole("link", { name: "Run", exact: true }).click();
    await page.getByRole("button", { name: "engineer Working" }).click();
    await expect(page.getByText("Reading the contract", { exact: true })).toBeVisible();
    await page.getByLabel("Steer it").fill("Keep it short");
    await page.getByRole("button", { name: "Send" }).click();
    await expect(page.getByRole("region", { name: "The run's feed" })).toContainText(
      "Nearly there",
    );
    await expect(page.getByRole("region", { name: "Spending" })).toContainText("$0.25 of $25.00");
    await expect(otherPage).toHaveTitle("(1) Needs you · Baton");
    await visit(otherPage, baton, "tasks/1");
  });

  const changes = page.getByRole("region", { name: "Changes" });
  await test.step("reject with a line comment", async () => {
    await page.getByRole("link", { name: "Overview" }).click();
    await expect(
      page.getByRole("region", { name: "Criteria and checks" }).getByRole("listitem"),
    ).toHaveText([/It parses.*Passed/, /It rounds down.*For you to judge/]);
    await expect(changes.getByRole("group", { name: "notes.md" })).toContainText("Keep it short");
    await changes.getByRole("group", { name: "notes.md" }).getByLabel("Viewed").check();
    const price = changes.getByRole("group", { name: "price.mjs" });
    await expect(price.locator(".added .keyword")).toHaveText("return");
    await price.getByRole("button", { name: "Comment on line 2" }).click();
    await page.keyboard.type("Round down");
    await page.getByLabel("Severity").selectOption("critical");
    await price.getByLabel("Viewed").check();
    await page.reload();
    await expect(page.getByRole("list", { name: "Your comments on lines" })).toHaveText(
      /critical\s*price.mjs:2\s*Round down/,
    );
    await expect(page.getByRole("button", { name: "Approve and merge" })).toBeDisabled();
    await page.getByRole("button", { name: "Send back" }).click();
  });

  await test.step("the other browser may not approve what it has not read", async () => {
    await expect(otherPage.getByRole("alert")).toContainText(
      "The work changed while this page was open",
    );
    await expect(otherPage.getByRole("button", { name: "Approve and merge" })).toBeDisabled();
    await otherPage.getByRole("button", { name: "Read the new version" }).click();
    await expect(otherPage.getByRole("button", { name: "Approve and merge" })).toBeEnabled();
  });

  await test.step("approve the fix", async () => {
    await expect(changes).toContainText(/2 files.*1 viewed/);
    await changes.getByRole("button", { name: "Since my last review" }).click();
    await expect(changes).toContainText("1 file+1−1");
    await changes.getByRole("button", { name: "Split" }).click();
    await expect(changes.locator(".pair:has(.added) > div")).toHaveText([
      /return cents -/,
      /return Math.floor/,
    ]);
    await page.getByRole("button", { name: "Approve and merge" }).click();
    await expect(taskStatus(otherPage)).toHaveText("Done");
    await baton.sh("node --test");
    const download = page.waitForEvent("download");
    await page.getByRole("link", { name: "Report" }).click();
    expect(readFileSync(await (await download).path(), "utf8")).toMatch(
      /### engineer handed off.*> First try.*\$ node --check.*> - critical:price.mjs:2.*### baton merged/s,
    );
  });

  await test.step("replay it", async () => {
    await page.getByRole("link", { name: "Run", exact: true }).click();
    const [board, feed] = ["board", "feed"].map((part) =>
      page.getByRole("region", { name: `The run's ${part}` }),
    );
    await expect(board.getByRole("group")).toHaveAccessibleName("Done");
    await page.getByRole("slider", { name: "Moment" }).press("Home");
    await expect(board.getByRole("group")).toHaveAccessibleName("Open");
    while (!(await board.getByRole("group", { name: "In review" }).isVisible()))
      await page.keyboard.press("ArrowRight");
    await expect(page).toHaveURL(/run\?at=\d+$/);
    await page.reload();
    await expect(page.getByRole("button", { name: "You Your turn" })).toBeVisible();
    await expect(page.getByRole("region", { name: "Spending" })).toContainText("$0.25");
    await expect(feed).toContainText("First try");
    await expect(feed).not.toContainText("Rounded down");
  });

  await test.step("try another contract from there, and compare", async () => {
    await page.getByRole("link", { name: "New run from here" }).click();
    await page.getByRole("textbox", { name: "Contract" }).fill("Say so in a comment");
    await page.getByRole("button", { name: "Start the new run" }).click();
    await expect(page.getByRole("row", { name: "Cost" }).getByRole("cell")).toHaveText([
      "$0.50",
      "$0.25",
    ]);
    await expect(changes).toContainText("// Whole cents");
  });

  await test.step("see what it cost", async () => {
    await page.getByRole("link", { name: "Insights" }).click();
    await page.getByRole("link", { name: "By role" }).click();
    await expect(page.getByRole("row", { name: "engineer" })).toContainText(
      /2 runs\$0.753,600.*0% of 1/,
    );
    const download = page.waitForEvent("download");
    await page.getByRole("link", { name: "Export CSV" }).click();
    expect(readFileSync(await (await download).path(), "utf8")).toMatch(
      /^role,runs,tokens,usd,.*\nengineer,2,3600,0.7500,false,[\d.]+,[\d.]+,1,0\nreviewer,2,0,,/,
    );
  });
});

test("I see who waits on whom, and pause, resume and stop one member", async ({ page, baton }) => {
  const members = [
    scripted("lead", "orchestrator", "true"),
    scripted(
      "api",
      "engineer",
      `${waitFor("ask")}; baton bus send lead 'Which port?' --type request; sleep 600`,
    ),
    scripted("ui", "engineer", "sleep 600"),
  ];
  await baton.addTeam({ name: "fan", pattern: "fan-out", members });
  await baton.cli("run", "fan", GOAL);
  await visit(page, baton, "tasks/1/run");
  const node = (name) => page.getByRole("group", { name: "Team" }).getByRole("button", { name });
  await expect(node("lead Waits for api, ui")).toBeVisible();
  await baton.sh("touch ~/ask");
  await expect(page.locator(".passing.message")).toHaveCount(1);
  await expect(node("api Waits for lead")).toBeVisible();
  await node("ui Working").click();
  await page.getByRole("button", { name: "Pause" }).click();
  await expect(node("ui Stopped")).toBeVisible();
  await page.getByRole("button", { name: "Resume" }).click();
  await expect(node("ui Working")).toBeVisible();
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Stop", exact: true }).click();
  await expect(node("lead Waits for api")).toHaveText(/api$/);
});
