// Members that talk in circles, fail again and again, or flood their output.

import { scripted, waitFor } from "../support/baton.ts";
import { expect, test } from "../support/fixtures.ts";

test.beforeEach(({ baton }) => baton.createRepository({ value: "1\n" }));

const show = async (baton, id: string) => JSON.parse(await baton.cli("task", "show", id, "--json"));

test("a reply loop comes to my home screen, and I resume it there", async ({ page, baton }) => {
  const echo = (name: string, next: string, opening: string): object =>
    scripted(
      name,
      "engineer",
      `[ ! -e ~/calm ] || { touch ${name}; exit; }; ${opening}
      while :; do [ -z "$(baton bus recv --wait 60)" ] || baton bus send ${next} Thanks; done`,
    );
  const members = [echo("a", "b", "baton bus send b Hello"), echo("b", "a", "true")];
  await baton.addTeam({ name: "polite", pattern: "peer", members });
  await baton.cli("run", "polite", "Agree");

  await page.goto(baton.url);
  const need = page.getByRole("region", { name: "Needs you" }).locator("details.need");
  await expect(need).toContainText("40 times in a row");
  await expect(page).toHaveTitle("(1) Needs you · Baton");
  await baton.sh("touch ~/calm");
  if ((await need.getAttribute("open")) === null) await need.locator("> summary").click();
  await need.getByRole("button", { name: "Resume the run" }).click();
  await expect(need.locator("summary .badge")).toHaveText(["Review"]);
});

test("an unknown failure is retried ever more slowly, and then stops the run", async ({
  baton,
}) => {
  await baton.addTeam({ name: "solo", members: [scripted("a", "engineer", "exit 3")] });
  await expect(baton.cli("run", "solo", "Fail", "--wait")).rejects.toThrow("exited with code 3");

  const { status, attempts } = await show(baton, "1");
  expect([status, attempts.length]).toEqual(["blocked", 4]);
  for (const [at, least] of [1000, 2000, 4000].entries())
    expect(attempts[at + 1].started_at - attempts[at].started_at).toBeGreaterThanOrEqual(least);
});

test("claims, approvals and stops answer promptly under 5,000 lines a second", async ({
  baton,
}) => {
  await baton.stop();
  baton.env.BATON_PARALLEL = "11";
  await baton.start();
  const work = `[ $BATON_TASK != 1 ] || { touch work; exit; }
    touch ~/$BATON_TASK; while :; do seq 50; sleep 0.1; done`;
  await baton.addTeam({ name: "loud", members: [scripted("a", "engineer", work)] });
  await baton.cli("run", "loud", "Be approved", "--wait");
  await baton.cli("bus", "register", "ada");
  const floods: string[] = [];
  while (floods.length < 10) floods.push(await baton.cli("run", "loud", "Print"));
  await baton.sh(floods.map(waitFor).join("\n"));

  // Far above what these take, so that a busy machine does not fail the test.
  const promptly = async (...words: string[]): Promise<void> => {
    const start = performance.now();
    await baton.cli(...words);
    expect(performance.now() - start, words.join(" ")).toBeLessThan(3000);
  };
  for (let claim = 0; claim < 20; claim++) {
    await promptly("bus", "claim", `file ${claim}`, "--as", "ada");
    await baton.sh("sleep 0.1");
  }
  await promptly("review", "approve", String((await show(baton, "1")).run.handoff.id));
  await baton.cli("task", "wait", "1");
  await promptly("stop-all");

  for (const id of floods) {
    expect((await show(baton, id)).attempts).toMatchObject([{ status: "stopped" }]);
    expect(await baton.cli("task", "transcript", id)).toContain("50");
  }
  expect(baton.log).toBe("");
});
