//! One search through the tasks, packets and messages of all projects.

use baton_model::access::Caller;
use baton_model::attention::{Hit, HitKind};
use baton_model::board::TaskFilter;
use baton_model::feed::Filter;
use baton_model::message::Kind;
use baton_model::{Result, paths, text};

use crate::{Engine, Scope};

const OF_EACH_KIND: usize = 6;
const MAX_QUERY: usize = 200;
const EXCERPT: usize = 140;
const DOCUMENTS_AT_ONCE: i64 = 200;

impl Engine {
    /// What is in the project named `first` comes before the rest.
    pub async fn search(
        &self,
        caller: &Caller,
        words: &str,
        first: Option<&str>,
    ) -> Result<Vec<Hit>> {
        caller.require_person("search all projects")?;
        text::check_filled("the search", words, MAX_QUERY)?;
        let rows = self.rows_for(caller).await?;
        let mut names: Vec<String> = rows.into_iter().map(|row| row.project.name).collect();
        names.sort_by_key(|name| Some(name.as_str()) != first);
        let mut hits = Vec::new();
        for &kind in HitKind::ALL {
            let full = hits.len() + OF_EACH_KIND;
            for name in &names {
                if hits.len() < full {
                    hits.extend(self.scope(caller, name).await?.search(kind, words).await?);
                }
            }
            hits.truncate(full);
        }
        Ok(hits)
    }
}

impl Scope {
    async fn search(&self, kind: HitKind, words: &str) -> Result<Vec<Hit>> {
        let (project, q) = (self.project.id, Some(words.to_owned()));
        let hit = |title, excerpt, page: String| {
            let project = self.project.name.clone();
            Hit { page: paths::project_page(&project, &page), project, kind, title, excerpt }
        };
        let mut hits = Vec::new();
        match kind {
            HitKind::Task => {
                let filter = TaskFilter { q, ..TaskFilter::default() };
                let mut db = self.read().await?;
                let mut tasks = db
                    .tasks_among(
                        project,
                        &Vec::from_iter(words.trim().trim_start_matches('#').parse()),
                    )
                    .await?;
                let named = tasks.first().map(|it| it.id);
                tasks.extend(
                    db.newest_tasks(project, &filter, OF_EACH_KIND as i64)
                        .await?
                        .into_iter()
                        .filter(|it| Some(it.id) != named),
                );
                for task in tasks {
                    let status = task.status.as_str().replace('_', " ");
                    hits.push(hit(
                        task.title,
                        format!("#{} · {status}", task.id),
                        format!("tasks/{}", task.id),
                    ));
                }
            }
            HitKind::Message => {
                let filter = Filter {
                    q,
                    kind: Some(Kind::Message.to_string()),
                    limit: Some(OF_EACH_KIND),
                    ..Filter::default()
                };
                for message in self
                    .feed(filter)
                    .await?
                    .events
                    .iter()
                    .rev()
                    .filter_map(|it| it.change.message())
                {
                    let (from, to) =
                        (&message.sender, message.recipient.as_deref().unwrap_or("everyone"));
                    let page = format!("feed?thread={}", paths::encode(&message.thread_name()));
                    hits.push(hit(excerpt(&message.body, words), format!("{from} to {to}"), page));
                }
            }
            HitKind::Packet => {
                let (mut db, mut below) = (self.read().await?, i64::MAX);
                while hits.len() < OF_EACH_KIND {
                    let tasks = db
                        .tasks_with_documents_like(project, words, below, DOCUMENTS_AT_ONCE)
                        .await?;
                    let Some(&last) = tasks.last() else { break };
                    below = last;
                    let packets = db.packets(project, &tasks).await?;
                    let found =
                        tasks.iter().filter_map(|id| Some((*id, packets.get(id)?.find(words)?)));
                    for (id, (document, text)) in Vec::from_iter(found.take(OF_EACH_KIND)) {
                        let title = db.task(project, id).await?.title;
                        // The contract of a run with only a goal repeats its title.
                        if title != text.trim() {
                            let about = format!("{}: {}", document.title(), excerpt(text, words));
                            hits.push(hit(
                                title,
                                about,
                                format!("tasks/{id}/packet?part={document}"),
                            ));
                        }
                    }
                }
            }
        }
        Ok(hits)
    }
}

/// From a little before the first of the words.
fn excerpt(text: &str, words: &str) -> String {
    let wanted =
        words.split_whitespace().next().unwrap_or_default().trim_matches(['"', '*']).to_lowercase();
    let all: Vec<&str> = text.split_whitespace().collect();
    let start = all
        .iter()
        .position(|it| it.to_lowercase().contains(&wanted))
        .unwrap_or(0)
        .saturating_sub(4);
    let shown = all[start..all.len().min(start + EXCERPT)].join(" ");
    text::headline(&if start > 0 { format!("…{shown}") } else { shown }, EXCERPT)
}
