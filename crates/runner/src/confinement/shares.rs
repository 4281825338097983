//! What of the user's home a confined process is given.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use baton_model::environment::Environment;
use baton_model::runtime::Runtime;

/// Each a place in a home, and the user's own.
type Pairs = Vec<(PathBuf, PathBuf)>;

/// One folder of the user's.
struct Share {
    /// Where it is in a home.
    folder: &'static str,
    /// The variable that moves it, and the rest of its path from there.
    moved_by: (&'static str, &'static str),
    /// Read-only. `*.md` is each Markdown file, since instructions include one another.
    entries: &'static str,
    /// Kept in step both ways, since a refreshed token voids the old one.
    sign_in: &'static str,
}

const fn share(
    folder: &'static str,
    moved_by: (&'static str, &'static str),
    entries: &'static str,
    sign_in: &'static str,
) -> Share {
    Share { folder, moved_by, entries, sign_in }
}

const TOOLS: [Share; 3] = [
    share(
        "",
        ("HOME", ""),
        ".gitconfig .gitignore .gitignore_global .npmrc .yarnrc.yml .pip .condarc .tool-versions .agents \
         .rustup .nvm .pyenv .rbenv .asdf .volta .sdkman .nix-profile .local/share/mise .local/share/fnm .local/share/uv/python \
         .local/lib/python*",
        "",
    ),
    share(
        ".config",
        ("XDG_CONFIG_HOME", ""),
        "git/config git/ignore git/attributes pip uv mise go",
        "",
    ),
    share(".cargo", ("CARGO_HOME", ""), "config.toml config env", ""),
];

const CLAUDE: Share = share(
    ".claude",
    ("CLAUDE_CONFIG_DIR", ""),
    "*.md settings.json skills agents commands rules hooks plugins output-styles",
    ".credentials.json",
);
const CODEX: Share = share(
    ".codex",
    ("CODEX_HOME", ""),
    "*.md config.toml rules prompts agents skills/*",
    "auth.json",
);
const GEMINI: Share = share(
    ".gemini",
    ("GEMINI_CLI_HOME", ".gemini"),
    "*.md settings.json .env google_accounts.json skills extensions policies commands agents",
    "oauth_creds.json",
);
const PI: Share = share(
    ".pi/agent",
    ("PI_CODING_AGENT_DIR", ""),
    "*.md settings.json models.json skills extensions prompts bin",
    "auth.json",
);
const OPENCODE: [Share; 3] = [
    share(".local/share/opencode", ("XDG_DATA_HOME", "opencode"), "", "auth.json"),
    share(
        ".config/opencode",
        ("XDG_CONFIG_HOME", "opencode"),
        "*.md opencode.json opencode.jsonc config.json agent agents command commands skill skills plugin plugins tool tools",
        "",
    ),
    Share { entries: "CLAUDE.md skills", sign_in: "", ..CLAUDE },
];

/// The first holds its sign-in.
fn shares(runtime: Runtime) -> &'static [Share] {
    match runtime {
        Runtime::Claude => &[CLAUDE],
        Runtime::Codex => &[CODEX],
        Runtime::Gemini => &[GEMINI],
        Runtime::Pi => &[PI],
        Runtime::OpenCode => &OPENCODE,
        _ => &[],
    }
}

impl Share {
    fn place(&self, environment: &Environment) -> Option<PathBuf> {
        let under = |name: &str, rest| {
            Some(PathBuf::from(environment.get(name).filter(|it| !it.is_empty())?).join(rest))
        };
        under(self.moved_by.0, self.moved_by.1).or_else(|| under("HOME", self.folder))
    }

    fn pairs(&self, patterns: &str, environment: &Environment) -> Pairs {
        let Some(place) = self.place(environment) else { return Vec::new() };
        let names = patterns.split_whitespace().flat_map(|pattern| {
            let Some((start, ending)) = pattern.split_once('*') else {
                return vec![pattern.to_owned()];
            };
            let (folder, start) = start.split_at(start.rfind('/').map_or(0, |at| at + 1));
            let found = fs::read_dir(place.join(folder)).into_iter().flatten().flatten();
            let found = found.filter_map(|entry| entry.file_name().into_string().ok());
            found
                .filter(|name| {
                    name.starts_with(start) && name.ends_with(ending) && !name.starts_with('.')
                })
                .map(|name| format!("{folder}{name}"))
                .collect()
        });
        names.map(|name| (PathBuf::from(self.folder).join(&name), place.join(name))).collect()
    }
}

/// Its links, and its sign-in files.
pub fn of(runtime: Runtime, environment: &Environment) -> (Pairs, Pairs) {
    let all = || TOOLS.iter().chain(shares(runtime));
    let links =
        all().flat_map(|share| share.pairs(share.entries, environment)).filter(|it| it.1.exists());
    (links.collect(), all().flat_map(|share| share.pairs(share.sign_in, environment)).collect())
}

/// The other files that the user's settings for git name.
pub fn included_by_git(environment: &Environment) -> Vec<PathBuf> {
    let keys = r"^include(if\..*)?\.path$|^core\.(excludes|attributes)file$";
    let options = [
        "config",
        "--global",
        "--includes",
        "--null",
        "--show-origin",
        "--type=path",
        "--get-regexp",
        keys,
    ];
    let output =
        Command::new(&*crate::git::PROGRAM).env_clear().envs(environment).args(options).output();
    let output =
        String::from_utf8_lossy(&output.map(|it| it.stdout).unwrap_or_default()).into_owned();
    let fields: Vec<&str> = output.split('\0').collect();
    let file = |pair: &[&str]| {
        Some(Path::new(pair[0].strip_prefix("file:")?).parent()?.join(pair[1].split_once('\n')?.1))
    };
    fields.chunks_exact(2).filter_map(file).collect()
}

/// Where the user keeps that CLI's sign-in and settings.
pub fn users_folder(runtime: Runtime, environment: &Environment) -> Option<PathBuf> {
    shares(runtime).first()?.place(environment)
}

pub fn is_signed_in(runtime: Runtime, environment: &Environment) -> bool {
    of(runtime, environment)
        .1
        .iter()
        .any(|it| fs::metadata(&it.1).is_ok_and(|file| file.len() > "{}\n".len() as u64))
}

/// Whether the variable would lead out of its home.
pub fn is_moved(name: &str) -> bool {
    let all = TOOLS.iter().chain(Runtime::ALL.iter().flat_map(|&it| shares(it)));
    all.map(|share| share.moved_by.0).chain(["XDG_CACHE_HOME", "GOPATH"]).any(|it| it == name)
}

/// The toolchains and certificates that its variables name.
pub fn named_by(environment: &Environment) -> Vec<PathBuf> {
    const NAMES: &str = "RUSTUP_HOME NVM_DIR PYENV_ROOT JAVA_HOME GOROOT SSL_CERT_DIR SSL_CERT_FILE \
                         NODE_EXTRA_CA_CERTS OPENCODE_CONFIG GOOGLE_APPLICATION_CREDENTIALS";
    NAMES.split_whitespace().filter_map(|name| environment.get(name)).map(PathBuf::from).collect()
}
