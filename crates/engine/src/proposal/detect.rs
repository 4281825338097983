//! Guesses a repository's commands from the files at its top.

use baton_model::proposal::Recipe;
use baton_model::{Result, text};
use baton_runner::git::Mirror;
use serde_json::Value;

/// A lockfile, its package manager, and the command that installs just what it says.
const NODE: [(&str, &str, &str); 7] = [
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    (".yarnrc.yml", "yarn", "yarn install --immutable"),
    ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci"),
    ("package.json", "npm", "npm install --no-package-lock"),
];

/// The files that have to be there, the set-up, and the check.
const OTHERS: [(&[&str], &str, &str); 5] = [
    (&["Cargo.toml", "Cargo.lock"], "cargo fetch --locked", "cargo test --locked --workspace"),
    (&["Cargo.toml"], "", "cargo test --workspace"),
    (&["go.mod"], "go mod download", "go test ./..."),
    (&["uv.lock"], "uv sync --frozen", "uv run --frozen pytest"),
    (&["poetry.lock"], "poetry install", "poetry run pytest"),
];

pub async fn recipe(mirror: &Mirror, commit: &str) -> Result<Recipe> {
    let files = mirror.files(commit).await?;
    let read = async |name: &str| {
        let Some(object) = files.get(name) else { return Ok(String::new()) };
        let bytes = mirror.read(object, text::MAX_DOCUMENT).await?.unwrap_or_default();
        Result::Ok(text::normalize(&String::from_utf8_lossy(&bytes)))
    };
    let mut recipe = match NODE.iter().find(|it| files.contains_key(it.0)) {
        Some((_, manager, install)) => node(
            &serde_json::from_str(&read("package.json").await?).unwrap_or_default(),
            manager,
            install,
        ),
        None => Recipe::default(),
    };
    if let Some((_, set_up, check)) =
        OTHERS.iter().find(|it| it.0.iter().all(|name| files.contains_key(*name)))
    {
        let both = [recipe.set_up.as_str(), set_up].into_iter().filter(|it| !it.is_empty());
        recipe.set_up = Vec::from_iter(both).join(" && ");
        recipe.checks.push((*check).to_owned());
    }
    if recipe.checks.is_empty() && read("Makefile").await?.lines().any(|it| it.starts_with("test:"))
    {
        recipe.checks.push("make test".to_owned());
    }
    let is_local_setting = |path: &String| {
        let name = path.rsplit('/').next().unwrap_or_default();
        name.strip_prefix(".env").is_some_and(|rest| {
            rest.split('.').all(|it| ["", "local", "test", "development"].contains(&it))
        })
    };
    // A bare repository has no files of its own.
    recipe.copies = mirror
        .origin
        .ignored()
        .await
        .unwrap_or_default()
        .into_iter()
        .filter(is_local_setting)
        .take(100)
        .collect();
    Ok(recipe)
}

fn node(package: &Value, manager: &str, install: &str) -> Recipe {
    // What `npm init` writes only fails.
    let script = |name: &str| {
        package["scripts"][name].as_str().filter(|it| !it.contains("no test specified"))
    };
    let run = |name: &str| format!("{manager} run {name}");
    let mut checks = Vec::from_iter(
        ["lint", "typecheck", "build", "test"]
            .into_iter()
            .filter(|it| script(it).is_some())
            .map(run),
    );
    checks.extend(match (script("test"), manager) {
        (None, "pnpm") => Some("pnpm --recursive --if-present run test".to_owned()),
        (None, "npm") if !package["workspaces"].is_null() => {
            Some("npm run test --workspaces --if-present".to_owned())
        }
        _ => None,
    });
    let preview = ["dev", "start"].into_iter().find_map(|name| {
        // These take no notice of the variable.
        let needs_option =
            ["vite", "astro", "ng", "webpack"].contains(&script(name)?.split(' ').next()?);
        let divider = if manager == "npm" { " --" } else { "" };
        Some(if needs_option { format!("{}{divider} --port $PORT", run(name)) } else { run(name) })
    });
    Recipe {
        set_up: install.to_owned(),
        checks,
        copies: Vec::new(),
        preview: preview.unwrap_or_default(),
    }
}
