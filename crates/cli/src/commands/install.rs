//! Puts Baton where other programs look for it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::output::remark;
use crate::session::Session;
use crate::{A2a, Baton, TOOLS};

const SKILL: &str = include_str!("../../../../templates/skill/SKILL.md");

pub fn link(session: &Session, folder: &Path) -> Result<()> {
    let program = std::env::current_exe()?;
    let links = TOOLS.map(|name| folder.join(name));
    for link in &links {
        let is_ours =
            fs::read_link(link).is_ok_and(|target| target.ends_with("baton") || target == program);
        make_room(link, is_ours)?;
        std::os::unix::fs::symlink(&program, link)
            .with_context(|| format!("cannot make {}", link.display()))?;
    }
    show_paths(session, &links)
}

pub fn skill(session: &Session, folder: Option<PathBuf>) -> Result<()> {
    let home = dirs::home_dir().context("there is no home folder")?;
    let folders = folder.map_or_else(
        || vec![home.join(".claude/skills"), home.join(".agents/skills")],
        |one| vec![one],
    );
    let mut files = Vec::new();
    for skill in folders.iter().map(|folder| folder.join("a2a")) {
        let file = skill.join("SKILL.md");
        // Through a link, this would be someone's checkout of another skill.
        if skill.is_symlink() {
            make_room(&skill, false)?;
        }
        make_room(&file, fs::read_to_string(&file).is_ok_and(|text| text == SKILL))?;
        fs::write(&file, SKILL).with_context(|| format!("cannot write {}", file.display()))?;
        files.push(file);
    }
    show_paths(session, &files)
}

pub fn completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Baton::command(), "baton", &mut script);
    clap_complete::generate(shell, &mut <A2a>::command(), "a2a", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

/// What is not ours is moved aside, never deleted.
fn make_room(path: &Path, is_ours: bool) -> Result<()> {
    let clear = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        if is_ours {
            fs::remove_file(path)?;
        } else if path.symlink_metadata().is_ok() {
            let mut names =
                (1..).map(|number| path.with_added_extension(format!("before-baton-{number}")));
            let aside = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
            ensure!(!path.is_dir() || path.is_symlink(), "it is a folder");
            fs::rename(path, &aside)?;
            remark(&format!("Moved {} to {}", path.display(), aside.display()));
        }
        Ok(())
    };
    clear().with_context(|| format!("cannot replace {}", path.display()))
}

fn show_paths(session: &Session, paths: &[PathBuf]) -> Result<()> {
    session
        .output
        .show(&paths, |paths| paths.iter().map(|path| format!("{}\n", path.display())).collect())
}
