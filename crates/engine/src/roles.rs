//! The built-in roles: Markdown with YAML front matter, as in `.claude/agents/*.md`.

use std::sync::LazyLock;

use baton_model::team::Role;
use baton_model::{Error, Result};
use serde::Deserialize;

const TEMPLATES: [&str; 4] = [
    include_str!("../../../templates/roles/engineer.md"),
    include_str!("../../../templates/roles/reviewer.md"),
    include_str!("../../../templates/roles/tester.md"),
    include_str!("../../../templates/roles/architect.md"),
];

pub fn built_in_roles() -> &'static [Role] {
    static ROLES: LazyLock<Vec<Role>> = LazyLock::new(|| {
        TEMPLATES.iter().map(|text| parse(text).expect("built-in roles are valid")).collect()
    });
    &ROLES
}

pub(crate) fn find(name: &str) -> Result<&'static Role> {
    let roles = built_in_roles();
    roles.iter().find(|role| role.name.eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
        let names: Vec<&str> = roles.iter().map(|role| role.name.as_str()).collect();
        Error::invalid(Error::unknown("role", name, &names))
    })
}

fn parse(text: &str) -> Option<Role> {
    #[derive(Deserialize)]
    struct FrontMatter {
        name: String,
        description: String,
        capabilities: String,
        tools: String,
    }

    let (front, instructions) = text.strip_prefix("---\n")?.split_once("\n---\n")?;
    let front: FrontMatter = serde_saphyr::from_str(front).ok()?;
    let list = |words: &str| words.split(',').map(|word| word.trim().to_owned()).collect();
    Some(Role {
        name: front.name,
        description: front.description,
        capabilities: list(&front.capabilities),
        tools: list(&front.tools),
        instructions: instructions.trim().to_owned(),
    })
}
