// A small job for a team: a repository, a contract, and a model that does the job in two tries.

import type { Prompt, Reply } from "./model.ts";

export const GOAL = "Apply percentage discounts";
export const CONTRACT = "`discount(cents, percent)` returns whole cents, rounded down.";
export const CHECK = "node --test";

export const FILES = {
  "price.mjs": "export function discount(cents, percent) {\n  return cents;\n}\n",
  "price.test.mjs": `import assert from "node:assert";
import test from "node:test";
import { discount } from "./price.mjs";

test("whole cents", () => assert.strictEqual(discount(999, 15), Math.floor(discount(999, 15))));
`,
};

/** Only the output of the real test, run on the first try, holds this. */
const FAILURE = "849.15 !== 849";
const SUMMARY = "Round discounts down to whole cents";

/** Acts only on a brief that holds all that it should. Any other gets an error. */
export function script({ system, conversation, commandsRun }: Prompt): Reply {
  const commands = plan(system, conversation);
  if (!commands) return { refuse: 400 };
  const run = commands[commandsRun];
  return run ? { run } : { say: "That is all." };
}

function plan(system: string, conversation: string): string[] | undefined {
  if (!conversation.includes(GOAL) || !conversation.includes(CONTRACT)) return undefined;
  const write = (value: string): string => `sed -i 's|return .*|return ${value};|' price.mjs`;

  if (system.includes("You turn a contract into a small, working change")) {
    if (!conversation.includes("Last handoff")) {
      return [
        write("(cents * (100 - percent)) / 100"),
        "baton done --summary 'Apply the discount'",
      ];
    }
    if (!conversation.includes(FAILURE)) return undefined;
    return [
      write("Math.floor((cents * (100 - percent)) / 100)"),
      "baton bus send reviewer 'Mind the rounding.'",
      `baton done --summary '${SUMMARY}'`,
    ];
  }
  const isReviewer = system.includes("You decide whether a change meets its contract");
  if (!isReviewer || !conversation.includes(SUMMARY) || conversation.includes(FAILURE)) {
    return undefined;
  }
  const heard = conversation.includes("Mind the rounding.");
  return [
    "git diff origin/main",
    heard && conversation.includes("+  return Math.floor")
      ? "baton bus send owner 'Ready for you.' && baton done --summary 'Meets the contract'"
      : "baton reject --feedback 'I was not told enough'",
  ];
}
