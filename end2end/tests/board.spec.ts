import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator, Page } from "@playwright/test";
import { type Baton, scripted } from "../support/baton.ts";
import { expect, taskStatus, test, visit } from "../support/fixtures.ts";

const BACKLOG = `id,title,priority,labels,depends on
1,Design the schema,high,db,
2,Write the API,normal,"api,db",1
3,Write the page,low,ui,2
4,Fix <b>the</b> footer,backlog,ui,
`;

test.beforeEach(async ({ baton }) => {
  await baton.createRepository({ "README.md": "Shop\n" });
  await baton.addTeam({
    name: "solo",
    members: [
      scripted("builder", "engineer", "echo x >$BATON_TASK; baton usage --tokens 9 --usd 0.25"),
    ],
    approval: "none",
  });
});

async function importTable(baton: Baton, table: string): Promise<void> {
  writeFileSync(join(baton.root, "backlog.csv"), table);
  await baton.cli("import", "../backlog.csv");
}

function column(page: Page, name: string): Locator {
  return page.getByRole("region", { name, exact: true });
}

function card(within: Page | Locator, title: string): Locator {
  return within.getByRole("link", { name: title });
}

test("a file is previewed, imported, and exported again", async ({ page, baton }) => {
  await visit(page, baton, "import");
  const choose = (text: string): Promise<void> =>
    page
      .getByLabel("Choose files")
      .setInputFiles({ name: "backlog.csv", mimeType: "text/csv", buffer: Buffer.from(text) });
  await choose(BACKLOG.replace("low", "soon"));
  await expect(page.getByRole("alert")).toContainText("backlog.csv:4: 'soon' is not a priority");
  await choose(BACKLOG);
  await expect(page.getByRole("status", { name: "Changes" })).toHaveText(
    "4 new tasks, 2 dependency links",
  );
  expect(await baton.cli("task", "list", "--json")).toBe("[]");

  await page.getByLabel("Give the open tasks to").selectOption("solo");
  await page.getByRole("button", { name: "Preview" }).click();
  await expect(page.getByRole("status", { name: "Changes" })).toContainText("4 tasks set to start");
  await page.getByRole("button", { name: "Import", exact: true }).click();
  await page.getByRole("link", { name: "See the board" }).click();
  await expect(column(page, "Done").getByRole("link")).toHaveCount(4);
  await expect(card(page, "Write the page")).toContainText("$0.25");

  await page.getByRole("link", { name: "Import" }).click();
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "issues.jsonl" }).click();
  expect(await baton.sh(`grep -c closed '${await (await download).path()}'`)).toBe("4");
  await page.getByLabel("Commit each run's packet").check();
  await expect
    .poll(() => baton.cli("project", "list", "--json"))
    .toContain('"commits_packets": true');
});

test("cards move by dragging and by keyboard, and a refused move says why", async ({
  page,
  baton,
}) => {
  await importTable(baton, BACKLOG);
  await visit(page, baton, "board");
  await expect(card(column(page, "Blocked"), "Write the API")).toContainText("Waits for #1.");
  await card(page, "Design the schema").dragTo(column(page, "Done"));
  await expect(card(column(page, "Open"), "Write the API")).toBeVisible();

  await card(page, "Write the page").dragTo(column(page, "In progress"));
  await expect(page.getByRole("alert")).toHaveText("task #3 is not ready. Waits for #2.");
  await expect(card(column(page, "Blocked"), "Write the page")).toBeVisible();

  await card(page, "Write the API").focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Shift+ArrowRight");
  await expect(card(column(page, "In progress"), "Fix <b>the</b> footer")).toBeFocused();
  await expect(card(page, "footer")).toContainText("You");
  await page.keyboard.press("Shift+ArrowLeft");
  await expect(card(column(page, "Open"), "footer")).toBeFocused();
});

test("filters are in the address, and the list changes many tasks at once", async ({
  page,
  baton,
}) => {
  await importTable(baton, BACKLOG);
  await visit(page, baton, "board");
  await page.getByRole("textbox", { name: "Search" }).pressSequentially("write the", { delay: 60 });
  await page.getByLabel("Label").fill("DB");
  await expect(page).toHaveURL(/q=write\+the&label=DB/);
  await page.reload();
  await expect(page.locator(".card")).toHaveText([/Write the API/]);

  await page.getByRole("link", { name: "List" }).click();
  await page.getByRole("link", { name: "Clear" }).click();
  await expect(page.getByRole("textbox", { name: "Search" })).toHaveValue("");
  for (const id of [1, 2]) await page.getByLabel(`Select task ${id}`).check();
  await page.getByLabel("Set priority").selectOption("0");
  await expect(page.getByTitle("Critical")).toHaveCount(2);
  await page.getByLabel("Label to add or remove").fill("sprint");
  await page.getByRole("button", { name: "Add label" }).click();
  await expect(page.getByText("sprint")).toHaveCount(2);
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByLabel("Give to").selectOption("solo");
  await expect(page.getByRole("row").filter({ hasText: "Done" })).toHaveCount(2);
});

test("the graph marks the critical path, and a task's page changes its links", async ({
  page,
  baton,
}) => {
  await importTable(baton, BACKLOG);
  await visit(page, baton, "board?view=graph");
  await expect(page.getByRole("link", { name: "On the critical path" })).toHaveCount(3);
  await card(page, "Design the schema").click();

  const prerequisite = page.getByLabel("Add a prerequisite");
  await prerequisite.fill("3");
  await prerequisite.press("Enter");
  await expect(page.getByRole("alert")).toContainText("#1 → #3 → #2 → #1");
  await prerequisite.fill("#4");
  await prerequisite.press("Enter");
  await expect(taskStatus(page)).toHaveText("Blocked");

  await page.getByLabel("Give it to").selectOption("solo");
  await page.getByRole("button", { name: "Start when ready" }).click();
  await page.getByRole("textbox", { name: "Comment" }).fill("No need to **wait**");
  await page.getByRole("button", { name: "Add the comment" }).click();
  await expect(page.getByRole("region", { name: "Comments" }).getByRole("listitem")).toContainText(
    "No need to wait",
  );
  await page.getByRole("button", { name: "Remove the link to task 4" }).click();
  await expect(taskStatus(page)).toHaveText("Done");

  await page.getByRole("button", { name: "Rename" }).click();
  await baton.cli("task", "edit", "1", "--title", "Theirs");
  await page.getByLabel("Title").fill("Mine");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("alert")).toContainText('changed to "Theirs" meanwhile');
  await expect(page.getByLabel("Title")).toHaveValue("Mine");
});

test("a schedule shows its next times before it is saved, and its firings after", async ({
  page,
  baton,
}) => {
  await visit(page, baton, "schedules");
  await page.getByLabel("Cron pattern").fill("0 25 * * *");
  await expect(page.getByRole("alert")).toContainText("not a cron pattern");
  await page.getByLabel("Cron pattern").fill("30 6 * * *");
  await page.getByLabel("Time zone").fill("Asia/Tokyo");
  await expect(page.getByRole("status", { name: "Next times" })).toContainText(
    "tomorrow at 06:30 JST",
  );

  await page.getByLabel("Name").fill("often");
  await page.getByRole("combobox", { name: "For" }).selectOption("solo");
  await page.getByLabel("Goal").fill("Tidy up");
  await page.getByLabel("Repeats").selectOption("heartbeat");
  await page.getByRole("textbox", { name: "Every" }).fill("2s");
  await page.getByRole("button", { name: "Save the schedule" }).click();
  const schedule = page.getByRole("region", { name: "often" });
  await expect(schedule.getByRole("link", { name: "made task #1" })).toBeVisible();
  await schedule.getByRole("button", { name: "Pause" }).click();
  await expect(schedule).toContainText("Paused");
  await schedule.getByRole("button", { name: "Edit" }).click();
  await expect(page.getByLabel("Goal")).toHaveValue("Tidy up");
  page.once("dialog", (dialog) => dialog.accept());
  await schedule.getByRole("button", { name: "Remove" }).click();
  await expect(schedule).toBeHidden();
});

/** The dashboard's own data is in WASM memory, so that is measured beside the JavaScript heap. */
async function sizes(tab: Page): Promise<Record<string, number>> {
  const session = await tab.context().newCDPSession(tab);
  await session.send("HeapProfiler.collectGarbage");
  const { usedSize, backingStorageSize } = await session.send("Runtime.getHeapUsage");
  const { nodes } = await session.send("Memory.getDOMCounters");
  await session.detach();
  const wasm = await tab.evaluate<number>("wasmMemory.buffer.byteLength");
  return { nodes, heap: usedSize + backingStorageSize, wasm };
}

test("five tabs on 5,000 tasks stay the same size, and ask for nothing while idle", async ({
  page,
  baton,
}) => {
  const rows = Array.from({ length: 5000 }, (_, at) => `Task ${at},${at % 50 ? "done" : "open"}`);
  await importTable(baton, `title,status\n${rows.join("\n")}`);
  await page.context().addInitScript(`{
    const instantiate = WebAssembly.instantiateStreaming;
    WebAssembly.instantiateStreaming = async (...given) => {
      const made = await instantiate(...given);
      window.wasmMemory ??= made.instance.exports.memory;
      return made;
    };
  }`);
  const tabs = [page];
  while (tabs.length < 5) tabs.push(await page.context().newPage());
  for (const tab of tabs) await visit(tab, baton, "board");

  const churn = async (round: number): Promise<Record<string, number>[]> => {
    await baton.sh(
      `for i in $(seq 30); do ${baton.program} task edit 1 --status done; ${baton.program} task edit 1 --status open --title "Round ${round} $i"; done`,
    );
    for (const tab of tabs) await expect(card(tab, `Round ${round} 30`)).toBeVisible();
    return Promise.all(tabs.map(sizes));
  };
  const [first, , third] = [await churn(1), await churn(2), await churn(3)];
  for (const [tab, before] of first.entries()) {
    for (const [kind, size] of Object.entries(before))
      expect(third[tab]?.[kind], `${kind} in tab ${tab}`).toBeLessThan(size * 1.1);
  }

  const requests: string[] = [];
  page.context().on("request", (request) => requests.push(request.url()));
  // The last change may still be on its way to a tab.
  await expect(async () => {
    requests.length = 0;
    await page.waitForTimeout(3000);
    expect(requests).toEqual([]);
  }).toPass({ timeout: 15_000 });
});
