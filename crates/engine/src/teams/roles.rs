//! Roles: Markdown with YAML front matter, as in `.claude/agents/*.md`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use baton_model::access::Access;
use baton_model::member::check_member_name;
use baton_model::runtime::McpServer;
use baton_model::team::{Role, USUAL_TOOLS, tool_name};
use baton_model::{Error, Result, text};
use serde_json::{Value, json};

use crate::Scope;
use crate::store::Db;

const MAX_LISTED: usize = 1000;
const TEMPLATES: [&str; 12] = [
    include_str!("../../../../templates/roles/engineer.md"),
    include_str!("../../../../templates/roles/reviewer.md"),
    include_str!("../../../../templates/roles/tester.md"),
    include_str!("../../../../templates/roles/architect.md"),
    include_str!("../../../../templates/roles/orchestrator.md"),
    include_str!("../../../../templates/roles/security-reviewer.md"),
    include_str!("../../../../templates/roles/researcher.md"),
    include_str!("../../../../templates/roles/analyst.md"),
    include_str!("../../../../templates/roles/writer.md"),
    include_str!("../../../../templates/roles/editor.md"),
    include_str!("../../../../templates/roles/sales.md"),
    include_str!("../../../../templates/roles/technical-expert.md"),
];

pub(crate) static BUILT_IN: LazyLock<Vec<Role>> = LazyLock::new(|| {
    TEMPLATES.iter().map(|text| parse("", text).expect("built-in roles are valid")).collect()
});

impl Scope {
    pub async fn roles(&self) -> Result<Vec<Role>> {
        self.all_roles(&mut self.read().await?).await
    }

    /// Replaces any of that name, as its file would. Runs under way keep the role that they started with.
    pub async fn save_role(&self, role: Role) -> Result<Role> {
        self.caller.require(Access::Admin, "define roles")?;
        if role.tools.is_empty() {
            return Err(Error::invalid("a role needs at least one tool"));
        }
        let written = json!(role).as_object().cloned().into_iter().flatten();
        let fields = Fields::new(written.map(|(key, value)| (key.replace('_', ""), value)));
        let role = Role {
            minutes: role.minutes.filter(|&it| it > 0),
            ..fields.role("", &role.instructions)?
        };
        let mut tx = self.write().await?;
        tx.save_role(&role).await?;
        tx.commit().await.map(|()| role)
    }

    /// A built-in role of that name takes its place again.
    pub async fn remove_role(&self, name: &str) -> Result<()> {
        self.caller.require(Access::Admin, "define roles")?;
        let (project, mut tx) = (self.project.id, self.write().await?);
        let own = tx.roles(project).await?;
        let role = Role::find(&own, name).map_err(|_| {
            Error::not_found(format!("the project has no role '{name}' of its own"))
        })?;
        let mut users = tx
            .teams(project)
            .await?
            .into_iter()
            .filter(|it| it.members.iter().any(|it| it.role == role.name));
        if let Some(team) = users.next().filter(|_| Role::find(&BUILT_IN, name).is_err()) {
            return Err(Error::conflict(format!("'{name}' is still used by team '{}'", team.name)));
        }
        tx.delete_role(&role.name).await?;
        tx.commit().await
    }

    /// The project's own take the place of built-in ones of the same name.
    pub(crate) async fn all_roles(&self, db: &mut Db) -> Result<Vec<Role>> {
        let own = db.roles(self.project.id).await?;
        let built_in = BUILT_IN.iter().filter(|role| Role::find(&own, &role.name).is_err());
        Ok(built_in.chain(&own).cloned().collect())
    }
}

/// YAML whose keys are read in any letter case.
pub(crate) struct Fields(BTreeMap<String, Value>);

impl Fields {
    pub fn parse(yaml: &str) -> Result<Self> {
        let fields: Option<BTreeMap<String, Value>> = crate::teams::yaml::read(yaml)?;
        Ok(Self::new(fields.into_iter().flatten()))
    }

    fn new(fields: impl Iterator<Item = (String, Value)>) -> Self {
        Self(fields.map(|(key, value)| (key.to_lowercase(), value)).collect())
    }

    pub fn within(&self, key: &str) -> Self {
        Self::new(self.0.get(key).and_then(Value::as_object).cloned().into_iter().flatten())
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.0.get(key).filter(|value| !value.is_null()).map(plain).filter(|text| !text.is_empty())
    }

    /// A list, or words with commas between them.
    pub fn list(&self, key: &str) -> Vec<String> {
        match self.0.get(key) {
            Some(Value::Array(items)) => items.iter().map(plain).collect(),
            _ => text::items(&self.text(key).unwrap_or_default()),
        }
    }

    /// By name, with settings or without; as one map, or a list of maps and names.
    fn mcp_servers(&self) -> Result<BTreeMap<String, Option<McpServer>>> {
        let entries = match self.0.get("mcpservers") {
            Some(Value::Array(entries)) => entries.clone(),
            Some(map @ Value::Object(_)) => vec![map.clone()],
            _ => self.list("mcpservers").into_iter().map(Value::from).collect(),
        };
        let mut servers = BTreeMap::new();
        for entry in entries {
            let named: BTreeMap<String, Option<McpServer>> = match entry {
                Value::Object(_) => serde_json::from_value(entry).map_err(|error| {
                    Error::invalid(format!("an MCP server is not valid: {error}"))
                })?,
                name => [(plain(&name), None)].into(),
            };
            servers.extend(named);
        }
        for (name, server) in &servers {
            let is_plain = !name.is_empty()
                && name != "baton"
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            if !is_plain
                || server.as_ref().is_some_and(|it| it.command.is_empty() == it.url.is_empty())
            {
                return Err(Error::invalid(format!(
                    "the MCP server '{name}' needs a plain name of its own, and either a command or a url"
                )));
            }
        }
        Ok(servers)
    }

    /// Named `fallback` if it gives no name.
    pub fn role(&self, fallback: &str, instructions: &str) -> Result<Role> {
        let name = self.text("name").unwrap_or_else(|| fallback.to_owned());
        let name = text::one_line(&name).to_lowercase().replace(' ', "-");
        check_member_name(&name)?;
        text::check_name("a role's name", &name)?;
        text::check_filled("a role's instructions", instructions, text::MAX_DOCUMENT)?;
        for key in ["tools", "disallowedtools", "capabilities", "secrets", "mcpservers"] {
            if self.list(key).len() > MAX_LISTED {
                return Err(Error::invalid(format!("a role's '{key}' lists at most {MAX_LISTED}")));
            }
        }
        let spelt = |tool: String| tool_name(&tool);
        let mut tools: Vec<String> =
            self.list("tools").into_iter().filter(|it| !it.is_empty()).map(spelt).collect();
        if tools.is_empty() || tools == ["*"] {
            tools = USUAL_TOOLS.map(String::from).into();
        }
        let denied: Vec<String> = self.list("disallowedtools").into_iter().map(spelt).collect();
        tools.retain(|tool| !denied.contains(tool));
        let mut capabilities: Vec<String> =
            self.list("capabilities").iter().map(|it| it.to_lowercase()).collect();
        // Work is never sent back to a role that judges it, whoever wrote the role.
        if capabilities.is_empty() && ["reviewer", "tester"].iter().any(|it| name.ends_with(it)) {
            capabilities.push("review".to_owned());
        }
        Ok(Role {
            name,
            description: text::headline(
                &self.text("description").unwrap_or_default(),
                text::MAX_TITLE,
            ),
            capabilities,
            tools,
            instructions: instructions.trim().to_owned(),
            model: self.text("model").filter(|model| !text::same(model, "inherit")),
            minutes: None,
            secrets: self.list("secrets").into_iter().filter(|it| !it.is_empty()).collect(),
            mcp_servers: self.mcp_servers()?,
        })
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

/// The front matter, with the lines before it so that their numbers hold, and the rest.
pub(crate) fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    let mut end = 0;
    let mut lines = text.split_inclusive('\n').map(|line| {
        end += line.len();
        (line.trim(), end - line.len(), end)
    });
    lines.find(|line| !line.0.is_empty()).filter(|line| line.0 == "---")?;
    let (_, front_end, rest) = lines.find(|line| line.0 == "---")?;
    Some((&text[..front_end], &text[rest..]))
}

pub(crate) fn parse(fallback_name: &str, text: &str) -> Result<Role> {
    let (front, instructions) = split_front_matter(text).unwrap_or(("", text));
    // Claude Code takes a description with colons in it, which YAML does not.
    let quoted = front.lines().map(|line| match line.split_once(':') {
        Some((key, rest))
            if key.eq_ignore_ascii_case("description")
                && rest.contains(": ")
                && !rest.trim().starts_with(['"', '\'']) =>
        {
            format!("{key}: {}\n", Value::from(rest.trim()))
        }
        _ => format!("{line}\n"),
    });
    Fields::parse(&quoted.collect::<String>())?.role(fallback_name, instructions)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_description_and_instructions_are_read_as_written(
            description in r"[a-zé]{1,8}: [\w #:'\[{]{0,12}\w",
            instructions in r"[a-z]([a-z: \n]|---){0,20}[a-z]",
        ) {
            let file = format!("---\nname: a\ndescription: {description}\n---\n{instructions}\n");
            let role = parse("", &file).unwrap();
            prop_assert_eq!((role.description, role.instructions), (description, instructions));
        }

        #[test]
        fn any_file_is_read_or_refused(
            file in r"(---\n|tools|mcpServers|description|name|: |[-\[\]{}&*é \n]){0,20}",
        ) {
            let role = parse("role", &format!("---\n{file}\n---\nWork."));
            prop_assert!(role.is_err() || role.is_ok_and(|it| text::check_name("", &it.name).is_ok()));
        }
    }
}
