// Stands in for GitHub's REST API, as its documentation describes it, over a real bare repository.
// The real `gh` reaches it through a Unix socket, so nothing leaves the machine.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { type Baton, writeFiles } from "./baton.ts";

const HOST = "github.localhost";
const API = `http://api.${HOST}`;
const REPOSITORY = "acme/shop";
const TOKEN = "dummy";
/** Far below GitHub's hundred, so that every list has pages. */
const PAGE = 7;

type Fields = Record<string, unknown>;
type Answer = { status?: number; headers?: Record<string, string>; body: unknown };

export interface Issue {
  number: number;
  title: string;
  body: string | null;
  labels: string[];
  comments: string[];
  state: "open" | "closed";
}

export interface Pull {
  number: number;
  title: string;
  body: string;
  head: string;
  base: string;
  state: "open" | "closed";
  mergedAs?: string;
  reviews: Fields[];
  comments: Fields[];
}

export class GitHub {
  readonly issues: Issue[] = [];
  readonly pulls: Pull[] = [];
  /** By commit. */
  readonly checkRuns: Record<string, Fields[]> = {};
  readonly logs: Record<number, string> = {};
  /** Each refuses the next request that it matches. */
  limits: { on: RegExp; kind: "primary" | "secondary" }[] = [];
  /** The requests that came before a rate limit was over. */
  readonly impatient: string[] = [];
  readonly statuses: number[] = [];
  mayPush = true;
  private limited?: { on: RegExp; until: number };
  private readonly baton: Baton;
  private readonly bare: string;
  private readonly server = createServer((request, response) => {
    this.serve(request, response).catch((error) => response.writeHead(500).end(String(error)));
  });

  constructor(baton: Baton) {
    this.baton = baton;
    this.bare = join(baton.root, "github.git");
  }

  /** Publishes the user's repository, with a protected main branch. */
  async start(): Promise<void> {
    const socket = join(this.baton.root, "github.sock");
    await once(this.server.listen(socket), "listening");
    writeFiles(this.baton.home, { ".config/gh/config.yml": `http_unix_socket: ${socket}\n` });
    Object.assign(this.baton.env, { GH_HOST: HOST, GH_TOKEN: TOKEN });
    await this.baton.sh(`git clone -q --bare . '${this.bare}'; mkdir -p '${this.bare}/hooks'
      printf '#!/bin/sh\n! grep refs/heads/main\n' >'${this.bare}/hooks/pre-receive'
      chmod +x '${this.bare}/hooks/pre-receive'
      git remote add origin https://${HOST}/${REPOSITORY}.git
      git config --global 'url.${this.bare}.insteadOf' https://${HOST}/${REPOSITORY}.git`);
    await this.baton.stop();
    await this.baton.start();
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  git(...words: string[]): string {
    const options = { env: this.baton.env, encoding: "utf8", stdio: "pipe" } as const;
    return execFileSync("git", ["--git-dir", this.bare, ...words], options).trim();
  }

  addIssue(title: string, more: Partial<Issue> = {}): void {
    const number = this.issues.length + 1;
    this.issues.push({
      number,
      title,
      body: null,
      labels: [],
      comments: [],
      state: "open",
      ...more,
    });
  }

  /** Squashes it onto its base, unless it conflicts. */
  merge(pull: Pull): void {
    const tree = this.mergedTree(pull);
    if (!tree) return;
    pull.mergedAs = this.git("commit-tree", tree, "-p", pull.base, "-m", pull.title);
    this.git("update-ref", `refs/heads/${pull.base}`, pull.mergedAs);
    pull.state = "closed";
    const closed = Number(/^Closes acme\/shop#(\d+)/.exec(pull.body)?.[1]);
    for (const issue of this.issues.filter((it) => it.number === closed)) issue.state = "closed";
  }

  private mergedTree(pull: Pull): string | undefined {
    try {
      return this.git("merge-tree", "--write-tree", pull.base, pull.head);
    } catch {
      return undefined;
    }
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(request.url ?? "", API);
    const [line, sent] = [`${request.method} ${url.pathname}`, await text(request)];
    const isSignedIn = request.headers.authorization === `token ${TOKEN}`;
    const {
      status = 200,
      headers = {},
      body,
    } = isSignedIn
      ? (this.refusal(line + url.search) ?? this.answer(line, url, sent ? JSON.parse(sent) : {}))
      : { status: 401, body: { message: "Bad credentials" } };
    const isText = typeof body === "string";
    const content = isText ? body : JSON.stringify(body);
    const etag = `W/"${createHash("sha1").update(content).digest("hex")}"`;
    const isSame = status === 200 && request.headers["if-none-match"] === etag;
    this.statuses.push(isSame ? 304 : status);
    const type = isText ? "text/plain" : "application/json; charset=utf-8";
    response.writeHead(isSame ? 304 : status, { "content-type": type, etag, ...headers });
    response.end(isSame ? undefined : content);
  }

  private refusal(request: string): Answer | undefined {
    if (this.limited?.on.test(request) && Date.now() < this.limited.until)
      this.impatient.push(request);
    const limit = this.limits.find((it) => it.on.test(request));
    if (!limit) return undefined;
    this.limits = this.limits.filter((it) => it !== limit);
    const reset = Math.ceil(Date.now() / 1000) + 1;
    this.limited = { on: limit.on, until: Date.now() + 1000 };
    const headers: Record<string, string> =
      limit.kind === "primary"
        ? { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(reset) }
        : { "retry-after": "1" };
    return {
      status: limit.kind === "primary" ? 403 : 429,
      headers,
      body: { message: "API rate limit exceeded" },
    };
  }

  private answer(line: string, url: URL, sent: Fields): Answer {
    const [, id = "", rest = ""] = /\/(\d+|\w{40})(?:\/(.*))?$/.exec(line) ?? [];
    const route = line
      .replace(`/repos/${REPOSITORY}`, "~")
      .replace(/\/(\d+|\w{40})(\/.*)?$/, "/ID");
    const pull = this.pulls.find((it) => it.number === Number(id));
    switch (`${route} ${rest}`.trim()) {
      case "GET ~":
        return { body: { full_name: REPOSITORY, permissions: { push: this.mayPush } } };
      case "GET /search/issues":
        return this.search(url);
      case "GET ~/issues/ID comments":
        return page(
          url,
          this.issues[Number(id) - 1].comments.map((body) => ({
            body,
            user: { login: "visitor" },
          })),
        );
      case "GET ~/pulls": {
        const own = this.pulls.filter((it) => `acme:${it.head}` === url.searchParams.get("head"));
        return page(
          url,
          own.map((it) => this.describe(it)),
        );
      }
      case "POST ~/pulls":
        return this.open(sent);
      case "GET ~/pulls/ID":
      case "PATCH ~/pulls/ID":
        return pull ? { body: this.describe(Object.assign(pull, sent)) } : MISSING;
      case "GET ~/pulls/ID reviews":
        return page(url, pull?.reviews ?? []);
      case "GET ~/pulls/ID comments":
        return page(url, pull?.comments ?? []);
      case "GET ~/commits/ID check-runs":
        return page(url, this.checkRuns[id] ?? [], "check_runs");
      case "GET ~/commits/ID status":
        return page(url, [], "statuses");
      case "GET ~/actions/jobs/ID logs":
        return { status: 302, headers: { location: `${API}/downloads/${id}` }, body: "" };
      case "GET /downloads/ID":
        return { body: this.logs[Number(id)] };
      default:
        return MISSING;
    }
  }

  private search(url: URL): Answer {
    const holds = (issue: Issue, term: string): boolean =>
      [`repo:${REPOSITORY}`, "is:issue", `is:${issue.state}`].includes(term) ||
      issue.labels.some((it) => term === `label:${it}`);
    const terms = url.searchParams.get("q")?.split(" ") ?? [];
    const found = this.issues.filter((issue) => terms.every((term) => holds(issue, term)));
    const items = found.map((issue) => ({
      ...issue,
      labels: issue.labels.map((name) => ({ name })),
      comments: issue.comments.length,
      user: { login: "reporter" },
      repository_url: `${API}/repos/${REPOSITORY}`,
      html_url: `https://${HOST}/${REPOSITORY}/issues/${issue.number}`,
    }));
    return page(url, items, "items");
  }

  private open(sent: Fields): Answer {
    if (this.pulls.some((it) => it.head === sent.head && it.state === "open")) {
      const errors = [{ message: "A pull request already exists" }];
      return { status: 422, body: { message: "Validation Failed", errors } };
    }
    const pull = {
      ...sent,
      number: 1000 + this.pulls.length,
      state: "open",
      reviews: [],
      comments: [],
    } as unknown as Pull;
    const body = this.describe(pull);
    this.pulls.push(pull);
    return { status: 201, body };
  }

  private describe(pull: Pull): Fields {
    return {
      number: pull.number,
      state: pull.state,
      html_url: `https://${HOST}/${REPOSITORY}/pull/${pull.number}`,
      head: { ref: pull.head, sha: this.git("rev-parse", pull.head) },
      merged: Boolean(pull.mergedAs),
      merged_at: pull.mergedAs ? "2027-01-01T00:00:00Z" : null,
      merge_commit_sha: pull.mergedAs ?? null,
      mergeable: pull.state === "open" ? Boolean(this.mergedTree(pull)) : null,
    };
  }
}

const MISSING: Answer = { status: 404, body: { message: "Not Found" } };

/** As a bare list, or in `field` beside the total. */
function page(url: URL, all: unknown[], field?: string): Answer {
  const number = Number(url.searchParams.get("page") ?? 1);
  const items = all.slice((number - 1) * PAGE, number * PAGE);
  const link = (to: number, name: string): string => {
    url.searchParams.set("page", String(to));
    return `<${url}>; rel="${name}"`;
  };
  const links = [
    ...(number > 1 ? [link(number - 1, "prev")] : []),
    ...(number * PAGE < all.length
      ? [link(number + 1, "next"), link(Math.ceil(all.length / PAGE), "last")]
      : []),
  ];
  const body = field
    ? { total_count: all.length, incomplete_results: false, [field]: items }
    : items;
  return { headers: links.length ? { link: links.join(", ") } : {}, body };
}
