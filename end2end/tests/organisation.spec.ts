// Accounts, single sign-on, webhooks and runners, as people meet them.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";
import { Webhook } from "standardwebhooks";
import { scripted, waitFor } from "../support/baton.ts";
import { CHECK, CONTRACT, FILES, GOAL, script } from "../support/discount.ts";
import { expect, taskStatus, test, visit } from "../support/fixtures.ts";
import { shoot } from "../support/looks.ts";

const PASSWORD = "a long enough password";
const button = (page, name) => page.getByRole("button", { name, exact: true });

test.describe.configure({ timeout: 300_000 });
test.beforeEach(async ({ baton }) => {
  await baton.createRepository(FILES);
  await baton.cli("project", "add");
});

async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

async function signOut(page) {
  await button(page, "Sign out").click();
  await expect(page.getByRole("heading", { name: "Sign in to Baton" })).toBeVisible();
}

test("an invited approver follows a webhook's link, signs in and approves", async ({
  page,
  otherPage,
  baton,
}) => {
  page.on("dialog", (dialog) => dialog.accept());
  const notices = [];
  const receiver = await listen(async (request, response) => {
    notices.push([await text(request), request.headers]);
    response.end();
  });
  await visit(page, baton, "settings");
  await page.getByLabel("They may also go to").fill("127.0.0.1");
  await button(page, "Save").click();
  await expect(page.getByText("Saved")).toBeVisible();
  await page.getByLabel("Webhook", { exact: true }).fill("pager");
  await page.getByLabel("Address", { exact: true }).fill(receiver);
  await page.getByLabel("Format").selectOption("json");
  await button(page, "Add webhook").click();
  const key = await page.getByRole("group", { name: "The key that signs" }).innerText();
  await shoot(page, "org-settings");

  await page.goto(`${baton.url}/people`);
  await shoot(page, "org-people-empty");
  await page.getByLabel("Name or email address").fill("Dev@example.com");
  await page.getByRole("combobox", { name: "In", exact: true }).selectOption("shop");
  await button(page, "Set access").click();
  const invitation = await page.getByRole("group", { name: "The invitation" }).innerText();
  await expect(page.getByRole("listitem")).toContainText("operator of shop · has not signed in");
  await shoot(page, "org-people");
  await otherPage.goto(invitation.trim());
  await shoot(otherPage, "org-invitation");
  await otherPage.getByLabel("Password").fill(PASSWORD);
  await button(otherPage, "Sign in").click();
  await expect(otherPage.getByRole("link", { name: /^shop/ })).toBeVisible();
  await expect(button(otherPage, "Add project")).toBeHidden();
  await signOut(otherPage);

  await visit(page, baton, "settings");
  await page.getByLabel("Approvers").fill("owner, dev@example.com");
  await page.getByLabel("How many").fill("2");
  await button(page, "Save").click();
  await expect(page.getByText("Saved")).toBeVisible();
  await baton.addTeam({ name: "team", members: [scripted("engineer", "engineer", "echo x >new")] });
  await baton.cli("run", "team", "Add a file");
  await expect.poll(() => notices.length).toBe(2);
  const notice = new Webhook(key.trim()).verify(...notices[1]);
  await otherPage.goto(notice.url);
  await otherPage.getByLabel("Name").fill("dev@example.com");
  await otherPage.getByLabel("Password").fill("not the password");
  await button(otherPage, "Sign in").click();
  await expect(otherPage.getByRole("alert")).toContainText("do not match");
  await shoot(otherPage, "org-sign-in");
  await otherPage.getByLabel("Password").fill(PASSWORD);
  await button(otherPage, "Sign in").click();
  await otherPage.getByRole("button", { name: "Approve" }).click();
  await expect(
    otherPage.getByText("Approved by dev@example.com. It still needs the approval of owner."),
  ).toBeVisible();
  await shoot(otherPage, "org-quorum");
  await visit(page, baton, "tasks/1");
  await page.getByRole("button", { name: "Approve" }).click();
  await expect(taskStatus(otherPage)).toHaveText("Done");
  const chain = (of) => of.getByRole("list", { name: "Handoffs" });
  await expect(chain(otherPage)).toContainText(/You approved.*Owner approved/s);
  await expect(chain(page)).toContainText(/dev@example.com approved.*You approved/s);

  await page.goto(`${baton.url}/audit`);
  await shoot(page, "org-audit");
  await page.getByLabel("By").fill("dev@example.com");
  await button(page, "Show").click();
  await expect(page.getByRole("listitem")).toContainText([
    /approved \w+, on task 1/,
    /signed in with a password/,
    /signed out/,
    /by invitation/,
  ]);

  await otherPage.goto(`${baton.url}/account`);
  await otherPage.getByLabel("What it is for").fill("Script");
  await button(otherPage, "Make a token").click();
  await expect(otherPage.getByRole("listitem").first()).toContainText(
    "viewer of shop)Made just now · never used · ends in 90 days",
  );
  await otherPage.getByLabel("Old password").fill(PASSWORD);
  await otherPage.getByLabel("New password").fill(`${PASSWORD}!`);
  await button(otherPage, "Change password").click();
  await expect(otherPage.getByText("Changed")).toBeVisible();
  await shoot(otherPage, "org-account");
  await page.goto(`${baton.url}/account`);
  await button(page, "Revoke dev@example.com, in a browser").click();
  await expect(otherPage.getByRole("heading", { name: "Sign in to Baton" })).toBeVisible();
});

test("a provider signs in only those who have an account, by a verified address", async ({
  context,
  baton,
}) => {
  // Chromium has remarks on the provider's own pages, so this one is not watched.
  const page = await context.newPage();
  const issuer = await listen((request, response) => provider.callback()(request, response));
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: "baton",
        client_secret: "dummy",
        redirect_uris: [`${baton.url}/sign-in/return`],
      },
    ],
    claims: { email: ["email", "email_verified"] },
    findAccount: (_, id) => ({
      accountId: id,
      claims: () => ({ sub: id, email: `${id}@example.com`, email_verified: id !== "unproven" }),
    }),
  });
  // Its pages would load a font from elsewhere.
  await page.route(/^https:/, (route) => route.fulfill({ contentType: "text/css", body: "" }));
  await baton.stop();
  Object.assign(baton.env, {
    BATON_OIDC_ISSUER: issuer,
    BATON_OIDC_CLIENT_ID: "baton",
    BATON_OIDC_CLIENT_SECRET: "dummy",
  });
  await baton.start();
  for (const name of ["dev", "unproven"])
    await baton.cli("user", "add", `${name}@example.com`, "--access", "viewer");

  const signIn = async (login) => {
    await page.goto("about:blank");
    await page.context().clearCookies();
    await page.goto(`${baton.url}/p/shop/board`);
    await page.getByRole("link", { name: "Use single sign-on" }).click();
    await page.locator("[name=login]").fill(login);
    await page.locator("[name=password]").fill("any");
    await button(page, "Sign-in").click();
    await button(page, "Continue").click();
  };
  await signIn("stranger");
  await expect(page.getByRole("alert")).toContainText("no account for stranger@example.com");
  await shoot(page, "org-provider");
  await page.reload();
  await expect(page.getByRole("alert")).toContainText("was not begun here");
  await signIn("unproven");
  await expect(page.getByRole("alert")).toContainText("no email address that it has verified");
  await signIn("dev");
  await expect(page.getByRole("heading", { name: "Board" })).toBeVisible();
  expect(await baton.cli("user", "list")).toMatch(/dev@example.com +single sign-on/);
});

test("a runner is added, runs Claude Code, and is drained and removed", async ({
  page,
  baton,
  model,
}) => {
  page.on("dialog", (dialog) => dialog.accept());
  await page.goto(`${baton.url}/machines`);
  await shoot(page, "org-machines-empty");
  await page.getByLabel("New runner").fill("build-1");
  await button(page, "Add runner").click();
  const command = await page.getByRole("group", { name: "The runner's command" }).innerText();
  const runner = baton.startRunner(
    "build-1",
    command.match(/BATON_TOKEN=(\w+)/)[1],
    "--label",
    "gpu",
  );
  const row = page.getByRole("list", { name: "Runners" });
  await expect(row).toContainText(/0 of 4 · Claude Code.*gpu.*Idle/);

  model.script = script;
  const members = ["engineer", "reviewer"].map((role) => ({ id: role, role, runtime: "claude" }));
  await baton.addConfinedTeam({ name: "pair", members, checks: [CHECK] });
  await baton.sh(`cat >../contract.md <<'END'\n${CONTRACT}\nEND`);
  await baton.cli("run", "pair", GOAL, "--contract", "../contract.md", "--wait");
  const task = JSON.parse(await baton.cli("task", "show", "1", "--json"));
  expect(task.attempts.map((it) => [it.runner, it.protection.confined])).toEqual(
    Array(3).fill(["build-1", true]),
  );
  expect(task.cost.usd).toBeGreaterThan(0);
  await baton.cli("review", "approve", `${task.run.handoff.id}`, "--wait");
  expect(await baton.sh(CHECK)).toContain("pass 1");

  await baton.addTeam({ name: "slow", members: [scripted("slow", "engineer", waitFor("go"))] });
  await baton.cli("run", "slow", "Take a while");
  await expect(row).toContainText(/slow on shop #2.*Working/);
  await button(page, "Drain").click();
  await expect(row).toContainText("Draining");
  await shoot(page, "org-machines");
  await baton.sh("touch ../home/go");
  await expect(row).toContainText("Drained");
  await Promise.all([once(runner, "exit"), button(page, "Remove build-1").click()]);
  await expect(row).toBeHidden();
});

test("a project is archived, exported and deleted in its settings", async ({ page, baton }) => {
  await visit(page, baton, "settings");
  await button(page, "Archive").click();
  await expect(page.getByText("Nothing here changes")).toBeVisible();
  await shoot(page, "org-archived");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Export the project" }).click(),
  ]);
  expect(download.suggestedFilename()).toBe("baton-project.db");
  await page.getByLabel("type its name").fill("shop");
  await button(page, "Delete the project").click();
  await expect(page.getByRole("heading", { name: "Put a team of agents to work" })).toBeVisible();
});

test("the server is stopped from the browser", async ({ page, baton }) => {
  await page.goto(`${baton.url}/machines`);
  await expect(page.locator(".connection")).toHaveText("Live");
  page.on("dialog", (dialog) => dialog.accept());
  await button(page, "Stop this server").click();
  await expect(page.getByText("It has stopped.")).toBeVisible();
  await expect(baton.cli("server", "status")).rejects.toThrow();
  await shoot(page, "org-stopped");
});
