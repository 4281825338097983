//! The change that a person reviews.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileDiff {
    pub path: String,
    pub renamed_from: Option<String>,
    pub added: u64,
    pub removed: u64,
    /// Git's patch for the file; absent where the whole diff was too large to include it.
    pub patch: Option<String>,
}

/// One file's patch, to be highlighted.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Patch {
    pub path: String,
    pub patch: String,
}

words! {
    Token, "kind of token" {
        Plain = "plain",
        Comment = "comment",
        Text = "string",
        Constant = "constant",
        Keyword = "keyword",
        Name = "name",
    }
}

/// For each of a patch's first [`lines`]: its tokens, each with the byte at which it ends.
pub type Colours = Vec<Vec<(usize, Token)>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    /// A hunk's header, a change of mode, or a word from git such as "Binary files differ".
    Note,
    Context,
    Added,
    Removed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    pub kind: LineKind,
    pub old: Option<u64>,
    pub new: Option<u64>,
    pub text: &'a str,
}

/// A patch's lines with their numbers, without the headers that only repeat the file's name.
pub fn lines(patch: &str) -> impl Iterator<Item = Line<'_>> {
    const REPEATS: [&str; 6] = ["diff ", "index ", "--- ", "+++ ", "similarity ", "rename "];
    let mut next: Option<(u64, u64)> = None;
    patch.lines().filter_map(move |line| {
        let note = Line { kind: LineKind::Note, old: None, new: None, text: line };
        if line.starts_with("@@") || line.starts_with("diff ") {
            next = hunk_start(line);
        }
        let Some((old, new)) = &mut next else {
            return (!REPEATS.iter().any(|header| line.starts_with(header))).then_some(note);
        };
        let take = |number: &mut u64| Some(std::mem::replace(number, number.saturating_add(1)));
        let (kind, old, new) = match line.as_bytes().first() {
            Some(b'+') => (LineKind::Added, None, take(new)),
            Some(b'-') => (LineKind::Removed, take(old), None),
            Some(b' ') => (LineKind::Context, take(old), take(new)),
            _ => return Some(note),
        };
        Some(Line { kind, old, new, text: &line[1..] })
    })
}

/// The rows of a split view, as places in `kinds`. Each removed line stands beside one that was added.
pub fn side_by_side(kinds: &[LineKind]) -> Vec<[Option<usize>; 2]> {
    let (mut rows, mut unpaired) = (Vec::<[Option<usize>; 2]>::new(), 0);
    for (at, kind) in kinds.iter().enumerate() {
        match (kind, rows.get_mut(unpaired)) {
            (LineKind::Removed, _) => rows.push([Some(at), None]),
            (LineKind::Added, Some(row)) => (row[1], unpaired) = (Some(at), unpaired + 1),
            _ => {
                rows.push([(*kind != LineKind::Added).then_some(at), Some(at)]);
                unpaired = rows.len();
            }
        }
    }
    rows
}

fn hunk_start(header: &str) -> Option<(u64, u64)> {
    let mut ranges = header.strip_prefix("@@ -")?.split(' ');
    let mut start = || ranges.next()?.trim_start_matches('+').split(',').next()?.parse().ok();
    Some((start()?, start()?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::LineKind::*;
    use super::*;

    #[test]
    fn a_split_view_pairs_removed_lines_with_added_ones() {
        let rows = side_by_side(&[Removed, Removed, Added, Context, Removed, Added, Added]);
        let rows: Vec<_> =
            rows.iter().map(|row| row.map(|it| it.map_or(-1, |at| at as i8))).collect();
        assert_eq!(rows, [[0, 2], [1, -1], [3, 3], [4, 5], [-1, 6]]);
    }

    #[test]
    fn numbers_lines_and_keeps_content_that_looks_like_a_header() {
        let patch = "diff --git a/x b/x\nold mode 100644\nnew mode 100755\nindex 1..2\n--- a/x\n\
                     +++ b/x\n@@ -7,2 +9,2 @@ fn x\n same\n--- gone\n+++ new\n";
        let seen: Vec<_> = lines(patch).map(|l| (l.kind, l.old, l.new, l.text)).collect();
        assert_eq!(
            seen,
            [
                (Note, None, None, "old mode 100644"),
                (Note, None, None, "new mode 100755"),
                (Note, None, None, "@@ -7,2 +9,2 @@ fn x"),
                (Context, Some(7), Some(9), "same"),
                (Removed, Some(8), None, "-- gone"),
                (Added, None, Some(10), "++ new"),
            ]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_line_of_any_hunk_is_shown_once_on_each_of_its_sides(
            start in prop_oneof![0..9_u64, Just(u64::MAX)],
            body in prop::collection::vec("[-+ ][-+@ é]{0,4}", 0..12),
        ) {
            let patch = format!("@@ -{start} +{start} @@\n{}", body.join("\n"));
            let (texts, kinds): (Vec<_>, Vec<_>) = lines(&patch).skip(1).map(|it| (it.text, it.kind)).unzip();
            prop_assert_eq!(texts, Vec::from_iter(body.iter().map(|it| &it[1..])));
            for (side, absent) in [(0, Added), (1, Removed)] {
                let shown = Vec::from_iter(side_by_side(&kinds).iter().filter_map(|it| it[side]));
                prop_assert_eq!(shown, Vec::from_iter((0..kinds.len()).filter(|&at| kinds[at] != absent)));
            }
        }
    }
}
