import { scripted, waitFor } from "../support/baton.ts";
import { expect, taskStatus, test, visit } from "../support/fixtures.ts";

test.beforeEach(async ({ baton }) => {
  await baton.createRepository({ "README.md": "Shop\n" });
  const work = `echo 'Step **one**' >"$BATON_PACKET/10-plan.md"; baton context add findings 'Totals are floats'
    ${waitFor("go")}; echo x >made`;
  await baton.addTeam({ name: "solo", members: [scripted("builder", "engineer", work)] });
});

test("a contract is written from a template, and its command is run on the handoff", async ({
  page,
  baton,
}) => {
  await visit(page, baton, "tasks/new");
  await page.getByLabel("Title").fill("Make the file");
  await page.getByRole("button", { name: "Feature" }).click();
  await expect(page.getByRole("note")).toContainText("no acceptance criteria");
  await page.getByLabel("Criterion").fill("The file is there");
  await page.getByLabel("Command that proves it").fill("test -e made");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("note")).toBeHidden();
  await page.getByRole("button", { name: "Preview" }).click();
  await expect(page.getByRole("region", { name: "Preview" }).getByRole("listitem")).toHaveText(
    "The file is there (run: test -e made)",
  );
  await page.getByLabel("Give it to").selectOption("solo");
  await page.getByRole("button", { name: "Create the task" }).click();

  await expect(page.getByRole("region", { name: "Plan" })).toContainText("Step one");
  await baton.sh("touch ~/go");
  await expect(taskStatus(page)).toHaveText("In review");
  await expect(page.getByRole("list", { name: "Handoffs" })).toContainText(/test -e made\s*Passed/);
});

test("a draft outlasts its tab, and a stale save keeps both texts", async ({ page, baton }) => {
  await baton.cli("task", "create", "Plan it", "--description", "- [ ] First");
  const other = await page.context().newPage();
  await visit(other, baton, "tasks/1/packet");
  await other.getByRole("checkbox", { name: "First" }).check();
  await expect(other.getByRole("status", { name: "Draft" })).toContainText("Draft kept");
  await other.close();

  await baton.sh(`echo Theirs | ${baton.program} task packet 1 contract --set -`);
  await visit(page, baton, "tasks/1/packet");
  const contract = page.getByRole("textbox", { name: "Contract" });
  await expect(contract).toHaveValue("- [x] First");
  await expect(page.getByRole("region", { name: "The saved text" })).toHaveText("Theirs");
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await expect(page.getByRole("alert")).toContainText("yours is kept as revision 3");
  expect(await baton.cli("task", "packet", "1", "contract")).toBe("Theirs");

  await contract.fill("Theirs\n- [x] First\n");
  await page.getByRole("button", { name: "Save mine in its place" }).click();
  await expect(page.getByRole("status", { name: "Draft" })).toHaveText("Saved as revision 4.");
  await page.getByRole("link", { name: "Revision 4" }).click();
  await expect(page.locator(".diff .added")).toHaveText(["- [x] First"]);
  await page.getByRole("link", { name: "Revision 1" }).click();
  await page.getByRole("button", { name: "Make this the current text" }).click();
  await expect(contract).toHaveValue("- [ ] First");
});

test("an attachment comes back as a download, never as a page", async ({ page, baton }) => {
  await baton.cli("task", "create", "Look at it");
  await visit(page, baton, "tasks/1/packet");
  const buffer = Buffer.from("<script>alert(1)</script>");
  await page
    .getByLabel("Attach a file")
    .setInputFiles({ name: "é page.html", mimeType: "text/html", buffer });
  await page.getByRole("link", { name: "é page.html" }).click();
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Download" }).click();
  expect((await download).suggestedFilename()).toBe("é page.html");
  expect(await baton.sh(`cat '${await (await download).path()}'`)).toBe(buffer.toString());
  await page.getByRole("button", { name: "Remove from the packet" }).click();
  await expect(page.getByRole("region", { name: "Attachments" }).getByRole("link")).toHaveCount(0);
});

test("the shared context is live, refuses a secret, and has a searchable archive", async ({
  page,
  baton,
}) => {
  await baton.cli("task", "create", "Round the totals");
  await visit(page, baton, "tasks/1/context");
  await baton.cli("task", "give", "1", "--to", "solo");
  await expect(page.getByRole("region", { name: "builder" })).toContainText("Totals are floats");

  await page.getByLabel("New entry").fill(`The key is ghp_${"a".repeat(36)}`);
  await page.getByRole("button", { name: "Add the entry" }).click();
  await expect(page.getByRole("alert")).toContainText("looks like a GitHub token");
  await page.getByLabel("New entry").fill("Use cents");
  await page.getByRole("button", { name: "Add the entry" }).click();
  await page
    .getByRole("region", { name: "Conclusions" })
    .getByRole("button", { name: "Archive" })
    .click();
  await page.getByLabel("Search the archive").fill("CENTS");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/q=CENTS/);
  await expect(page.getByRole("region", { name: "Archive" }).getByRole("listitem")).toContainText(
    "Use cents",
  );
});
