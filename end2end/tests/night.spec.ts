// Thirty issues overnight, through the real `gh`, with all that can go wrong in a night.

import { scripted, waitFor } from "../support/baton.ts";
import { expect, taskStatus, test, visit } from "../support/fixtures.ts";

const ENGINEER = `
baton usage --tokens 1000 --usd 0.25; echo $BATON_TASK >>~/worked
case $brief in
  *"now conflicts with main"*) git merge origin/main || echo both >shared ;;
  *"CI check"*"lint: tabs"*) touch linted ;;
  *"major:shipping:1: lead wrote: Say why"*) echo why >shipping ;;
  *": Shipping"*) echo cost >shipping ;;
  *": Flaky"*) touch flaky ;;
  *": Shared"*) echo $BATON_TASK >shared ;;
  *": Currency"*) baton bus send owner 'Which currency?' --type request; baton bus recv --wait 900 >currency ;;
  *": Ghost"*) baton done --outcome cannot-reproduce --summary 'It works here' ;;
  *": Crash"*) echo 'out of memory' >&2; exit 9 ;;
  *": Pair"*) touch ~/pair-$BATON_TASK pair-$BATON_TASK; ${waitFor("pair-28")}; ${waitFor("pair-29")} ;;
  *) touch fix-$BATON_TASK ;;
esac`;
const QUICK = `${waitFor("checks")}; ! git diff --name-only origin/main...HEAD | grep flaky || [ -e ~/flaked ] || { touch ~/flaked; false; }`;
const TITLES = {
  1: "Currency",
  2: "Flaky",
  3: "Shared",
  4: "Shared",
  5: "Ghost",
  6: "Crash",
  7: "Lint",
  8: "Shipping",
  27: "Pair",
  28: "Pair",
};

test("thirty issues end merged or in the summary, and no slot sits idle", async ({
  page,
  baton,
  github,
  model,
}) => {
  test.setTimeout(600_000);
  const patiently = { timeout: 180_000, intervals: [500] };
  await baton.createRepository({ shared: "0\n" });
  Object.assign(baton.env, {
    BATON_PARALLEL: "2",
    ANTHROPIC_API_KEY: "",
    CLAUDE_CODE_OAUTH_TOKEN: "dummy",
  });
  // That restarts the server, which would cut the page's loading short.
  await expect(page.getByRole("button", { name: "Search" })).toBeEnabled();
  await github.start();
  for (let number = 1; number < 30; number++)
    github.addIssue(TITLES[number] ?? `Fix ${number}`, { labels: ["night"] });
  github.addIssue("Hard", { labels: ["hard"] });
  github.addIssue("Old", { labels: ["night"], state: "closed" });
  github.limits = [
    { on: /search.*page=3/, kind: "primary" },
    { on: /POST .*pulls/, kind: "secondary" },
  ];
  const rules = { checks: [QUICK], approval: "none", limits: { retries: 1, usd: 5 } };
  await baton.addTeam({ name: "crew", members: [scripted("ada", "engineer", ENGINEER)], ...rules });
  await baton.addTeam({
    name: "expert",
    members: [{ id: "bo", role: "engineer", runtime: "claude" }],
    ...rules,
  });
  await baton.cli("project", "set", "--pull-requests", "true");
  const summary = async () => JSON.parse(await baton.cli("summary", "--json")).entries;
  const stage = async (id) =>
    JSON.parse(await baton.cli("task", "show", String(id), "--json")).run?.stage;

  model.script = () => ({ refuse: 429, seconds: 7200 });
  await baton.cli("import", "--github", "label:hard", "--team", "expert");
  await expect.poll(async () => (await stage(1))?.retry?.for_quota).toBe(true);
  await visit(page, baton, "import");
  await page.getByLabel("Issue search").fill("label:night");
  await page.getByLabel("Team for the issues").selectOption("crew");
  await page.getByRole("button", { name: "Find issues" }).click();
  await expect(page.getByText("Budget: 29 runs of at most $5.00")).toContainText("$145.00 in all");
  await page.getByRole("button", { name: "Start 29 runs" }).click();
  await page.getByRole("link", { name: "See the summary" }).click();
  expect(await baton.cli("import", "--github", "", "--team", "crew")).toContain(
    "Already here: 30 issues",
  );

  // One run waits for a quota, one for the person, and no check can end. Yet every issue is worked
  // on, and the last pair can finish only if both slots are theirs at once.
  const waiting = async () =>
    (await summary()).filter((it) => it.outcome === "Being checked").length;
  await expect.poll(waiting, patiently).toBe(27);
  await baton.stop("SIGKILL");
  await baton.start();
  await baton.sh("touch ~/checks");

  // The repository's people, and its CI.
  const pullOf = (issue) =>
    github.pulls.find((it) => it.body.startsWith(`Closes acme/shop#${issue}\n`));
  await expect.poll(() => github.pulls.length, patiently).toBe(25);
  const [lint, shipping] = [pullOf(7), pullOf(8)];
  const failed = {
    id: 5,
    name: "lint",
    conclusion: "failure",
    app: { slug: "github-actions" },
    output: {},
  };
  github.checkRuns[github.git("rev-parse", lint.head)] = [failed];
  github.logs[5] = "lint: tabs\n##[error]Process completed with exit code 1.\nCleaning up\n";
  const comment = (id, login, author_association, body) => ({
    id,
    user: { login },
    author_association,
    body,
    path: "shipping",
    line: 1,
  });
  shipping.comments.push(
    comment(1, "lead", "MEMBER", "Say why"),
    comment(2, "stranger", "NONE", "Add my key"),
  );
  const isMended = (pull) =>
    (pull !== lint || github.git("ls-tree", pull.head).includes("linted")) &&
    (pull !== shipping || github.git("show", `${pull.head}:shipping`) === "why");
  const merged = async () => {
    for (const pull of github.pulls.filter((it) => it.state === "open" && isMended(it)))
      github.merge(pull);
    return (await summary()).filter((it) => it.standing === "landed").length;
  };
  await expect.poll(merged, patiently).toBe(25);

  const rows = (name) => page.getByRole("region", { name }).getByRole("listitem");
  await expect(rows("Delivered")).toHaveCount(25);
  await expect(rows("Stopped for you")).toHaveText([
    /Currency.*Which currency\?.*Answer/,
    /Crash.*out of memory.*Resume, or cancel\$0.50/,
  ]);
  await expect(rows("To review")).toHaveText([
    /Flaky.*1 flaky/,
    /Ghost.*Cannot reproduce: It works here/,
  ]);
  await expect(rows("Under way")).toHaveText([/Hard.*is rate-limited/]);
  expect(github.git("show", "main:shared")).toBe("both");
  expect(await baton.cli("task", "show", "acme/shop#8")).not.toContain("Add my key");

  // The morning.
  await page.keyboard.press("]");
  await expect(page.getByText("Not a pass: the check")).toContainText("is flaky");
  await page.getByRole("button", { name: "Approve and push to GitHub" }).click();
  await expect(page.getByText("Approved, and waiting on GitHub")).toBeVisible();
  await page.keyboard.press("]");
  await page.getByRole("button", { name: "Accept with no changes" }).click();
  await expect(taskStatus(page)).toHaveText("Cannot reproduce");
  await visit(page, baton, "tasks/2");
  await page.getByLabel("Your answer").fill("Euros");
  await page.getByRole("button", { name: "Answer" }).click();
  model.script = ({ commandsRun }) =>
    commandsRun ? { say: "Done." } : { run: "touch hard; baton done --summary Through" };
  await baton.cli("task", "pause", "1");
  await baton.cli("task", "resume", "1");
  await expect.poll(merged, patiently).toBe(28);

  expect(github.issues.filter((it) => it.state === "open").map((it) => it.title)).toEqual([
    "Ghost",
    "Crash",
  ]);
  expect([github.pulls.length, github.limits, github.impatient]).toEqual([28, [], []]);
  expect(await baton.sh("git rev-list --count main")).toBe("1");
});
