import { expect, test, visit } from "../support/fixtures.ts";

test.beforeEach(async ({ baton }) => {
  await baton.createRepository({ value: "1\n" });
  await baton.sh("a2a register ada --role planner; a2a register bo");
});

const bodies = (page) => page.locator(".said .markdown");

test("a person writes to one member, sees the receipts, and replies in a thread", async ({
  page,
  baton,
}) => {
  await visit(page, baton, "feed");
  await page.getByRole("textbox", { name: "Message" }).fill("@a");
  await page.keyboard.press("Enter");
  await page.keyboard.type("How is it **going**?");
  await expect(page.getByText("To ada", { exact: true })).toBeVisible();
  await page.keyboard.press("Control+Enter");
  await expect(bodies(page).locator("strong")).toHaveText("going");
  await expect(page.locator(".receipt")).toHaveText("Stored");
  expect(await baton.sh("a2a recv --as bo")).toBe("");
  await baton.sh("a2a recv --as ada");
  await expect(page.locator(".receipt")).toHaveText("Acknowledged");

  await baton.sh(
    "a2a send all Unrelated --from bo; a2a send owner 'Which colour?' --from ada --reply-to 1 --deadline 600",
  );
  await expect(page.getByRole("region", { name: "Waiting" })).toContainText("ada waits on You");
  await page.getByRole("button", { name: "Reply" }).last().click();
  await page.keyboard.type("Blue");
  await page.getByRole("button", { name: "Send" }).click();
  await expect(page.getByRole("region", { name: "Waiting" })).toBeHidden();
  await page.getByRole("link", { name: "reply to message 3" }).click();
  await expect(bodies(page)).toHaveText(["How is it going?", "Which colour?", "Blue"]);

  await page.getByRole("textbox", { name: "Message" }).fill("@adda private");
  await page.getByRole("button", { name: "Send" }).click();
  await expect(page.getByRole("alert")).toContainText("choose from: owner, ada, bo");
  await expect(page.getByRole("textbox", { name: "Message" })).toHaveValue("@adda private");
});

test("filters and search narrow the feed, live, and stay in the address", async ({
  page,
  baton,
}) => {
  await baton.sh(`a2a task-create Work; a2a send ada 'red fox' --task 1
    a2a send bo 'red hen' --type error; a2a send bo 'brown hen'`);
  await visit(page, baton, "feed");
  await page.getByRole("textbox", { name: "Search" }).fill("RED");
  await page.keyboard.press("Enter");
  await expect(bodies(page)).toHaveText(["red fox", "red hen"]);
  await page.getByRole("combobox", { name: "Member" }).selectOption("bo");
  await baton.sh("a2a send ada 'red owl'; a2a send bo 'grey owl'; a2a send bo 'red kite'");
  await expect(bodies(page)).toHaveText(["red hen", "red kite"]);
  await page.reload();
  await page.getByRole("combobox", { name: "Type" }).selectOption("error");
  await expect(bodies(page)).toHaveText(["red hen"]);

  await page.getByRole("link", { name: "Show everything" }).click();
  await page.getByRole("textbox", { name: "Task" }).fill("#1");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("list", { name: "Feed" }).locator("> li")).toContainText([
    "Work",
    "red fox",
  ]);
  await expect(bodies(page)).toHaveCount(1);
});

test("the feed holds its place under a flood, and stays small", async ({
  page,
  baton,
  request,
}) => {
  const headers = {
    authorization: `Bearer ${await baton.cli("token", "create", "--member", "ada")}`,
  };
  let sent = 0;
  const flood = async (count) => {
    const send = () =>
      request.post(`${baton.url}/api/v1/projects/shop/messages`, {
        headers,
        data: { to: "bo", body: `n${++sent}` },
      });
    for (let i = 0; i < count; i += 20) await Promise.all(Array.from({ length: 20 }, send));
  };
  await flood(60);
  await visit(page, baton, "feed");
  const reading = bodies(page).nth(10);
  await reading.scrollIntoViewIfNeeded();
  const [text, place] = [await reading.textContent(), await reading.boundingBox()];

  await flood(600);
  await expect(page.getByRole("button", { name: "600 new items" })).toBeVisible();
  expect([await reading.textContent(), await reading.boundingBox()]).toEqual([text, place]);
  await page.getByRole("button", { name: "600 new items" }).click();
  await expect(page.getByText("Message 660")).toBeInViewport();

  await flood(600);
  await expect(page.getByText("Message 1260")).toBeInViewport();
  const shown = await bodies(page).count();
  expect(shown).toBeLessThanOrEqual(200);
  await page.getByRole("button", { name: "Show earlier" }).click();
  const ids = Array.from({ length: shown + 100 }, (_, i) => `Message ${1161 - shown + i}`);
  await expect(page.locator(".footnote > span:first-child")).toHaveText(ids);
});

test("peers, claims and their tasks show up live, and the watchdog can be paused", async ({
  page,
  baton,
}) => {
  await visit(page, baton, "feed");
  await baton.sh(
    "a2a register cy; a2a task-create Research; a2a send all 'CLAIM: #1 — cy' --from cy",
  );
  await expect(page.getByRole("region", { name: "Roster" })).toContainText("cy");
  await expect(page.getByRole("region", { name: "Claims" })).toContainText("cy holds task 1");
  await page.getByRole("button", { name: "Pause" }).click();
  await expect(page.getByRole("button", { name: "Resume" })).toBeVisible();
  expect(await baton.sh("a2a-watchdog")).toBe("paused");

  await baton.sh("a2a task-status 1 review_pending --as cy");
  await page.getByRole("link", { name: "Reviews 1" }).click();
  await page.getByRole("link", { name: /Research/ }).click();
  await page.getByRole("button", { name: "Mark as done" }).click();
  await expect.poll(() => baton.sh("a2a task-list")).toContain("done");
  await page.getByRole("link", { name: "Board" }).click();
  await baton.sh("a2a clear --yes");
  await expect(page.getByText("No tasks yet")).toBeVisible();
});

test("a person takes a task back from a member, and it waits for another", async ({
  page,
  baton,
}) => {
  await baton.sh("a2a register cy; a2a register di; a2a task-create Research");
  await visit(page, baton, "tasks/1");
  await expect(page.getByText("baton task claim 1 --as NAME")).toBeVisible();
  await baton.sh("a2a task-claim 1 --as cy");
  await page.getByRole("button", { name: "Open it to anyone" }).click();
  await expect(page.getByText("Ready to start")).toBeVisible();
  await baton.sh("a2a task-claim 1 --as di");
  await expect(page.getByRole("heading", { name: "Under way" })).toBeVisible();
});

test("the API's page lists each route with its fields", async ({ page }) => {
  await page.getByRole("link", { name: "API", exact: true }).click();
  await page.getByText("POST …/messages").click();
  await expect(page.getByRole("row", { name: /^to \(required\) string A member/ })).toBeVisible();
});
