//! Finds the keywords, strings and comments in a patch.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use baton_model::access::Access;
use baton_model::diff::{self, Colours, LineKind, Patch, Token};
use baton_model::{Error, Result, text};
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope as Name, ScopeStack, SyntaxSet};
use tokio::sync::Semaphore;

use crate::Scope;

/// What is left after this long, and any longer line, stays plain.
const PATIENCE: Duration = Duration::from_secs(3);
const LONGEST_LINE: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
static TOKENS: LazyLock<Vec<(Name, Token)>> = LazyLock::new(|| {
    let names = [
        ("comment", Token::Comment),
        ("string", Token::Text),
        ("constant", Token::Constant),
        ("keyword.operator", Token::Plain),
        ("keyword", Token::Keyword),
        ("storage", Token::Keyword),
        ("entity.name", Token::Name),
        ("variable.function", Token::Name),
        ("support.function", Token::Name),
        ("support.type", Token::Constant),
        ("markup.heading", Token::Name),
    ];
    names.into_iter().filter_map(|(name, token)| Some((Name::new(name).ok()?, token))).collect()
});

impl Scope {
    pub async fn highlight(&self, patch: Patch) -> Result<Colours> {
        // Colours can wait, and members cannot.
        static TURN: Semaphore = Semaphore::const_new(1);
        self.caller.require(Access::Viewer, "use the dashboard")?;
        text::check("the patch", &patch.patch.replace('\0', " "), text::MAX_DOCUMENT)?;
        let _turn = TURN.acquire().await;
        tokio::task::spawn_blocking(move || colours(&patch)).await.map_err(Error::unavailable)
    }
}

fn colours(Patch { path, patch }: &Patch) -> Colours {
    let name = path.rsplit('/').next().unwrap_or_default();
    let extension = match name.rsplit('.').next().unwrap_or_default() {
        "mjs" | "cjs" => "js",
        "mts" | "cts" => "ts",
        "jsx" => "tsx",
        other => other,
    };
    let mut keys = [name, extension].into_iter();
    let Some(syntax) = keys.find_map(|key| SYNTAXES.find_syntax_by_extension(key)) else {
        return Vec::new();
    };
    let (fresh, began) = ((ParseState::new(syntax), ScopeStack::new()), Instant::now());
    // The two sides differ only from a removed line to the next line that they share.
    let (mut old, mut new) = (None, fresh.clone());
    let lines = diff::lines(patch).take_while(|_| began.elapsed() < PATIENCE).map(|line| {
        let side = match line.kind {
            LineKind::Note => {
                (old, new) = (None, fresh.clone());
                return Vec::new();
            }
            LineKind::Removed => old.get_or_insert_with(|| new.clone()),
            LineKind::Added | LineKind::Context => {
                old = None;
                &mut new
            }
        };
        tokens(line.text, side).unwrap_or_default()
    });
    lines.collect()
}

fn tokens(
    line: &str,
    (state, stack): &mut (ParseState, ScopeStack),
) -> Option<Vec<(usize, Token)>> {
    let whole = Some(format!("{line}\n")).filter(|_| line.len() <= LONGEST_LINE)?;
    let (changes, mut found) = (state.parse_line(&whole, &SYNTAXES).ok()?, Vec::new());
    for (range, change) in ScopeRangeIterator::new(&changes, &whole) {
        stack.apply(change).ok()?;
        let known = |scope: &Name| TOKENS.iter().find(|it| it.0.is_prefix_of(*scope));
        let token = stack.scopes.iter().rev().find_map(known).map_or(Token::Plain, |it| it.1);
        if range.start < range.end.min(line.len()) {
            found.pop_if(|last: &mut (usize, Token)| last.1 == token);
            found.push((range.end.min(line.len()), token));
        }
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_line_does_not_colour_the_one_in_its_place() {
        let patch = "@@ -1 +1 @@\n-/* gone\n+return 'é'; // ok\n".to_owned();
        let expected = [
            vec![],
            vec![(7, Token::Comment)],
            vec![
                (6, Token::Keyword),
                (7, Token::Plain),
                (11, Token::Text),
                (13, Token::Plain),
                (18, Token::Comment),
            ],
        ];
        assert_eq!(colours(&Patch { path: "src/cart.ts".into(), patch: patch.clone() }), expected);
        assert!(colours(&Patch { path: "notes.unknown".into(), patch }).is_empty());
    }
}
