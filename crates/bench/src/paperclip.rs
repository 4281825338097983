//! The same work on a Paperclip that runs on loopback.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use hyper::Method;
use serde_json::{Value, json};

use crate::browser::{self, Load};
use crate::chromium::Tab;
use crate::client::{Amount, Caller, Connection, load};
use crate::report::{Figure, median};
use crate::site::Site;

pub struct Figures {
    pub new_tasks: Figure,
    pub list: Figure,
    pub start: Figure,
    pub board: Load,
}

async fn post(connection: &mut Connection, path: &str, body: Value) -> Result<Value> {
    connection.json(path, Some(body.to_string())).await
}

fn text<'a>(value: &'a Value, field: &str) -> Result<&'a str> {
    value[field].as_str().with_context(|| format!("Paperclip gave no {field}"))
}

/// From assigning a task until its process runs. Each has an agent that is then ended, or it would be woken again.
async fn starts(connection: &mut Connection, company: &str) -> Result<Figure> {
    let (folder, mut times) = (tempfile::tempdir()?, Vec::new());
    // It runs as another user.
    std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o777))?;
    for round in 0..7 {
        let file = folder.path().join(round.to_string());
        let command = json!({ "command": "/bin/sh", "args": ["-c", "date +%s%N >>\"$0\"", file] });
        let agent = json!({ "name": format!("a{round}"), "adapterType": "process", "adapterConfig": command });
        let agent = post(connection, &format!("{company}/agents"), agent).await?;
        let task = json!({ "title": format!("Note the time {round}"), "status": "todo" });
        let task = post(connection, &format!("{company}/issues"), task).await?;
        let (path, assignment) = (
            format!("/api/issues/{}", text(&task, "id")?),
            json!({ "assigneeAgentId": agent["id"] }),
        );
        let asked = SystemTime::UNIX_EPOCH.elapsed()?;
        connection.request(Method::PATCH, &path, assignment.to_string()).await?;
        times.push(loop {
            tokio::time::sleep(Duration::from_millis(200)).await;
            ensure!(
                SystemTime::UNIX_EPOCH.elapsed()? < asked + Duration::from_secs(60),
                "its agent never ran"
            );
            if let Some(began) = std::fs::read_to_string(&file).unwrap_or_default().lines().next() {
                break Duration::from_nanos(began.parse()?) - asked;
            }
        });
        post(connection, &format!("/api/agents/{}/terminate", text(&agent, "id")?), json!({}))
            .await?;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    Ok(median(times))
}

pub async fn measure(url: &str) -> Result<Figures> {
    const TASKS: usize = 5000;
    let caller = Caller { url: url.trim_end_matches('/').to_owned(), token: None };
    let mut connection = caller.connect().await?;
    let made = post(&mut connection, "/api/companies", json!({ "name": "Benchmark" })).await?;
    let company = format!("/api/companies/{}", text(&made, "id")?);
    let start = starts(&mut connection, &company).await?;
    let issues = [(caller.clone(), format!("{company}/issues"))];
    let (new_tasks, _) =
        load(&issues, 32, Amount::Exactly(TASKS), crate::seed::task, "Mend").await?;
    let list = caller.median_of(&format!("{company}/issues?limit=100"), "Mend").await?;
    let mut site = Site::empty()?;
    let page = format!("{}/{}/issues", caller.url, text(&made, "issuePrefix")?);
    let board = browser::load(&mut Tab::open(&mut site).await?, &page, "true").await?;
    Ok(Figures { new_tasks, list, start, board })
}
