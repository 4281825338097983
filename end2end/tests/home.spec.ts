import { scripted } from "../support/baton.ts";
import { expect, test, visit } from "../support/fixtures.ts";

test.beforeEach(({ baton }) => baton.createRepository({ value: "1\n" }));

test("all that needs me is answered on one screen, the most urgent first", async ({
  page,
  baton,
  model,
}) => {
  model.script = ({ commandsRun }) =>
    commandsRun ? { say: "Done." } : { run: "touch allowed; baton done --summary Allowed" };
  const work = `case $brief in *"Try again"*) touch x ;; *Crash*) exit 1 ;; *) echo 2 >value ;; esac`;
  await baton.addTeam({
    name: "solo",
    members: [scripted("a", "engineer", work)],
    limits: { retries: 0 },
  });
  await baton.addTeam({ name: "careful", members: [{ id: "b", role: "engineer", asks: true }] });
  await baton.cli("run", "solo", "Raise the value", "--wait");
  await baton.cli("run", "solo", "Crash");
  await baton.cli("run", "careful", "Ask first");
  await baton.sh(
    "a2a --project notes register ada; a2a --project notes send owner 'Which font?' --from ada --deadline 600",
  );

  const needs = page.getByRole("region", { name: "Needs you" }).locator("details.need");
  await expect(needs.locator("summary .badge")).toHaveText([
    "Permission",
    "Question",
    "Stopped",
    "Review",
  ]);
  await expect(page).toHaveTitle("(4) Needs you · Baton");
  await baton.cli("task", "edit", "1", "--priority", "0");
  await expect(needs.first()).toContainText("Raise the value");

  const open = async (title) => {
    const need = needs.filter({ hasText: title });
    if ((await need.getAttribute("open")) === null) await need.locator("> summary").click();
    return need;
  };
  await (await open("Which font?")).getByLabel("Your answer").fill("Inter");
  await (await open("Ask first")).getByRole("button", { name: "Allow once" }).click();
  await (await open("Crash")).getByLabel("Guidance").fill("Try again");
  await page.getByRole("button", { name: "Resume the run" }).click();
  await page.getByRole("button", { name: "Answer" }).click();
  expect(await baton.sh("a2a --project notes recv --as ada --wait 30")).toContain("Inter");
  const review = await open("Raise the value");
  await expect(review.locator(".added")).toHaveText("2");
  await review.getByRole("button", { name: "Approve and merge" }).click();
  await expect(needs.locator("summary .badge")).toHaveText(["Review", "Review"]);
  await expect(page.getByRole("region", { name: "Since your last visit" })).toContainText(
    /1 done.*Raise the value/,
  );

  await expect.poll(() => page.evaluate(() => localStorage["last seen"])).toBeTruthy();
  await page.goto("about:blank");
  await baton.cli("task", "cancel", "2");
  await page.goto(baton.url);
  await expect(
    page.getByRole("region", { name: "Since your last visit" }).getByRole("link"),
  ).toHaveText([/Crash/]);
});

test("a tab in the background notifies me once of each new need", async ({ page, baton }) => {
  await baton.addTeam({
    name: "solo",
    members: [scripted("a", "engineer", "touch x; echo Added")],
  });
  await baton.cli("run", "solo", "Before", "--wait");
  await page.addInitScript(() => {
    document.hasFocus = () => false;
    const shown = [];
    Object.assign(window, {
      shown,
      Notification: class {
        static permission = "granted";
        constructor(title, { body }) {
          shown.push(`${title} | ${body}`);
        }
      },
    });
  });
  await visit(page, baton, "board");
  await expect(page).toHaveTitle("(1) Board · Baton");
  await baton.cli("run", "solo", "After", "--wait");
  await baton.cli("task", "edit", "2", "--priority", "1");
  await expect(page).toHaveTitle("(2) Board · Baton");
  expect(await page.evaluate("shown")).toEqual(["shop: After | a: Added"]);
});

test("the keyboard goes anywhere, and finds tasks, packets and messages", async ({
  page,
  baton,
}) => {
  await baton.cli(
    "task",
    "create",
    "Refund an order",
    "--description",
    "Use the ledger's `reverse`.",
  );
  await baton.cli("bus", "send", "all", "The ledger is frozen on Friday");
  await visit(page, baton, "teams");
  await page.keyboard.press("Control+k");
  await page.getByRole("combobox", { name: "Command or search" }).fill("ledger");
  await expect(page.getByRole("dialog").getByRole("option")).toHaveText([
    /packet.*Refund an order/,
    /message.*frozen on Friday/,
  ]);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("list", { name: "Feed" })).toContainText("frozen on Friday");

  await page.keyboard.type("gb");
  await expect(page.getByText("Refund an order")).toBeVisible();
  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/tasks\/1$/);
  await page.getByRole("textbox", { name: "Comment" }).pressSequentially("n?");
  await expect(page.getByRole("textbox", { name: "Comment" })).toHaveValue("n?");
  await page.getByRole("heading", { name: "Refund an order" }).click();
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Shortcuts" })).toContainText("New run");
  await page.keyboard.press("Escape");

  await page.getByRole("button", { name: "Search" }).click();
  await page.getByRole("combobox", { name: "Command or search" }).fill("dark");
  await page.keyboard.press("Enter");
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
});

test("tokens, outside members and the target are set in the browser", async ({ page, baton }) => {
  await baton.sh("git branch next");
  await baton.cli("project", "add");
  await visit(page, baton, "settings");
  await page.getByLabel("Branch").fill("next");
  await page.getByRole("button", { name: "Change" }).click();
  await page.getByLabel("New member").fill("ada");
  await page.getByRole("button", { name: "Register" }).click();
  await page.getByLabel("Token for").selectOption({ label: "The member ada" });
  await page.getByRole("button", { name: "Make a token" }).click();
  const headers = {
    Authorization: `Bearer ${await page.getByRole("group", { name: "The new token" }).textContent()}`,
  };
  const inbox = async () =>
    (await fetch(`${baton.url}/api/v1/projects/shop/inbox`, { headers })).status;
  expect(await inbox()).toBe(200);
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Remove ada" }).click();
  await expect.poll(inbox).toBe(401);
  expect(JSON.parse(await baton.cli("project", "show", "--json")).target).toBe("next");
});
