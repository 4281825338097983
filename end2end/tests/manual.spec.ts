// The examples of the README and the guide, taken from the Markdown and typed into a shell.

import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Baton } from "../support/baton.ts";
import { FILES } from "../support/discount.ts";
import { expect, test } from "../support/fixtures.ts";
import type { Script } from "../support/model.ts";

const ROOT = resolve(import.meta.dirname, "../..");
const read = (path: string): string => readFileSync(resolve(ROOT, path), "utf8");

/** Does as a reader does with `ID`: puts in the review that the last output has named. */
const READER = `
baton() {
  for word; do
    shift
    [ "$word" != ID ] || word=$(sed -n 's/.* review show \\([0-9]*\\).*/\\1/p' ~/screen | sed '$!d')
    set -- "$@" "$word"
  done
  command baton "$@"
}
exec >>~/screen 2>&1`;
const NEXT = "-- the next example --";

interface Example {
  commands: string;
  /** The lines that the page says they print. */
  shown: string[];
}

function examples(page: string): Example[] {
  const found: Example[] = [];
  for (const [, language, text = ""] of read(page).matchAll(/^```(sh|text)\n(.*?)^```$/gms)) {
    if (language === "sh") found.push({ commands: text, shown: [] });
    else found.at(-1)?.shown.push(...text.trimEnd().split("\n"));
  }
  return found;
}

/** In one shell, which stops at the first command that fails. Returns all that was printed. */
async function follow(baton: Baton, folder: string, all: Example[]): Promise<string> {
  symlinkSync(baton.program, join(baton.root, "tools/baton"));
  const script = all.map((it) => it.commands).join(`echo '${NEXT}'\n`);
  const failure = await baton.sh(`${READER}\ncd '${folder}'\n${script}`).then(() => "", String);
  const screen = read(join(baton.home, "screen"));
  expect(failure, screen).toBe("");

  const withoutCommits = (text: string): string => text.replace(/\b[0-9a-f]{8}\b/g, "COMMIT");
  for (const [at, printed] of screen.split(NEXT).entries()) {
    const shown = all[at]?.shown.map(withoutCommits) ?? [];
    expect(withoutCommits(printed).split("\n")).toEqual(expect.arrayContaining(shown));
  }
  return screen;
}

/** An engineer that runs the command that fits what it was told, and a reviewer that agrees. */
function pair(work: (conversation: string) => string): Script {
  return ({ system, conversation, commandsRun }) => {
    if (commandsRun > 0) return { say: "Finished." };
    const command = system.includes("Your role: engineer") ? work(conversation) : "true";
    return { run: `${command} && baton done --summary 'Meets the contract'` };
  };
}

test("the guide leads from the demo to a merge, and only its real run asks a model", async ({
  baton,
  model,
}) => {
  await baton.sh(
    "git config --global user.name User; git config --global user.email u@example.com",
  );
  const goals = new Set<string | undefined>();
  const team = pair((conversation) =>
    conversation.includes("Add a test for the name")
      ? `echo 'sh greet.sh Ada | grep Ada' >>test.sh`
      : `echo 'echo "Hello\${1:+, $1}"' >greet.sh`,
  );
  model.script = (prompt) => {
    goals.add(/# Task \d+: (.*)/.exec(prompt.conversation)?.[1]);
    return team(prompt);
  };
  const screen = await follow(baton, baton.home, examples("docs/guide.md"));

  expect(screen).toMatch(/^Claude Code +ok /m);
  expect([...goals]).toEqual(["Greet people by name"]);
  expect(await baton.sh("git -C ~/greeter log --first-parent --format=%s")).toBe(
    "Greet people by name\nSay hello",
  );
  expect(await baton.sh("cat ~/greeter/test.sh")).toContain("grep Ada");
});

test("the README's examples lead to a merge, and to a rehearsal", async ({ baton, model }) => {
  await baton.createRepository(FILES);
  model.script = pair(() => "echo 'name,total' >report.csv");
  // The first builds Baton and runs these tests.
  const [build, ...rest] = examples("README.md");
  expect(build?.commands).toMatch(/^cargo run .*\nscripts\/test .*\n$/);
  const rehearsals = read("README.md").match(/(?<=`)baton run [^`]*--rehearse[^`]*/g) ?? [];
  expect(rehearsals).not.toEqual([]);
  const inline = rehearsals.map((it) => ({ commands: `${it}\n`, shown: [] }));
  await follow(baton, baton.repository, [...rest, ...inline]);

  await baton.cli("task", "wait", "1");
  expect(await baton.sh("git show main:report.csv")).toBe("name,total");
});

test("each link in the manual leads to a file and a heading that exist", () => {
  const anchor = (heading: string): string =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const pages = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));
  const broken: string[] = [];
  for (const page of ["README.md", ...pages.map((name) => `docs/${name}`)]) {
    for (const [link, path, heading] of read(page).matchAll(/\]\(([^):#]*)(?:#([^)]+))?\)/g)) {
      const file = path ? resolve(ROOT, dirname(page), path) : resolve(ROOT, page);
      const headings = () => read(file).match(/(?<=^#+ ).*/gm) ?? [];
      if (!existsSync(file) || (heading && !headings().map(anchor).includes(heading)))
        broken.push(`${page}: ${link}`);
    }
  }
  expect(broken).toEqual([]);
});

test("each test that the page on reliability names exists", () => {
  const named = [...read("docs/reliability.md").matchAll(/\]\((\.\.\/[^)]+)\) `([^`]+)`/g)];
  expect(named).not.toEqual([]);
  const missing = named.filter(([, path = "", name]) => {
    const source = read(join("docs", path));
    return ![`fn ${name}(`, `"${name}"`, `${name}\``].some((it) => source.includes(it));
  });
  expect(missing.map(([text]) => text)).toEqual([]);
});
