use std::path::Path;

use anyhow::{Context, Result};
use baton_model::member::{Import, Imported};
use baton_model::text::count;

use crate::session::Session;

pub fn import(session: &Session, path: &Path) -> Result<()> {
    let file = if path.is_dir() { path.join("database.db") } else { path.to_owned() };
    let file = file.canonicalize().with_context(|| format!("cannot read {}", file.display()))?;
    // The `a2a` tools keep each project in `.a2a/NAME/database.db`.
    let folder = file.parent().filter(|folder| {
        folder.parent().and_then(Path::file_name).is_some_and(|home| home == ".a2a")
    });
    let own_name = folder.and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned());
    let session = Session::new(session.named_project.clone().or(own_name), session.output.json);

    let project = session.make_bus()?;
    let added: Imported =
        session.post("import", &Import { path: file.to_string_lossy().into_owned() })?;
    session.output.show(&added, |Imported { members, messages, tasks }| {
        let (members, messages, tasks) =
            (count(members, "member"), count(messages, "message"), count(tasks, "task"));
        format!("Added {members}, {messages} and {tasks} to project '{project}'.")
    })
}
