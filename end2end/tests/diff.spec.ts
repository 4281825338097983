import { scripted } from "../support/baton.ts";
import { expect, test, visit } from "../support/fixtures.ts";

test("a diff of 20,000 lines, with a rename and a binary file, is read and commented on", async ({
  page,
  baton,
}) => {
  await baton.createRepository({ "old/name.js": "one\ntwo\n", "gone.py": "import os\n" });
  const work = `mkdir -p src/parts; mv old/name.js src/name.js; rm gone.py; printf 'a\\0b' >logo.png
    seq 10000 | sed 's/.*/const big& = "&";/' >src/big.ts
    for part in $(seq 100); do seq 100 | sed "s/.*/let part\${part}_& = &;/" >src/parts/$part.rs; done`;
  await baton.addTeam({ name: "solo", members: [scripted("a", "engineer", work)] });
  await baton.cli("run", "solo", "Generate", "--wait");
  await visit(page, baton, "tasks/1");
  const changes = page.getByRole("region", { name: "Changes" });
  const file = (name) => changes.getByRole("group", { name, exact: true });
  await expect(changes).toContainText("104 files+20000−1");
  await expect(file("logo.png")).toContainText("Binary files");
  await expect(file("old/name.js → src/name.js")).toContainText("Only its name has changed");

  await changes
    .getByRole("navigation", { name: "Files" })
    .getByRole("button", { name: "99.rs" })
    .click();
  await expect(changes.getByText("let part99_1 = 1;")).toBeInViewport();
  await expect(file("src/parts/99.rs").locator(".keyword").first()).toHaveText("let");
  await file("src/big.ts").locator(".diff > div").last().scrollIntoViewIfNeeded();
  await file("src/big.ts").getByRole("button", { name: "Comment on line 10000" }).click();
  await page.keyboard.type("Too many");
  expect(await page.locator(".line").count()).toBeLessThan(3000);

  // A second tab adds to the first one's comments.
  const tab = await page.context().newPage();
  await visit(tab, baton, "tasks/1");
  await tab
    .getByRole("group", { name: "gone.py", exact: true })
    .locator(".diff")
    .press("ArrowDown");
  await tab.keyboard.press("Enter");
  await expect(tab.getByLabel("Your comment on removed line 1")).toBeFocused();
  await tab.keyboard.type("Keep this");
  await expect(page.getByLabel("Your comment on removed line 1")).toHaveValue("Keep this");
  await changes.getByRole("button", { name: "Send 2 comments" }).click();
  await page.getByRole("button", { name: "Send back" }).click();
  await expect(page.getByRole("list", { name: "Handoffs" })).toContainText("Too many");
  const { chain } = JSON.parse(await baton.cli("task", "show", "1", "--json"));
  expect(chain[1].findings).toEqual([
    { severity: "major", file: "src/big.ts", line: 10000, change: "Too many" },
    {
      severity: "major",
      file: "gone.py",
      line: null,
      change: "Keep this (About the removed line: import os)",
    },
  ]);
});
