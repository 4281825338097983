// Visits every screen. As a test, axe-core checks each; as `npm run screenshots`, each is saved
// to test-results/gallery for a person to look at.

import { scripted } from "../support/baton.ts";
import { expect, taskStatus, test, visit } from "../support/fixtures.ts";
import { shoot } from "../support/looks.ts";

test.describe.configure({ timeout: 600_000 });

async function shootPages(page, baton, state, paths) {
  for (const path of paths) {
    await visit(page, baton, path);
    await shoot(page, `${state}-${path.replaceAll(/\W/g, "-")}`);
  }
}

test("the demo", async ({ page }) => {
  await page.getByRole("button", { name: "Run the demo" }).click();
  await expect(taskStatus(page)).toHaveText("In review");
  await shoot(page, "demo");
  await page.getByRole("button", { name: "Comment on line" }).nth(2).click();
  await page.keyboard.type("Say why");
  await page.getByRole("button", { name: "Split" }).click();
  await shoot(page, "demo-split");
  await page.getByRole("link", { name: "Run", exact: true }).click();
  await page.getByRole("slider").fill("6");
  await shoot(page, "demo-replay");
  await page.getByRole("link", { name: "New run from here" }).click();
  await expect(page.getByLabel("Goal")).toBeVisible();
  await shoot(page, "demo-fork");
  await page.getByRole("button", { name: "Start the new run" }).click();
  await expect(taskStatus(page)).toHaveText("In review");
  await shoot(page, "demo-compare");
  await page.keyboard.press("?");
  await shoot(page, "demo-shortcuts");
  await page.keyboard.press("Control+k");
  await page.getByRole("combobox").fill("slug");
  await expect(page.getByRole("option").first()).toBeVisible();
  await shoot(page, "demo-palette");
});

test("every screen: empty, busy and failing", async ({ page, baton }) => {
  await shoot(page, "empty-home");
  await baton.createRepository({ "cart.js": "export const total = 0;\n" });
  await baton.cli("project", "add");
  await shootPages(page, baton, "empty", [
    "board",
    "board?view=graph",
    "reviews",
    "summary",
    "feed",
    "feed/spawn",
    "teams",
    "teams/edit",
    "teams/roles",
    "start",
    "insights",
    "peers",
    "../..",
    "schedules",
    "import",
    "tasks/new",
  ]);

  const work = `case $brief in
    *Export*) baton bus send owner 'Should the export include **refunds**?'; echo Reading; sleep 600 ;;
    *Migrate*) echo 'error: cannot connect to the staging database' >&2; exit 2 ;;
    *Round*) echo 'export const total = 1;' >cart.js; echo 'Totals now round half to even.' ;;
    *) seq 12 >"notes-$BATON_TASK.txt"; baton usage --tokens 48211 --usd 0.62
       baton bus send all 'Nearly there: see \`cart.js\`.' >&2; echo 'Done, with tests.' ;; esac`;
  await baton.addTeam({
    name: "build-and-review",
    members: [
      scripted("builder", "engineer", work),
      scripted("checker", "reviewer", "echo 'Meets the contract.'"),
    ],
    checks: ["node --check cart.js", "git diff --check"],
    limits: { retries: 0 },
  });
  const run = (goal) => baton.cli("run", "build-and-review", goal);
  const approve = async (task) => {
    const { run } = JSON.parse(await baton.cli("task", "wait", task, "--json"));
    await baton.cli("review", "approve", String(run.handoff.id));
  };
  await approve(await run("Show stock levels on the product page"));
  await run("Export orders as CSV");
  await run("Migrate the orders table to 64-bit ids, and backfill those that are already there");
  await baton.cli("task", "wait", await run("Send a receipt by email"));
  await baton.sh("echo '// mine' >>cart.js");
  await approve(await run("Round totals the way the bank does"));
  await baton.cli("task", "create", "Replace the date picker");

  await baton.sh(`a2a register ada --role planner; a2a register bo --role critic; a2a register cy
    a2a send all 'CLAIM: the pricing page — ada' --from ada; a2a recv --as ada
    a2a send bo 'Is the **free tier** staying?' --from ada --deadline 600 --priority 2 --data '{"seats": 5}'
    a2a send all 'ROLE-CROSS: the tests need fixing first' --from bo; a2a recv --as bo; a2a status done --as cy
    a2a task-create 'Compare the three plans'; a2a task-claim 7 --as ada; a2a task-status 7 review_pending
    a2a task-create "Draft the FAQ"; a2a task-claim 8 --as ada`);

  await baton.sh(`cat >../backlog.csv <<'END'
id,title,priority,labels,depends on,parent,acceptance criteria
9,Checkout redesign,high,epic,,,
10,Model the discount rules,critical,"billing,db",,9,- [ ] Rules stack in order (run: \`npm test\`)
11,Discount API,high,"billing,api",10,9,
12,Address form with autocomplete,normal,ui,,9,
13,Payment step,normal,"ui,billing","11,12",9,
14,Load test the new checkout,low,,9,,
15,Drop the legacy coupon table,backlog,db,,,
16,Rewrite the coupon report,low,,15,,
END
    b=${baton.program}; $b import ../backlog.csv; $b task fail 15 --reason 'Finance still reads it'
    $b task give 13 --to build-and-review; $b task comment 10 'Percentages apply **before** fixed amounts.'
    echo '1. Read the old rules' | $b task packet 10 plan --set -; $b task attach 10 cart.js
    echo '1. Read the rules in use' | $b task packet 10 plan --set -; $b task log 10 'Asked finance'
    echo 'Another plan' | $b task packet 10 plan --set - --base 1 || true
    $b context add summary 'Discounts are data, not code.' --task 10; $b context add decisions 'Store cents' --task 10
    $b context add summary 'Rules are rows, applied in order.' --replace --task 10
    $b context add findings 'Three coupons in production have no end date.' --task 10 --as ada
    $b schedule add nightly-audit 'Update dependencies with known flaws' --to build-and-review --cron '0 3 * * mon-fri' --zone Europe/Berlin
    $b schedule add wake-ada 'Check the queue' --to ada --heartbeat 1s; sleep 2; $b schedule pause wake-ada`);

  const tasks = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 13, 16].map((id) => `tasks/${id}`);
  await shootPages(page, baton, "busy", [
    "board",
    "reviews",
    "feed",
    "teams",
    "runs/new",
    "insights?by=role",
    "tasks/2/run?member=builder",
    "tasks/3/run",
    "tasks/6/run",
    "board?view=list",
    "board?view=graph",
    "board?q=nothing",
    "schedules",
    "tasks/10/packet",
    "tasks/10/packet?part=plan",
    "tasks/10/packet?part=plan&revision=2",
    "tasks/10/context",
    ...tasks,
  ]);
  await visit(page, baton, "board?view=list");
  await page.getByLabel("Select task 13").check();
  await page.getByLabel("Move to").selectOption("in_progress");
  await expect(page.getByRole("alert")).toBeVisible();
  await shoot(page, "failing-bulk");
  await visit(page, baton, "tasks/10/packet");
  await page.getByRole("button", { name: "Bug" }).click();
  await page.getByRole("button", { name: "Preview" }).click();
  await shoot(page, "busy-editor");
  await visit(page, baton, "import");
  await baton.sh("echo '30,Gift cards,,,,,' >>../backlog.csv");
  await page.getByLabel("File or folder").fill("../backlog.csv");
  await page.getByRole("button", { name: "Preview" }).click();
  await expect(page.getByRole("status", { name: "Changes" })).toBeVisible();
  await shoot(page, "busy-import");
  await visit(page, baton, "tasks/3");
  await page.getByRole("region", { name: "Attempts" }).locator("summary").click();
  await expect(page.getByText("Told")).toBeVisible();
  await shoot(page, "busy-transcript");
  await visit(page, baton, "feed?member=ada");
  await page.getByRole("button", { name: "Reply" }).last().click();
  await page.getByRole("textbox", { name: "Message" }).fill("@b");
  await shoot(page, "busy-feed-filtered");
  await page.goto(`${baton.url}/docs`);
  await page.getByText("POST …/messages").click();
  await shoot(page, "docs");
  await visit(page, baton, "../..");
  await shoot(page, "busy-home");
  await page.locator("summary", { hasText: "Send a receipt" }).click();
  await expect(page.getByRole("button", { name: "Approve" })).toBeVisible();
  await shoot(page, "busy-home-review");
  await visit(page, baton, "teams/edit?team=feature-squad");
  await page.locator("[data-member='2']").click();
  for (const tab of ["Member", "Brief", "YAML"]) {
    await page.getByRole("button", { name: tab, exact: true }).click();
    await shoot(page, `busy-designer-${tab}`);
  }
  await page.getByRole("textbox", { name: "YAML" }).fill("name: [");
  await expect(page.getByText("is not valid")).toBeVisible();
  await shoot(page, "failing-designer");
  await visit(page, baton, "peers");
  await page.getByLabel("URL").fill(await baton.cli("share", "build-and-review"));
  await page.getByRole("button", { name: "Add peer" }).click();
  await expect(page.getByText("Agent card")).toBeVisible();
  await shoot(page, "busy-peers");

  await shootPages(page, baton, "failing", ["tasks/99"]);
  await visit(page, baton, "tasks/4");
  await baton.stop();
  await page.getByRole("button", { name: "Approve" }).click();
  await expect(page.getByRole("alert")).toBeVisible();
  await shoot(page, "failing-offline");
  await baton.start();
  await page.context().clearCookies();
  await page.goto(baton.url);
  await shoot(page, "signed-out");
});

test("each pattern at work, a person's turn and a document", async ({ page, baton }) => {
  await baton.createRepository({ "cart.test.js": "\n" });
  const [quick, slow] = ["echo x >>cart.test.js; echo 'Nothing to report.'", "sleep 600"];
  const member = (id, script) => scripted(id, "engineer", script);
  const teams = {
    audit: {
      pattern: "fan-out",
      members: [
        member("lead", "echo Begin"),
        member("api", quick),
        member("ui", slow),
        member("db", "exit 1"),
      ],
      limits: { retries: 0 },
    },
    quorum: {
      pattern: "fan-out",
      join: "any",
      members: [member("lead", "true"), member("api", quick), member("ui", slow)],
    },
    squad: {
      pattern: "supervisor",
      members: [
        member("lead", "baton delegate ui 'Build the form' >&2"),
        member("api", quick),
        member("ui", slow),
      ],
    },
    costly: {
      members: [member("api", quick), member("ui", "baton usage --tokens 9 --usd 31; sleep 600")],
    },
    desk: {
      members: [
        member("api", "printf '# Prices\\n\\nThey **rose** by 4%%.\\n' >report.md"),
        { id: "chief", role: "editor", runtime: "human" },
      ],
    },
  };
  const tasks = [];
  for (const [name, team] of Object.entries(teams)) {
    await baton.addTeam({ name, ...team });
    tasks.push(await baton.cli("run", name, `Look into the ${name}`));
    await page.waitForTimeout(2000);
  }
  for (const [at, name] of Object.keys(teams).entries()) {
    await visit(page, baton, `tasks/${tasks[at]}`);
    await shoot(page, `pattern-${name}`);
    await visit(page, baton, `tasks/${tasks[at]}/run`);
    await shoot(page, `pattern-${name}-run`);
  }
  await baton.cli("stop-all");
  await shootPages(page, baton, "pattern", [
    "tasks/3",
    "settings",
    "teams/edit?team=parallel-audit",
  ]);
  await baton.sh("mkdir ../notes");
  await baton.cli("project", "add", "../notes");
  await baton.addTeam({ name: "desk", members: teams.desk.members.slice(0, 1) }, "notes");
  await baton.cli("--project", "notes", "run", "desk", "Sum up the prices", "--wait");
  await page.goto(`${baton.url}/p/notes/tasks/1`);
  await shoot(page, "pattern-document");
});

test("a night's work, and the morning after", async ({ page, baton, github }) => {
  await baton.createRepository({
    "package.json": JSON.stringify({ scripts: { lint: "x", test: "x", dev: "vite" } }),
    "package-lock.json": "{}",
    ".baton/teams/ours.yaml": "name: ours\nmembers:\n  - { id: ada, role: engineer }\n",
  });
  // That restarts the server, which would cut the page's loading short.
  await expect(page.getByRole("button", { name: "Search" })).toBeEnabled();
  await github.start();
  await baton.cli("project", "add");
  await visit(page, baton, "start");
  await expect(page.getByText("Baton proposes")).toBeVisible();
  await shoot(page, "night-start");
  await page.getByRole("button", { name: "Accept, and try them" }).click();
  await expect(page.getByText("already failing").first()).toBeVisible();
  await shoot(page, "night-start-failing");

  const work = `baton usage --tokens 91250 --usd 1.37; case $brief in
    *": Totals"* | *": Taxes"*) echo $BATON_TASK >cart.js; echo 'Rounds half to even.' ;;
    *": Login"*) baton done --outcome cannot-reproduce --summary 'Signing in works on Safari 17 and 18.' ;;
    *": Search"*) touch flaky; echo 'Adds an index.' ;;
    *": Migrate"*) echo 'cannot connect to the staging database' >&2; exit 2 ;;
    *": Compare"*) printf '# Payment providers\\n\\nFees [differ little](https://example.com/fees), so the choice rests on payouts.\\n\\n- One pays daily\\n- One pays weekly\\n' >report.md
      baton done --summary 'Wrote the comparison.' --dissent 'The fee table is a year old.' ;;
    *) touch "fix-$BATON_TASK"; echo 'Done, with tests.' ;; esac`;
  const checks = [
    "[ ! -e flaky ] || [ -e ~/once ] || { touch ~/once; echo 'search: timed out'; false; }",
    "[ -e cart.js ] || [ ! -e flaky -a $(ls | grep -c .) -gt 2 ] || { echo '1 test failed'; false; }",
  ];
  await baton.addTeam({
    name: "crew",
    members: [scripted("ada", "engineer", work)],
    checks,
    limits: { retries: 0, usd: 5 },
  });
  const serve = `node -e 'http.createServer((_, it) => it.end("The shop")).listen(process.env.PORT)'`;
  await baton.cli("project", "set", "--set-up", "", "--preview", serve, "--pull-requests", "true");
  for (const title of [
    "Totals are a cent off",
    "Taxes are rounded twice",
    "Login fails on Safari",
    "Search is slow",
    "Migrate the orders table",
    "Compare payment providers",
    "Typo on the receipt",
    "Broken link in the footer",
  ]) {
    github.addIssue(title, { body: "Steps:\n1. Open the cart" });
  }
  await visit(page, baton, "import");
  await page.getByLabel("Team for the issues").selectOption("crew");
  await page.getByRole("button", { name: "Find issues" }).click();
  await expect(page.getByText("Budget:")).toBeVisible();
  await shoot(page, "night-import");
  await page.getByRole("button", { name: "Start 8 runs" }).click();
  await expect(page.getByText("Queued 8 runs")).toBeVisible();
  const settle = async (id) =>
    JSON.parse(await baton.cli("task", "wait", id, "--json")).run.handoff.id;
  for (const id of ["7", "8"]) await baton.cli("review", "approve", String(await settle(id)));
  await expect.poll(() => github.pulls.length).toBe(2);
  github.merge(github.pulls.find((it) => it.title.startsWith("Broken")));
  for (const id of ["1", "2", "3", "4", "6", "8"]) await settle(id);
  await shootPages(page, baton, "night", [
    "summary",
    "reviews",
    "tasks/3",
    "tasks/4",
    "tasks/6",
    "tasks/7",
    "settings",
  ]);
  await visit(page, baton, "tasks/1");
  await page.getByRole("button", { name: "Preview" }).click();
  await expect(page.frameLocator("iframe").getByText("The shop")).toBeVisible();
  await shoot(page, "night-preview");
  await page.getByRole("button", { name: "Take over" }).click();
  await expect(page.getByRole("group", { name: "Folder" })).toBeVisible();
  await shoot(page, "night-takeover");
});

test("agents that ask, wait for a quota, and their settings", async ({ page, baton, model }) => {
  await baton.createRepository({ "CLAUDE.md": "Use tabs.\n" });
  model.script = ({ conversation, commandsRun, tools }) => {
    if (tools.includes("exec_command")) return { refuse: 429, seconds: 7200 };
    if (!conversation.includes("Pick"))
      return commandsRun ? { run: "git push origin main" } : { write: "pad.js", text: "pad()" };
    return commandsRun
      ? { say: "Waiting." }
      : { call: "ask_person", input: { question: "Is **EUR** the only currency?" } };
  };
  const members = {
    careful: { runtime: "claude", asks: true },
    quota: { runtime: "codex", model: "scripted" },
  };
  for (const [name, member] of Object.entries(members)) {
    await baton.addConfinedTeam({ name, members: [{ id: name, role: "engineer", ...member }] });
  }
  for (const [team, goal] of [
    ["careful", "Pad the totals"],
    ["careful", "Pick a currency"],
    ["quota", "Tidy the cart"],
  ]) {
    await baton.cli("run", team, goal);
  }
  await page.waitForTimeout(8000);
  await shootPages(page, baton, "agents", [
    "board",
    "tasks/2",
    "tasks/2/run?member=careful",
    "tasks/3",
    "teams/edit?team=careful",
  ]);
  await visit(page, baton, "tasks/1");
  await page.getByRole("region", { name: "Attempts" }).locator("summary").click();
  await expect(page.getByText("Edited")).toBeVisible();
  await shoot(page, "agents-permission");
  await baton.cli("task", "permit", "1", "--always");
  await baton.cli("task", "cancel", "1");
  await baton.sh(`echo correct horse | ${baton.program} secret set STAGING_TOKEN; rm ../tools/pi`);
  await visit(page, baton, "settings");
  await page.getByRole("button", { name: "Check now" }).click();
  await expect(page.getByText("pi is not installed")).toBeVisible();
  await shoot(page, "agents-settings");
});
