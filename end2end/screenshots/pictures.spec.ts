// Takes the pictures in the README and the docs. The members are Claude Code, on a scripted model.

import type { Page } from "@playwright/test";
import { scripted } from "../support/baton.ts";
import { CHECK, CONTRACT, FILES, GOAL, script } from "../support/discount.ts";
import { expect, test, visit } from "../support/fixtures.ts";

async function take(page: Page, name: string, height: number): Promise<void> {
  await page.setViewportSize({ width: 1360, height });
  await page.mouse.move(0, 0);
  await page.screenshot({ path: `../docs/images/${name}.png` });
}

test("the pictures", async ({ page, baton, model }) => {
  model.script = script;
  await baton.createRepository(FILES);
  const members = ["engineer", "reviewer"].map((role) => ({ id: role, role }));
  await baton.addTeam({ name: "pair", members, checks: [CHECK] });
  const criteria = `- [ ] ${CONTRACT}\n- [ ] The tests pass. (run: \`${CHECK}\`)`;
  await baton.cli("run", "pair", `${GOAL}\n\n${criteria}`, "--wait");

  await visit(page, baton, "tasks/1/run");
  await page.getByRole("slider").press("End");
  for (let step = 0; step < 6; step++) await page.keyboard.press("ArrowLeft");
  await take(page, "run", 900);

  await visit(page, baton, "tasks/1");
  await page.locator("summary", { hasText: "Failed in" }).click();
  await page.getByRole("button", { name: "Comment on line 2" }).click();
  await page.keyboard.type("Refuse a percentage above 100.");
  await expect(page.locator(".keyword").first()).toBeVisible();
  await page.evaluate(() => scrollTo(0, 0));
  await take(page, "review", 1380);

  await visit(page, baton, "teams/edit?team=parallel-audit");
  await page.locator("[data-member='1']").click();
  await take(page, "designer", 780);

  const work = `case $brief in
    *Export*) baton bus send owner 'Should the export include refunds?' --type request; baton bus recv --wait 600 ;;
    *Migrate*) echo 'cannot connect to the staging database' >&2; exit 2 ;;
    *) baton usage --tokens 48211 --usd 0.62; sleep 600 ;; esac`;
  await baton.addTeam({
    name: "solo",
    members: [scripted("builder", "engineer", work)],
    limits: { retries: 0 },
  });
  for (const goal of [
    "Export orders as CSV",
    "Migrate orders to 64-bit ids",
    "Send receipts by email",
  ])
    await baton.cli("run", "solo", goal);
  await baton.cli("demo");
  await expect(page).toHaveTitle(/^\(4\)/);
  await visit(page, baton, "../..");
  await take(page, "home", 830);
});
