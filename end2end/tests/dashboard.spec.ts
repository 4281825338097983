import { scripted, waitFor } from "../support/baton.ts";
import { expect, taskStatus, test, visit } from "../support/fixtures.ts";

test.beforeEach(({ baton }) => baton.createRepository({ value: "1\n" }));

test("the demo runs from the empty dashboard, and says that it is scripted", async ({
  page,
  baton,
}) => {
  await page.getByRole("button", { name: "Run the demo" }).click();
  await expect(page.getByText("Scripted demo.")).toBeVisible();
  await expect(page.getByText("gave '-ready-set-go-'")).toBeVisible();
  await page.getByRole("button", { name: "Approve and merge into main" }).click();
  await expect(taskStatus(page)).toHaveText("Done");
  expect(await baton.sh("cd ../data/demos/*/demo; sh test.sh")).not.toContain("FAIL");
});

test("a card crosses the board with no reload", async ({ page, baton }) => {
  await baton.addTeam({
    name: "solo",
    members: [scripted("a", "engineer", `${waitFor("go")}; touch x`)],
  });
  await visit(page, baton, "board");
  const column = (name) => page.getByRole("region", { name });

  await baton.cli("run", "solo", "Add a file");
  await expect(column("In progress")).toContainText("Add a file");
  await baton.sh("touch ~/go");
  await expect(column("In review")).toContainText("Add a file");
  await expect(page.getByRole("link", { name: "Reviews 1" })).toBeVisible();
  await baton.cli("review", "approve", "1");
  await expect(column("Done")).toContainText("Add a file");
  await expect(page.getByText("Add a file")).toHaveCount(1);
});

test("the feed and board catch up after a dropped connection, with no gap or repeat", async ({
  page,
  baton,
}) => {
  let online = true;
  const sockets = [];
  await page.routeWebSocket(/events/, (socket) => {
    if (online) sockets.push(socket, socket.connectToServer());
    else socket.close();
  });
  const whileOffline = async (act) => {
    online = false;
    await Promise.all(sockets.splice(0).map((socket) => socket.close()));
    await expect(page.locator(".connection")).toHaveText("Reconnecting");
    await act();
    online = true;
  };
  let sent = 0;
  const send = async (count) => {
    for (let i = 0; i < count; i++) await baton.cli("bus", "send", "all", `message ${++sent}`);
  };
  const all = () => Array.from({ length: sent }, (_, i) => `message ${i + 1}`);

  await send(3);
  await visit(page, baton, "feed");
  await send(3);
  await whileOffline(() => send(5));
  await send(10);
  await expect(page.locator(".said .markdown")).toHaveText(all());
  await baton.stop("SIGKILL");
  await baton.start();
  await send(5);
  await expect(page.locator(".said .markdown")).toHaveText(all());

  await page.getByRole("link", { name: "Board" }).click();
  await expect(page.getByText("No tasks yet")).toBeVisible();
  await whileOffline(() => baton.cli("task", "create", "Made offline"));
  await expect(page.getByRole("link", { name: /Made offline/ })).toHaveCount(1);
});

test("earlier messages are a click away", async ({ page, baton }) => {
  for (let i = 1; i <= 103; i++) await baton.cli("bus", "send", "all", `message ${i}`);
  await visit(page, baton, "feed");
  await expect(page.getByText("message 103", { exact: true })).toBeInViewport();
  await page.getByRole("button", { name: "Show earlier" }).click();
  await expect(page.locator(".said")).toHaveCount(103);
  await expect(page.getByRole("button", { name: "Show earlier" })).toBeHidden();
});

test("a person sends work back, and a merge waits for their own edits", async ({ page, baton }) => {
  const work = `case $brief in *"Make it nine"*) echo nine ;; *) echo two ;; esac >value`;
  await baton.addTeam({ name: "solo", members: [scripted("a", "engineer", work)] });
  await baton.cli("run", "solo", "Raise the value", "--wait");
  await visit(page, baton, "tasks/1");

  await page.getByLabel("Feedback").fill("Make it nine");
  await baton.cli("task", "log", "1", "A live update");
  await expect(page.getByText("A live update")).toBeVisible();
  await expect(page.getByLabel("Feedback")).toBeFocused();
  await page.reload();
  await expect(page.getByLabel("Feedback")).toHaveValue("Make it nine");
  await page.getByRole("button", { name: "Send back" }).click();
  await expect(page.getByRole("region", { name: "Changes" })).toContainText("nine");

  await baton.sh("echo mine >value");
  await page.getByRole("button", { name: "Approve and merge" }).click();
  await expect(page.getByText("your uncommitted work in value")).toBeVisible();
  await baton.sh("git stash -q");
  await expect(taskStatus(page)).toHaveText("Done");
  expect(await baton.sh("cat value")).toBe("nine");
});

test("a task is canceled from its page", async ({ page, baton }) => {
  await baton.addTeam({
    name: "solo",
    members: [scripted("a", "engineer", "echo busy; sleep 600")],
  });
  await baton.cli("run", "solo", "Take a while");
  await visit(page, baton, "tasks/1");
  await page.getByRole("region", { name: "Attempts" }).locator("summary").click();
  await expect(page.getByText("busy", { exact: true })).toBeVisible();
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Cancel task" }).click();
  await expect(taskStatus(page)).toHaveText("Canceled");
  await page.getByTitle("All projects").click();
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByRole("heading", { name: "Sign in to Baton" })).toBeVisible();
});

test("hostile text shows as text on every page", async ({ page, baton }) => {
  const hostile = `</title></script><!--<script>alert(1)</script><img src=x> ![](//x.example/a)`;
  const work = `t='${hostile}'; echo "$t" >'<b>'; baton bus send all "$t"; baton done --summary "$t"`;
  const check = `echo '${hostile}'`;
  await baton.addTeam({
    name: "solo",
    members: [scripted("a", "engineer", work)],
    checks: [check],
  });
  await baton.cli("run", "solo", hostile, "--wait");
  await baton.cli("fork", "1", "--model", `a=${hostile}`, "--wait");
  const staysText = async (where) => {
    await expect(where).toContainText("<script>alert(1)</script><img src=x>");
    await expect(page.locator("img, b, main script")).toHaveCount(0);
  };
  for (const path of [
    "../..",
    "board",
    "reviews",
    "summary",
    "feed",
    "teams",
    "runs/new",
    "insights?by=model",
    "tasks/1",
    "tasks/1/run?member=a",
    "tasks/1/fork",
    "tasks/2/compare",
  ]) {
    await visit(page, baton, path);
    await staysText(page.getByRole("main"));
  }
  await page.keyboard.press("/");
  await page.getByRole("combobox", { name: "Command or search" }).fill("alert");
  await staysText(page.getByRole("listbox"));
  await visit(page, baton, "teams/edit?team=solo");
  await page.getByRole("button", { name: "Brief" }).click();
  await staysText(page.getByRole("region", { name: "Brief" }));
});

test("a wrong address or folder says what is wrong", async ({ page, baton }) => {
  await page.getByLabel("Repository folder").fill("/no/such/folder");
  await page.getByRole("button", { name: "Add project" }).click();
  await expect(page.getByRole("alert")).toContainText("/no/such/folder is not a folder");
  await baton.cli("project", "add");
  for (const [path, problem] of [
    ["/p/shop/tasks/9", "there is no task 9"],
    ["/p/shoop/board", "no project named 'shoop'; choose from: shop"],
    ["/nowhere", "No page has this address."],
  ]) {
    await page.goto(`${baton.url}${path}`);
    await expect(page.getByRole("alert")).toHaveText(problem);
  }
});
