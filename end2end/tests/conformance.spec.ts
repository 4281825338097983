// What every agent CLI has to do under Baton. The CLIs are real, and confined as by default.

import { type Baton, writeFiles } from "../support/baton.ts";
import { expect, test } from "../support/fixtures.ts";
import { type Reply, type Script, TOKENS_PER_REPLY } from "../support/model.ts";

const CLIS = {
  claude: { model: "sonnet", instructions: [".claude/CLAUDE.md", "CLAUDE.md"], isPriced: true },
  codex: { model: "scripted", instructions: [".codex/AGENTS.md", "AGENTS.md"], isPriced: false },
  opencode: {
    model: "scripted/m",
    instructions: [".config/opencode/AGENTS.md", "AGENTS.md"],
    isPriced: true,
  },
  gemini: {
    model: "gemini-2.5-pro",
    instructions: [".gemini/GEMINI.md", "GEMINI.md"],
    isPriced: false,
  },
  pi: { model: "scripted/m", instructions: [".pi/agent/AGENTS.md", "AGENTS.md"], isPriced: true },
};

/** What has each CLI answer once, in place of opening its interface. The others need a terminal. */
const ONE_MORE_TURN = {
  claude: ["--print"],
  gemini: ["--skip-trust", "--prompt"],
  pi: ["--print"],
};

const WEB_TOOLS = {
  claude: ["WebFetch", "WebSearch"],
  codex: ["web_search"],
  opencode: ["webfetch"],
  gemini: ["google_web_search", "web_fetch"],
  pi: [],
};

const DONE = { call: "task_complete", input: { summary: "Through" } };

function inTurn(...replies: Reply[]): Script {
  return ({ commandsRun }) => replies[commandsRun] ?? { say: "That is all." };
}

async function task(baton: Baton) {
  return JSON.parse(await baton.cli("task", "show", "1", "--json"));
}

async function when(baton: Baton, test: (task) => unknown) {
  let last = await task(baton);
  const look = async () => {
    last = await task(baton);
    return test(last)
      ? "so"
      : `${last.reason}\n${(await baton.cli("task", "transcript", "1")).slice(-2500)}`;
  };
  await expect.poll(look).toBe("so");
  return last;
}

const inReview = (it) => it.status === "in_review";

for (const [runtime, { model: modelName, instructions, isPriced }] of Object.entries(CLIS)) {
  test.describe(runtime, () => {
    const start = async (baton: Baton, settings = {}) => {
      await baton.createRepository({ [instructions[1]]: "The repository likes tabs.\n" });
      writeFiles(baton.home, { [instructions[0]]: "The user likes brevity.\n" });
      await baton.addConfinedTeam({
        name: "solo",
        members: [{ id: "ada", role: "engineer", runtime, model: modelName, ...settings }],
      });
      await baton.cli("run", "solo", "Write the file");
    };

    test("edits, calls a tool, hears a message, hands off and reports its usage", async ({
      baton,
      model,
    }) => {
      let told = "";
      const hearing = {
        run: "baton bus send owner Ready; until baton task show 1 | grep -q Sent; do sleep 0.1; done; sleep 0.5",
      };
      model.script = (prompt) => {
        told = prompt.system + prompt.conversation;
        const steps = [
          { write: "made.txt", text: "hello" },
          { call: "add_context", input: { field: "findings", text: "Found it" } },
          hearing,
        ];
        // One that hears only between turns has by then given its verdict, which no longer holds.
        const last = {
          call: "task_complete",
          input: { summary: `Heard it ${told.split("Use the blue one").length - 1} time` },
        };
        return inTurn(
          ...steps,
          last,
          ...(runtime === "gemini" && told.includes("blue") ? [last] : []),
        )(prompt);
      };
      await start(baton);
      await baton.cli("bus", "recv", "--wait", "30");
      await baton.cli("bus", "send", "ada", "Use the blue one");
      await baton.cli("task", "comment", "1", "Sent");

      const { run, attempts } = await when(baton, inReview);
      expect(run.handoff).toMatchObject({ summary: "Heard it 1 time", files: ["made.txt"] });
      expect(attempts).toMatchObject([
        { runtime, status: "finished", protection: { confined: true }, heard: [2] },
      ]);
      expect(attempts[0].loaded.Files).toContain(`~/${instructions[0]}`);
      for (const words of ["small, working change", "likes tabs", "likes brevity"])
        expect(told).toContain(words);
      expect(await baton.cli("context", "show", "--task", "1")).toContain("Found it");
      const [{ entries }] = JSON.parse(await baton.cli("task", "transcript", "1", "--json"));
      expect(entries.map((it) => it.kind)).toEqual(
        expect.arrayContaining(["prompt", "edit", "tool_call", "tool_result", "text"]),
      );
      expect(run.spent.usd > 0).toBe(isPriced);
      if (runtime === "opencode") expect(run.spent.tokens).toBeGreaterThanOrEqual(TOKENS_PER_REPLY);
      else expect(run.spent.tokens).toBe(model.replies * TOKENS_PER_REPLY);
    });

    test("asks for permission, and is woken by the answer to a question", async ({
      baton,
      model,
    }) => {
      model.script = (prompt) => {
        const steps = [
          { run: "touch once" },
          { run: "touch always" },
          { run: "touch granted" },
          { call: "ask_person", input: { question: "Which colour?" } },
        ];
        if (prompt.conversation.includes("Teal"))
          return prompt.conversation.includes("Done.") ? { say: "Good." } : DONE;
        return inTurn(...steps)(prompt);
      };
      await start(baton, { asks: true });
      await when(baton, (it) => it.reason === "ada asks for permission: Bash: touch once");
      await baton.cli("task", "permit", "1");
      await when(baton, (it) => it.reason?.endsWith("touch always"));
      await baton.cli("task", "permit", "1", "--always");
      const { run } = await when(baton, (it) => it.reason === "ada asks you: Which colour?");
      await baton.cli("bus", "send", "ada", "Teal", "--reply-to", String(run.question.id));
      expect((await when(baton, inReview)).run.handoff.files).toEqual([
        "always",
        "granted",
        "once",
      ]);
    });

    test("is denied a permission, and what its role lacks", async ({ baton, model }) => {
      const steps = [
        { run: "touch denied" },
        ...(runtime === "codex" ? [] : [{ write: "edited", text: "x" }]),
        { run: "baton done --summary Through" },
      ];
      model.script = inTurn(...steps);
      await start(baton, { asks: true, role: "reviewer" });
      for (
        let last = await when(baton, (it) => it.run.question);
        !inReview(last);
        last = await when(baton, (it) => it.run.question || inReview(it))
      ) {
        await baton.cli("task", "permit", "1", "--deny");
      }
      expect((await task(baton)).run.handoff.files).toEqual([]);
    });

    test("is stopped with its commands, and resumes its conversation and its files", async ({
      baton,
      model,
    }) => {
      model.script = (prompt) => {
        if (!prompt.conversation.includes("You have started on this before")) {
          return inTurn(
            { run: "touch kept; echo zebra$((6 * 7))" },
            { run: 'baton bus send owner "pid $$"; sleep 600' },
          )(prompt);
        }
        const summary = `Remembers: ${prompt.conversation.includes("zebra42")}`;
        const last = { call: "task_complete", input: { summary } };
        // One that hears only between turns gives its verdict again.
        const isAgain = runtime === "gemini" && prompt.conversation.includes("Welcome back");
        return inTurn(last, ...(isAgain ? [last] : []))(prompt);
      };
      await start(baton);
      const pid = /pid (\d+)/.exec(await baton.cli("bus", "recv", "--wait", "30"))?.[1];
      await baton.cli("task", "pause", "1");
      await expect.poll(() => baton.sh(`[ -e /proc/${pid} ] || echo gone`)).toBe("gone");
      if (isPriced) await when(baton, ({ cost }) => cost.usd > 0 && !cost.unpriced);
      await baton.cli("bus", "send", "ada", "Welcome back");
      await baton.cli("task", "resume", "1");
      const { run, attempts } = await when(
        baton,
        (it) => inReview(it) && it.attempts[1].heard.length,
      );
      expect(run.handoff).toMatchObject({ summary: "Remembers: true", files: ["kept"] });
      expect(attempts.map((it) => it.status)).toEqual(["stopped", "finished"]);
      expect(run.spent.tokens).toBeLessThanOrEqual(model.replies * TOKENS_PER_REPLY);
    });

    if (runtime in ONE_MORE_TURN) {
      test("goes on with its conversation for a person who has taken over", async ({
        baton,
        model,
      }) => {
        model.script = inTurn({ run: "touch work; echo zebra$((6 * 7))" }, DONE);
        await start(baton);
        await when(baton, inReview);
        model.script = ({ conversation }) => ({
          say: `Remembers: ${conversation.includes("zebra42")}`,
        });
        const words = ONE_MORE_TURN[runtime].concat("Well?").join(" ");
        expect(await baton.sh(`${baton.program} task talk 1 -- ${words} </dev/null`)).toContain(
          "Remembers: true",
        );
      });
    }

    test("gives a researcher its tools for the web", async ({ baton, model }) => {
      let offered: string[] = [];
      model.script = (prompt) => {
        offered = offered.concat(prompt.tools);
        return inTurn(DONE)(prompt);
      };
      await start(baton, { role: "researcher" });
      await when(baton, inReview);
      expect(offered).not.toContain("task");
      expect([...new Set(offered.filter((it) => /web/i.test(it)))].sort()).toEqual(
        WEB_TOOLS[runtime],
      );
    });

    test("says that its key is refused, and then that it is rate-limited", async ({
      baton,
      model,
    }) => {
      model.script = () => ({ refuse: 401 });
      await start(baton);
      expect((await when(baton, (it) => it.status === "blocked")).reason).toMatch(
        /is not signed in.*Run `/,
      );
      model.script = () => ({ refuse: 429 });
      await baton.cli("task", "resume", "1");
      const limited = await when(baton, (it) =>
        it.reason?.includes("is rate-limited, so this waits until"),
      );
      expect(limited.run.failures).toBe(0);
    });
  });
}

test("Claude Code, Codex and OpenCode finish a run together", async ({ baton, model }) => {
  model.script = (prompt) => {
    const name = /You are `(\w+)`/.exec(prompt.system + prompt.conversation)?.[1];
    return inTurn({ run: `echo ${name} >>order` }, DONE)(prompt);
  };
  await baton.createRepository({ order: "" });
  const members = ["claude", "codex", "opencode"].map((runtime) => ({
    id: runtime,
    role: "engineer",
    runtime,
    model: CLIS[runtime].model,
  }));
  await baton.addConfinedTeam({
    name: "mixed",
    members,
    checks: ["test -s order"],
    approval: "none",
  });
  const { cost } = JSON.parse(await baton.cli("run", "mixed", "Sign the list", "--wait", "--json"));
  expect(await baton.sh("cat order")).toBe("claude\ncodex\nopencode");
  expect(cost.unpriced).toBe(true);
});
