import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Baton } from "./baton.ts";
import { GitHub } from "./github.ts";
import { ScriptedModel } from "./model.ts";

export { expect };

/** The browser itself logs these when the server is down or refuses a request. */
const NETWORK_NOISE = /^(WebSocket connection to|Failed to load resource)/;

async function watch(page: Page, link: string, use: (page: Page) => Promise<void>): Promise<void> {
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => {
    if (!NETWORK_NOISE.test(message.text())) problems.push(message.text());
  });
  await page.goto(link);
  await use(page);
  await page.close();
  expect(problems).toEqual([]);
}

export const test = base.extend<{
  model: ScriptedModel;
  baton: Baton;
  github: GitHub;
  otherPage: Page;
}>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  model: async ({}, use) => {
    const model = new ScriptedModel();
    await use(model);
    model.stop();
  },

  baton: async ({ model }, use) => {
    const baton = new Baton(await model.start());
    await baton.start();
    await use(baton);
    await baton.remove();
  },

  /** Not started until the test has made its repository. */
  github: async ({ baton }, use) => {
    const github = new GitHub(baton);
    await use(github);
    github.stop();
  },

  /** Signed in. A panic, hydration mismatch, policy violation or warning fails the test. */
  page: async ({ page, baton }, use) => {
    await watch(page, baton.link, use);
  },

  /** The same in another browser, which shares nothing with the first. */
  otherPage: async ({ browser, baton }, use) => {
    const context = await browser.newContext();
    await watch(await context.newPage(), await baton.cli("open", "--print"), use);
    await context.close();
  },
});

export function taskStatus(page: Page): Locator {
  return page.getByRole("status", { name: "Task status" });
}

/** Opens a page of the test's project, and waits until it follows the log. */
export async function visit(page: Page, baton: Baton, path: string): Promise<void> {
  await page.goto(`${baton.url}/p/shop/${path}`);
  await expect(page.locator(".connection")).toHaveText("Live");
}
