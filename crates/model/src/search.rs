//! Words, and queries over them. The store's index and the live feed both use these.

const MAX_WORD: usize = 64;
/// A word this long also finds those that start with it. A shorter one would find far too many.
const SHORTEST_PREFIX: usize = 3;

/// Lower-case words. Scripts with no spaces, and symbols, count one character as a word.
pub fn words(text: &str) -> Vec<String> {
    let stands_alone = |c: char| {
        let is_unspaced = matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
        is_unspaced || matches!(c, '\u{2190}'..='\u{2fff}' | '\u{1f000}'..)
    };
    // Combining marks, which many scripts need, are not alphanumeric.
    let joins = |c: char| c.is_alphanumeric() || matches!(c, '\u{300}'..='\u{1fff}');
    let mut words: Vec<String> = Vec::new();
    let mut length = 0;
    for c in text.chars() {
        if stands_alone(c) {
            words.push(c.to_string());
            length = 0;
        } else if joins(c) {
            if length == 0 {
                words.push(String::new());
            }
            length += 1;
            words
                .last_mut()
                .filter(|_| length <= MAX_WORD)
                .into_iter()
                .for_each(|word| word.extend(c.to_lowercase()));
        } else {
            length = 0;
        }
    }
    words
}

/// Words that follow one another. The last may be only the start of a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Phrase {
    pub words: Vec<String>,
    pub is_prefix: bool,
}

impl Phrase {
    fn is_in(&self, text: &[String]) -> bool {
        let Some((last, first)) = self.words.split_last() else { return true };
        text.windows(self.words.len()).any(|window| {
            let end = &window[first.len()];
            window.starts_with(first) && (end == last || self.is_prefix && end.starts_with(last))
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Alternative {
    pub all: Vec<Phrase>,
    pub none: Vec<Phrase>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    AnyOf(Vec<Alternative>),
    /// For a query with no word to look up, such as `->`.
    Substring(String),
}

impl Query {
    /// `a b` wants both, `"a b"` a phrase, `a*` a prefix; `OR` and `NOT` do as they say.
    pub fn parse(text: &str) -> Self {
        let pieces = text.split('"').enumerate().flat_map(|(at, piece)| match at % 2 {
            0 => piece.split_whitespace().map(|word| (word, false)).collect(),
            _ => vec![(piece, true)],
        });
        let (mut alternatives, mut current, mut negated) =
            (Vec::new(), Alternative::default(), false);
        for (piece, is_quoted) in pieces {
            match (piece, is_quoted) {
                ("AND", false) => {}
                ("NOT", false) => negated = true,
                ("OR", false) => alternatives.push(std::mem::take(&mut current)),
                _ => {
                    let is_long = piece.chars().count() >= SHORTEST_PREFIX;
                    let is_prefix = piece.ends_with('*') || is_long && !is_quoted;
                    let phrase = Phrase { words: words(piece), is_prefix };
                    let list = if std::mem::take(&mut negated) {
                        &mut current.none
                    } else {
                        &mut current.all
                    };
                    list.extend(Some(phrase).filter(|phrase| !phrase.words.is_empty()));
                }
            }
        }
        alternatives.push(current);
        alternatives.retain(|alternative| !alternative.all.is_empty());
        if alternatives.is_empty() {
            Self::Substring(text.trim().to_lowercase())
        } else {
            Self::AnyOf(alternatives)
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Substring(part) => text.to_lowercase().contains(part),
            Self::AnyOf(alternatives) => {
                let words = words(text);
                let holds = |phrase: &Phrase| phrase.is_in(&words);
                alternatives.iter().any(|it| it.all.iter().all(holds) && !it.none.iter().any(holds))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_text_is_found_by_any_of_its_words_and_as_a_phrase(text in "[^\"]{1,20}") {
            let mut queries = text.split_whitespace().chain([text.as_str()]);
            let finds = |it| Query::parse(&format!("\"{it}\"")).matches(&text);
            prop_assert!(queries.all(|it: &str| words(it).is_empty() || finds(it)));
        }

        #[test]
        fn no_operator_reaches_the_index_as_a_word(text in r#"(["'*:&|!()\\ aé語-]|OR |NOT ){0,20}"#) {
            if let Query::AnyOf(alternatives) = Query::parse(&text) {
                let phrases = alternatives.iter().flat_map(|it| it.all.iter().chain(&it.none));
                let mut words = phrases.flat_map(|it| &it.words);
                prop_assert!(words.all(|it| !it.is_empty() && it.chars().all(char::is_alphanumeric)));
            }
        }
    }
}
