import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

const HERE = import.meta.dirname;
const TARGET = process.env.CARGO_TARGET_DIR ?? resolve(HERE, "../../target");
const BINARY = process.env.BATON_BINARY ?? join(TARGET, "debug/baton");

/** These and the tools are the only programs on the PATH, so no other agent CLI can start. */
const AGENT_CLIS = ["claude", "opencode", "pi"];
const TOOLS = "bash cat chmod env git grep ls mkdir mv node rm rmdir sed seq sh sleep touch tr";

/** A server with a home, a data folder and a PATH of its own. */
export class Baton {
  readonly root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "baton-")));
  readonly repository = join(this.root, "shop");
  readonly program = BINARY;
  url = "http://127.0.0.1:0";
  link = "";
  private readonly env: Record<string, string>;
  private server?: ChildProcess;

  constructor(modelUrl: string) {
    const [tools, home] = [join(this.root, "tools"), join(this.root, "home")];
    for (const folder of [tools, home, this.repository]) fs.mkdirSync(folder);
    for (const tool of TOOLS.split(" ")) fs.symlinkSync(locate(tool), join(tools, tool));
    for (const cli of AGENT_CLIS)
      fs.symlinkSync(resolve(HERE, "../node_modules/.bin", cli), join(tools, cli));
    const provider = {
      baseUrl: modelUrl,
      api: "anthropic-messages",
      apiKey: "dummy",
      models: [{ id: "m" }],
    };
    fs.writeFileSync(
      join(this.root, "models.json"),
      JSON.stringify({ providers: { scripted: provider } }),
    );
    const scripted = {
      npm: "@ai-sdk/anthropic",
      options: { baseURL: `${modelUrl}/v1`, apiKey: "dummy" },
      models: { m: {} },
    };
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
      PI_CODING_AGENT_DIR: this.root,
      PI_OFFLINE: "1",
      PI_TELEMETRY: "0",
    };
  }

  /** On the port that it had before, if it has run before. */
  async start(): Promise<void> {
    const options = ["serve", "--json", "--listen", new URL(this.url).host];
    const server = spawn(BINARY, options, { env: this.env, stdio: ["ignore", "pipe", "inherit"] });
    this.server = server;
    const [greeting] = await once(createInterface(server.stdout), "line");
    ({ url: this.url, link: this.link } = JSON.parse(greeting));
    await this.cli("link", join(this.root, "tools"));
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    if (this.server?.kill(signal)) await once(this.server, "exit");
  }

  async remove(): Promise<void> {
    await this.stop();
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  cli(...words: string[]): Promise<string> {
    return this.execute(BINARY, words);
  }

  /** Runs in the user's repository. Members share its HOME, so tests and members meet there. */
  sh(script: string): Promise<string> {
    return this.execute("sh", ["-ec", script]);
  }

  async createRepository(files: Record<string, string>): Promise<void> {
    for (const [name, text] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(this.repository, name)), { recursive: true });
      fs.writeFileSync(join(this.repository, name), text);
    }
    await this.sh(`git config --global user.name User; git config --global user.email user@example.com
      git init -qb main; git add .; git commit -qm First`);
  }

  async addTeam(team: object, project?: string): Promise<void> {
    const file = join(this.root, "team.yaml");
    fs.writeFileSync(file, JSON.stringify(team));
    await this.cli("team", "add", file, ...(project ? ["--project", project] : []));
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

function locate(program: string): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = folders.map((folder) => join(folder, program)).find(fs.existsSync);
  if (!found) throw new Error(`${program} is not on the PATH`);
  return found;
}
