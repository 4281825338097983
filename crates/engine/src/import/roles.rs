//! Reads `.claude/agents/*.md`, and the agents, roles and gates of `.ai-pack/`.

use std::collections::HashSet;

use baton_model::team::Role;
use baton_model::{Error, Result, text};

use super::{File, Found, at};
use crate::schedules::interval;
use crate::teams::roles::{self, Fields, split_front_matter};

const FOLDERS: [&str; 3] = ["agents", "roles", "gates"];
/// The gate that holds for every agent.
const GLOBAL_GATE: &str = "global-gates";

pub fn read(files: &[File], found: &mut Found) -> Result<()> {
    let (agents, texts): (Vec<&File>, Vec<&File>) =
        files.iter().partition(|it| it.stem_and_ending().1.starts_with('y'));
    let mut pack = Pack { texts: &texts, used: HashSet::new(), notes: Vec::new() };
    let mut roles = Vec::new();
    for file in agents {
        let yaml = file.text()?;
        roles.push((file, pack.agent(file, &yaml).map_err(at(&file.name))?));
    }
    for file in texts.iter().filter(|it| !pack.used.contains(&it.name)) {
        let (text, (stem, _)) = (file.text()?, file.stem_and_ending());
        match file.under(&FOLDERS) {
            Some("gates") => {
                found.notes.push(format!("{}: left out, as no agent names this gate", file.name))
            }
            _ if text::same(stem, "readme") && files.len() > 1 => {}
            folder if folder == Some("roles") || split_front_matter(&text).is_some() => {
                roles.push((file, roles::parse(stem, &text).map_err(at(&file.name))?));
            }
            _ if files.len() > 1 => {
                found.notes.push(format!("{}: left out, as it has no front matter", file.name))
            }
            _ => {
                return Err(Error::invalid(format!(
                    "{}:1: a role starts with front matter between two '---' lines",
                    file.name
                )));
            }
        }
    }
    found.notes.extend(pack.notes);
    for (file, role) in roles {
        match found.roles.iter().any(|known| known.name == role.name) {
            true => found.notes.push(format!(
                "{}: left out, as another file has the role '{}'",
                file.name, role.name
            )),
            false => found.roles.push(role),
        }
    }
    Ok(())
}

struct Pack<'a> {
    texts: &'a [&'a File],
    used: HashSet<String>,
    notes: Vec<String>,
}

impl Pack<'_> {
    /// Its role file, own instructions, criteria and gates, as one role.
    fn agent(&mut self, file: &File, yaml: &str) -> Result<Role> {
        let fields = Fields::parse(yaml)?;
        if !fields.list("members").is_empty() {
            return Err(Error::invalid("this is a team; add it with `baton team add`"));
        }
        let (context, mut pieces) = (fields.within("context"), Vec::new());
        if let Some(path) = context.text("role_file") {
            let name = path.rsplit('/').next().unwrap_or_default();
            let text = self.text(|it| {
                it.under(&FOLDERS) != Some("gates") && text::same(it.base_name(), name)
            })?;
            let line = yaml.lines().position(|line| line.contains(&path)).unwrap_or(0) + 1;
            let text = text.ok_or_else(|| {
                Error::invalid(format!(
                    "line {line}: {path} is not among the files; import the whole .ai-pack folder"
                ))
            })?;
            pieces.push(split_front_matter(&text).map_or(text.as_str(), |it| it.1).to_owned());
        }
        pieces.extend(context.text("additional_instructions"));
        let criteria: String =
            fields.list("success_criteria").iter().map(|it| format!("- {it}\n")).collect();
        pieces.extend((!criteria.is_empty()).then(|| format!("## Success criteria\n\n{criteria}")));
        let mut gates = context.list("gates");
        gates.retain(|gate| gate != GLOBAL_GATE);
        for gate in [GLOBAL_GATE].into_iter().chain(gates.iter().map(String::as_str)) {
            let unnumbered = |name: &str| {
                name.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-')
                    .trim_end_matches(".md")
                    .to_lowercase()
            };
            match self.text(|it| {
                it.under(&FOLDERS) != Some("roles")
                    && unnumbered(it.stem_and_ending().0) == unnumbered(gate)
            })? {
                Some(text) => pieces.push(format!("## Gate: {gate}\n\n{}", text.trim())),
                None if gate == GLOBAL_GATE => {}
                None => self
                    .notes
                    .push(format!("{}: its gate '{gate}' is not among the files", file.name)),
            }
        }
        pieces.extend(fields.text("description").filter(|_| pieces.is_empty()));
        let pieces: Vec<&str> = pieces.iter().map(|piece| piece.trim()).collect();
        let timeout = fields
            .within("delegation")
            .text("timeout")
            .map(|words| interval(&words))
            .transpose()?;
        let minutes = timeout.map(|millis| (millis as u64).div_ceil(60_000) as u32);
        Ok(Role { minutes, ..fields.role(file.stem_and_ending().0, &pieces.join("\n\n"))? })
    }

    fn text(&mut self, is_wanted: impl Fn(&File) -> bool) -> Result<Option<String>> {
        let file = self.texts.iter().find(|file| is_wanted(file));
        self.used.extend(file.map(|file| file.name.clone()));
        file.map(|file| file.text()).transpose()
    }
}
