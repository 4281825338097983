//! Every page and interface, on projects of three sizes, to show what grows.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::client::Connection;
use crate::report::{Figure, median};
use crate::site::{Site, api};
use crate::{Options, postgres, seed};

/// Each has twenty messages for a task.
const TASKS: [usize; 3] = [200, 5000, 50_000];
const ROUNDS: usize = 5;
const LONG: Duration = Duration::from_millis(500);
/// Streams, routes that need more than an address, and a second backup of the same rows.
const LEFT_OUT: [&str; 8] =
    ["v1/backup", "/events", "/pulse", "/connect", "/checkout", "/folders", "/search", "/proposal"];

struct Project {
    site: Site,
    connection: Connection,
    calls: Vec<String>,
}

impl Project {
    /// Its first task is in review, with a diff of 200 files and 100,000 lines.
    async fn new(site: Site, tasks: usize, rows: &mut Vec<(String, Figure)>) -> Result<Self> {
        site.add_team("for n in $(seq 200); do seq $n $((n + 499)) >file-$n; done")?;
        site.baton(&["run", "solo", "Write it all", "--wait"])?;
        seed::write_backlog(&site, tasks)?;
        let mut time = |work: &str, began: Instant| {
            rows.push((work.to_owned(), Figure::Time(began.elapsed())))
        };
        let began = Instant::now();
        site.baton(&["import", "../backlog.csv"])?;
        time("The first import", began);
        let began = Instant::now();
        seed::send_messages(&site, tasks * 20).await?;
        site.finish_indexing()?;
        time("Sending and indexing all messages", began);
        Ok(Self { connection: site.admin()?.connect().await?, site, calls: Vec::new() })
    }

    async fn routes(&mut self) -> Result<Vec<String>> {
        let review = self.connection.json(&api("app", "reviews"), None).await?[0]["id"].take();
        let description = self.connection.json("/api/v1/openapi.json", None).await?;
        let paths = description["paths"].as_object().context("the API has no paths")?;
        let review = format!("reviews/{review}");
        let values = [
            ("{project}", "app"),
            ("reviews/{id}", &review),
            ("teams/{id}", "teams/solo"),
            ("team-files/{id}", "team-files/solo"),
            ("{id}", "1"),
            ("{part}", "contract"),
            ("{revision}", "1"),
        ];
        let line = |path: &String| {
            format!(
                "page {} =>",
                values.iter().fold(path.clone(), |path, it| path.replace(it.0, it.1))
            )
        };
        let wanted = paths.iter().filter(|it| it.1["get"].is_object()).map(|it| it.0);
        Ok(wanted.filter(|path| !LEFT_OUT.iter().any(|it| path.ends_with(it))).map(line).collect())
    }

    async fn ask(&mut self, line: &str) -> Result<String> {
        let (kind, rest) = line.split_once(' ').context("it names nothing")?;
        let (name, body) = rest.trim().split_once(' ').unwrap_or((rest.trim(), "null"));
        let rpc = |method: &str, params: Value| {
            Some(
                json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
                    .to_string(),
            )
        };
        let (path, body) = match kind {
            "cli" => return self.site.baton(&Vec::from_iter(rest.split_whitespace())),
            "page" => (name.to_owned(), None),
            "get" => (api("app", name), None),
            "post" => (api("app", name), Some(body.to_owned())),
            "mcp" => (
                "/mcp".to_owned(),
                rpc("tools/call", json!({ "name": name, "arguments": body.parse::<Value>()? })),
            ),
            "a2a" => ("/a2a/app/m9".to_owned(), rpc(name, body.parse()?)),
            _ => bail!("'{kind}' is no way to call"),
        };
        let reply = String::from_utf8_lossy(&self.connection.call(&path, body).await?).into_owned();
        ensure!(!reply.contains(r#""isError":true"#), "it failed: {reply}");
        if name == "SendMessage" {
            self.calls
                .extend(reply.parse::<Value>()?["result"]["task"]["id"].as_str().map(String::from));
        }
        Ok(reply)
    }

    async fn time(&mut self, line: &str, expected: &str) -> Result<Figure> {
        let mut times = Vec::new();
        while times.len() < ROUNDS && times.iter().sum::<Duration>() < LONG {
            let call = self.calls.get(times.len()).map_or("", String::as_str);
            let line = line.replace("{n}", &times.len().to_string()).replace("{call}", call);
            let began = Instant::now();
            let reply = self.ask(&line).await?;
            times.push(began.elapsed());
            ensure!(reply.contains(expected), "the reply lacks '{expected}': {reply:.300}");
        }
        Ok(median(times))
    }
}

async fn column(site: Site, tasks: usize) -> Result<Vec<(String, Figure)>> {
    let (mut rows, mut faults) = (Vec::new(), Vec::new());
    let mut project = Project::new(site, tasks, &mut rows).await?;
    let listed =
        include_str!("sweep.txt").lines().filter(|it| !it.starts_with('#')).map(String::from);
    for line in Vec::from_iter(project.routes().await?.into_iter().chain(listed)) {
        if let Some((line, expected)) = line.split_once("=>") {
            let name = line.split('{').next().unwrap_or(line).replace("/api/v1/projects/app/", "");
            match project.time(line, expected.trim()).await {
                Ok(figure) => rows.push((format!("`{}`", name.trim()), figure)),
                Err(error) => faults.push(format!("{}: {error:#}", name.trim())),
            }
        }
    }
    ensure!(faults.is_empty(), "with {tasks} tasks:\n{}", faults.join("\n"));
    Ok(rows)
}

pub async fn measure(options: &Options) -> Result<()> {
    let (mut titles, mut columns) = (String::new(), Vec::new());
    for socket in [None].into_iter().chain(options.postgres.as_ref().map(Some)) {
        for tasks in TASKS.into_iter().filter(|it| *it <= options.most_tasks) {
            let url =
                socket.map(|it| postgres::database(it, &format!("sweep_{tasks}"))).transpose()?;
            let arguments = Vec::from_iter(url.iter().flat_map(|it| ["--database", it]));
            columns.push(column(Site::start(&options.baton, &arguments)?, tasks).await?);
            titles +=
                &format!(" {tasks} tasks, {} |", if url.is_some() { "Postgres" } else { "SQLite" });
        }
    }
    println!("\n| Work |{titles}\n| --- |{}", " --- |".repeat(columns.len()));
    for (at, (work, _)) in columns.first().into_iter().flatten().enumerate() {
        println!(
            "| {work} |{}",
            String::from_iter(columns.iter().map(|it| format!(" {} |", it[at].1)))
        );
    }
    Ok(())
}
