//! The table of peers in an `AGENTS.md`.

use baton_model::text::{normalize, same};
use baton_model::{Error, Result};
use pulldown_cmark::{Event, Parser, Tag};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Row {
    pub url: String,
    /// The variable that holds its token.
    pub token_variable: Option<String>,
    /// The path of its CA's certificate.
    pub ca: Option<String>,
}

/// A cell's words. A link to a URL counts as that URL where `wants_link`.
fn plain(cell: &str, wants_link: bool) -> String {
    let mut words = String::new();
    for event in Parser::new(cell.trim()) {
        match event {
            Event::Start(Tag::Link { dest_url, .. }) if wants_link => {
                return dest_url.into_string();
            }
            Event::Text(text) | Event::Code(text) => words += &text,
            _ => {}
        }
    }
    words
}

/// Rows count with or without a header, as the tools that write these files have it.
pub fn find(markdown: &str, name: &str) -> Result<Row> {
    let (markdown, mut header, mut names, mut found) =
        (normalize(markdown), Vec::new(), Vec::new(), None);
    for line in markdown.lines().filter(|it| it.contains('|')) {
        let line = line.replace("\\|", "/");
        let cells: Vec<&str> = line.trim().trim_start_matches('|').split('|').collect();
        let is_url = |cell: &&str| {
            ["http://", "https://"]
                .iter()
                .any(|it| plain(cell, true).to_lowercase().starts_with(it))
        };
        let Some(at) = cells.iter().skip(1).position(is_url) else {
            if cells
                .iter()
                .any(|it| ["url", "endpoint"].iter().any(|word| it.to_lowercase().contains(word)))
            {
                header = cells.iter().map(|it| plain(it, false).to_lowercase()).collect();
            }
            continue;
        };
        names.push(plain(cells[at], false));
        if !same(&plain(cells[at], false), name) {
            continue;
        }
        let under = |titles: &[&str]| {
            let at = header.iter().position(|it: &String| titles.contains(&it.as_str()))?;
            Some(plain(cells.get(at)?, false))
                .filter(|it| !["", "-", "—", "none", "n/a"].contains(&it.to_lowercase().as_str()))
        };
        let row = Row {
            url: plain(cells[at + 1], true),
            token_variable: under(&["auth", "token"])
                .map(|it| variable(&it))
                .transpose()?
                .flatten(),
            ca: under(&["ca"]),
        };
        if found.as_ref().is_some_and(|it| *it != row) {
            return Err(Error::invalid(format!("it lists '{name}' twice, differently")));
        }
        found = Some(row);
    }
    found.ok_or_else(|| Error::unknown("peer", name, &names))
}

/// A file that came with a repository must not be able to send out any key that the user has.
fn variable(cell: &str) -> Result<Option<String>> {
    let mut words = cell.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    match words.find(|it| it.starts_with("A2A_")) {
        None if cell.contains('$') || cell.starts_with("env:") => Err(Error::invalid(format!(
            "a token's variable has to start with A2A_, unlike in '{cell}'"
        ))),
        name => Ok(name.map(String::from)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_row_is_found_as_people_write_it() {
        let table = "\u{feff}# Peers\r\n\r\nName | Endpoint URL | AUTH | CA\r\n--|--|--|--\r\n\
                     **Search Master** | [here](https://a.test/a_b_c) | Bearer `${A2A_SEARCH}` | ca.pem\r\n\r\n\
                     | plain | <http://b.test/> | None | - |\r\n| thief | http://c.test | $OPENAI_API_KEY |\r\n\
                     | twice | http://d.test |\r\n| Twice | http://e.test |";
        let expected = Row {
            url: "https://a.test/a_b_c".into(),
            token_variable: Some("A2A_SEARCH".into()),
            ca: Some("ca.pem".into()),
        };
        assert_eq!(find(table, "search master"), Ok(expected));
        assert_eq!(
            find(table, "PLAIN"),
            Ok(Row { url: "http://b.test/".into(), ..Row::default() })
        );
        for (name, why) in
            [("thief", "A2A_"), ("twice", "twice"), ("other", "Search Master, plain")]
        {
            assert!(find(table, name).unwrap_err().detail.contains(why), "{name}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_peer_of_any_name_is_found_however_its_row_is_dressed(
            name in r"\p{L}{1,8}( \p{L}{1,8})?",
            url in r"https://[a-z]{1,8}\.test/[a-z0-9]{1,8}",
            mark in r"(\*\*|`)?",
            edge in r"\|? {0,2}",
        ) {
            let table = format!("{edge}{mark}{name}{mark} | {mark}{url}{mark} {edge}");
            prop_assert_eq!(find(&table, &name), Ok(Row { url, ..Row::default() }));
        }
    }
}
