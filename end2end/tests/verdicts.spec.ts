// What an author is told of its work, and when the next member starts.

import { scripted, waitFor } from "../support/baton.ts";
import { expect, taskStatus, test, visit } from "../support/fixtures.ts";

test.beforeEach(({ baton }) => baton.createRepository({ value: "1\n" }));

const show = async (baton, id: string) => JSON.parse(await baton.cli("task", "show", id, "--json"));
const attempts = (task): string[] => task.attempts.map((it) => `${it.member} ${it.status}`);

/** What the author does on a second task, while its first is in review. */
const ELSEWHERE = {
  "has exited": undefined,
  "is idle": "baton bus recv --wait 100 >~/heard",
  "is busy": "while :; do echo working; sleep 0.1; done",
};

for (const [state, meanwhile] of Object.entries(ELSEWHERE)) {
  test(`an author that ${state}: each verdict takes effect once`, async ({ baton }) => {
    const work = `echo "$brief" >>~/briefs-$BATON_TASK; echo x >>value
      [ $BATON_TASK = 1 ] || { touch ~/elsewhere; ${meanwhile ?? "true"}; }`;
    await baton.addTeam({ name: "solo", members: [scripted("author", "engineer", work)] });
    await baton.cli("run", "solo", "Raise the value", "--wait");
    if (meanwhile) {
      await baton.cli("run", "solo", "Something else");
      await baton.sh(waitFor("elsewhere"));
    }

    for (const [verdict = "", ...note] of [
      ["reject", "--feedback", "Start again"],
      ["reject", "--finding", "minor:value:1: Use a digit"],
      ["approve", "--note", "Well done"],
    ]) {
      const review = String((await show(baton, "1")).run.handoff.id);
      await baton.cli("review", verdict, review, ...note);
      await expect(baton.cli("review", verdict, review, ...note)).rejects.toThrow("is not open");
      await baton.cli("task", "wait", "1");
    }

    const told = (await baton.sh("cat ~/briefs-1")).match(/(?<=act on this now\n\n).*/g);
    expect(told).toEqual(["Start again", "- minor:value:1: Use a digit"]);
    const task = await show(baton, "1");
    expect([task.status, ...attempts(task)]).toEqual(["done", ...Array(3).fill("author finished")]);
    expect(task.chain.filter((it) => it.by === "owner").map((it) => it.action)).toEqual([
      "sent_back",
      "sent_back",
      "approved",
    ]);
    expect(task.chain.find((it) => it.action === "approved").note).toBe("Well done");
    const messages = await baton.cli("bus", "peek", "--json");
    expect(JSON.parse(messages).filter((it) => it.body.includes("Well done"))).toMatchObject([
      { recipient: "author" },
    ]);
    if (meanwhile) {
      expect(attempts(await show(baton, "2"))).toEqual(["author running"]);
      expect(await baton.sh("cat ~/briefs-2")).not.toMatch(/Start again|Use a digit|Well done/);
    }
  });
}

test("a reviewer starts once, after an author that is slow to exit", async ({ baton }) => {
  const author = "echo 2 >value; baton done --summary Done; sleep 5; echo left >>~/order";
  await baton.addTeam({
    name: "pair",
    members: [
      scripted("author", "engineer", author),
      scripted("reviewer", "reviewer", "echo reviewed >>~/order"),
    ],
  });
  await baton.cli("run", "pair", "Raise the value", "--wait");
  expect(await baton.sh("cat ~/order")).toBe("left\nreviewed");
  expect(attempts(await show(baton, "1"))).toEqual(["author finished", "reviewer finished"]);
});

test("words go with an approval only by the button that says so", async ({ page, baton }) => {
  await baton.addTeam({ name: "solo", members: [scripted("author", "engineer", "echo 2 >value")] });
  await baton.cli("run", "solo", "Raise the value", "--wait");
  await visit(page, baton, "tasks/1");
  await page.getByLabel("Feedback").fill("Well done");
  await expect(page.getByRole("button", { name: "Approve and merge" })).toBeDisabled();
  await page.getByRole("button", { name: "Approve with this note" }).click();
  await expect(taskStatus(page)).toHaveText("Done");
  await expect(page.getByRole("list", { name: "Handoffs" })).toContainText(/approved.*Well done/s);
});
