import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

const HERE = import.meta.dirname;
export const TARGET = process.env.CARGO_TARGET_DIR ?? resolve(HERE, "../../target");
const BINARY = process.env.BATON_BINARY ?? join(TARGET, "debug/baton");

/** These and the tools are the only programs on the PATH, so no other agent CLI can start. */
const AGENT_CLIS = ["claude", "codex", "gemini", "opencode", "pi"];
const TOOLS = "bash cat chmod env gh git grep ls mkdir mv node rm rmdir sed seq sh sleep touch tr";

/** A server with a home, a data folder and a PATH of its own. */
export class Baton {
  readonly root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "baton-")));
  readonly repository = join(this.root, "shop");
  readonly home = join(this.root, "home");
  readonly program = BINARY;
  url = "http://127.0.0.1:0";
  link = "";
  /** The server's warnings and errors. */
  log = "";
  readonly env: Record<string, string>;
  private server?: ChildProcess;
  private readonly runners: ChildProcess[] = [];

  constructor(modelUrl: string) {
    const [tools, home] = [join(this.root, "tools"), this.home];
    for (const folder of [tools, home, this.repository]) fs.mkdirSync(folder);
    for (const tool of TOOLS.split(" ")) fs.symlinkSync(locate(tool), join(tools, tool));
    for (const cli of AGENT_CLIS)
      fs.symlinkSync(resolve(HERE, "../node_modules/.bin", cli), join(tools, cli));
    const price = { input: 3, output: 15 };
    const provider = {
      baseUrl: modelUrl,
      api: "anthropic-messages",
      apiKey: "dummy",
      models: [{ id: "m", cost: { ...price, cacheRead: 0, cacheWrite: 0 } }],
    };
    const scripted = {
      npm: "@ai-sdk/anthropic",
      options: { baseURL: `${modelUrl}/v1`, apiKey: "dummy" },
      models: { m: { limit: { context: 100_000, output: 10_000 }, cost: price } },
    };
    writeFiles(home, {
      ".pi/agent/models.json": JSON.stringify({ providers: { scripted: provider } }),
      ".gemini/settings.json": JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false },
      }),
      ".codex/config.toml": `model_provider = "scripted"
        check_for_update_on_startup = false
        chatgpt_base_url = "${modelUrl}"
        analytics.enabled = false
        features.plugins = false
        features.apps = false
        model_providers.scripted = { name = "scripted", base_url = "${modelUrl}/v1", env_key = "OPENAI_API_KEY" }\n`,
    });
    this.env = {
      PATH: tools,
      HOME: home,
      SHELL: join(tools, "bash"),
      BATON_HOME: join(this.root, "data"),
      ANTHROPIC_BASE_URL: modelUrl,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_AUTOUPDATER: "1",
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        provider: { scripted },
        enabled_providers: ["scripted"],
      }),
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      OPENAI_API_KEY: "dummy",
      CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${modelUrl}/oauth/token`,
      GEMINI_API_KEY: "dummy",
      GOOGLE_GEMINI_BASE_URL: modelUrl,
      PI_OFFLINE: "1",
      PI_TELEMETRY: "0",
    };
  }

  /** On the port that it had before, if it has run before. */
  async start(): Promise<void> {
    const options = ["serve", "--json", "--listen", new URL(this.url).host];
    const server = spawn(BINARY, options, { env: this.env, stdio: ["ignore", "pipe", "pipe"] });
    this.server = server;
    server.stderr.on("data", (text) => {
      this.log += text;
      process.stderr.write(text);
    });
    const [greeting] = await once(createInterface(server.stdout), "line");
    ({ url: this.url, link: this.link } = JSON.parse(greeting));
    await this.cli("link", join(this.root, "tools"));
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    if (this.server?.kill(signal)) await once(this.server, "exit");
  }

  /** With a data folder of its own, and the same agent CLIs. */
  startRunner(name: string, token: string, ...options: string[]): ChildProcess {
    const env = { ...this.env, BATON_HOME: join(this.root, name), BATON_TOKEN: token };
    const runner = spawn(BINARY, ["runner", "--url", this.url, ...options], {
      env,
      stdio: "ignore",
    });
    this.runners.push(runner);
    return runner;
  }

  async remove(): Promise<void> {
    for (const runner of this.runners) if (runner.kill()) await once(runner, "exit");
    await this.stop();
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  cli(...words: string[]): Promise<string> {
    return this.execute(BINARY, words);
  }

  /** Runs in the user's repository. */
  sh(script: string): Promise<string> {
    return this.execute("sh", ["-ec", script]);
  }

  async createRepository(files: Record<string, string>): Promise<void> {
    writeFiles(this.repository, files);
    await this.sh(`git config --global user.name User; git config --global user.email user@example.com
      git init -qb main; git add .; git commit -qm First`);
  }

  /** With the user's HOME opened to its members, so that a test can meet them there. */
  async addTeam(team: object, project = "shop"): Promise<void> {
    await this.addConfinedTeam(team, project);
    await this.cli("project", "set", "--allow-write", this.home, "--project", project);
  }

  async addConfinedTeam(team: object, project = "shop"): Promise<void> {
    const file = join(this.root, "team.yaml");
    fs.writeFileSync(file, JSON.stringify(team));
    await this.cli("team", "add", file, "--project", project);
  }

  private async execute(program: string, words: string[]): Promise<string> {
    const options = { env: this.env, cwd: this.repository };
    return (await promisify(execFile)(program, words, options)).stdout.trim();
  }
}

/** A team member that runs a shell script, with its brief in `$brief`. */
export function scripted(id: string, role: string, script: string): object {
  return { id, role, command: ["sh", "-ec", `brief=$(cat)\n${script}`] };
}

/** For a member's script: waits until the test makes this file in HOME. */
export function waitFor(name: string): string {
  return `until [ -e "$HOME/${name}" ]; do sleep 0.1; done`;
}

export function writeFiles(folder: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
    fs.writeFileSync(join(folder, name), text);
  }
}

function locate(program: string): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = folders.map((folder) => join(folder, program)).find(fs.existsSync);
  if (!found) throw new Error(`${program} is not on the PATH`);
  return found;
}
