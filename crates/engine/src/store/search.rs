//! The index that the feed's filters and searches go through.
//!
//! Words and facets become plain tokens here, so both databases index and find the same things.

use baton_model::Result;
use baton_model::event::Event;
use baton_model::feed::{Facet, facets, searchable};
use baton_model::search::{Alternative, Phrase, words};
use sha2::{Digest, Sha256};

use super::dialect::SearchSyntax;
use super::{Db, Tx};

/// Each project has a range of the index's keys.
const SEQ_BITS: u32 = 40;

fn key(project: i64, seq: i64) -> i64 {
    (project << SEQ_BITS) + seq.clamp(0, (1 << SEQ_BITS) - 1)
}

/// The prefixes keep a word from passing for a facet.
fn facet_token(facet: &Facet) -> String {
    let text = match facet {
        Facet::Member(name) => format!("member {name}"),
        Facet::Task(id) => format!("task {id}"),
        Facet::Type(name) => format!("type {name}"),
        Facet::Thread(name) => format!("thread {name}"),
        Facet::Public => "public".to_owned(),
    };
    format!("f{}", hex::encode(&Sha256::digest(text)[..6]))
}

pub fn tokens(event: &Event) -> String {
    let words = words(&searchable(&event.change)).into_iter().map(|word| format!("w{word}"));
    facets(&event.change).iter().map(facet_token).chain(words).collect::<Vec<_>>().join(" ")
}

/// Each of `facets` lists alternatives, one of which must hold. It finds more than is wanted, so
/// it cannot rule anything out.
fn expression(
    syntax: &SearchSyntax,
    facets: &[Vec<Facet>],
    alternatives: &[Alternative],
) -> String {
    let any = |parts: Vec<String>| format!("({})", parts.join(syntax.or));
    let phrase = |Phrase { words, is_prefix }: &Phrase| {
        let tokens: Vec<String> = words.iter().map(|word| format!("w{word}")).collect();
        format!("({}{})", tokens.join(syntax.next), if *is_prefix { syntax.prefix } else { "" })
    };
    let alternative = |Alternative { all, .. }: &Alternative| {
        format!("({})", all.iter().map(phrase).collect::<Vec<_>>().join(syntax.and))
    };
    let facets = facets.iter().map(|choices| any(choices.iter().map(facet_token).collect()));
    let text =
        (!alternatives.is_empty()).then(|| any(alternatives.iter().map(alternative).collect()));
    facets.chain(text).collect::<Vec<_>>().join(syntax.and)
}

impl Db {
    /// Newest first.
    pub async fn search(
        &mut self,
        project: i64,
        facets: &[Vec<Facet>],
        text: &[Alternative],
        before: i64,
        limit: i64,
    ) -> Result<Vec<Event>> {
        let syntax = self.dialect.search();
        let wanted = expression(syntax, facets, text);
        self.objects(sql!(
            syntax.find,
            wanted,
            key(project, 0),
            key(project, before),
            limit,
            project
        ))
        .await
    }

    pub async fn last_indexed(&mut self, project: i64) -> Result<i64> {
        Ok(self
            .number(sql!("SELECT last_indexed FROM projects WHERE id = $1", project))
            .await?
            .unwrap_or(0))
    }
}

impl Tx {
    /// Adds the news that follows event `after`, unless the index no longer ends there.
    pub async fn index(&mut self, after: i64, news: Vec<(i64, String)>) -> Result<()> {
        let (project, last) = (self.project, news.last().map_or(after, |(seq, _)| *seq));
        let advance = sql!(
            "UPDATE projects SET last_indexed = $3 WHERE id = $1 AND last_indexed = $2",
            project,
            after,
            last
        );
        if self.execute(advance).await? == 0 {
            return Ok(());
        }
        let rows = news.into_iter().map(|(seq, tokens)| row![key(project, seq), tokens]);
        let statement = self.dialect.search().add;
        self.insert(statement, rows).await
    }

    pub async fn unindex(&mut self, events: &[i64]) -> Result<()> {
        let keys = Vec::from_iter(events.iter().map(|&seq| key(self.project, seq)));
        self.rows_among::<(i64,)>("DELETE FROM search WHERE rowid IN ({ids})", &[], &keys)
            .await
            .map(drop)
    }
}

impl Db {
    pub async fn clear_index(&mut self, project: i64) -> Result<()> {
        let delete = sql!(
            "DELETE FROM search WHERE rowid BETWEEN $1 AND $2",
            key(project, 0),
            key(project, i64::MAX)
        );
        self.execute(delete).await?;
        self.execute(sql!("UPDATE projects SET last_indexed = 0 WHERE id = $1", project))
            .await
            .map(drop)
    }
}
