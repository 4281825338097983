//! Keeps the parts of a long output that tell of a failure. Many test runners print each where it
//! happens, and so far from the end.

use std::sync::LazyLock;

use baton_model::text;
use regex::Regex;

const KEPT: usize = 8000;
const LINES_AFTER: usize = 20;
const LONGEST_LINE: usize = 400;

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let starts =
        r"not ok |(--- )?FAIL|[✖✘✕×●] |error(\[\w+\])?:|thread .* panicked|\w*Error: |E {3}";
    Regex::new(&format!(r"^(\s|\x1b\[[\d;]*m)*({starts})")).expect("it is valid")
});

#[derive(Default)]
pub struct Excerpts {
    text: String,
    lines_wanted: usize,
}

impl Excerpts {
    pub fn push(&mut self, line: &str) {
        let line = &line[..line.floor_char_boundary(LONGEST_LINE)];
        if self.text.len() < KEPT && FAILURE.is_match(line) {
            self.text +=
                if self.lines_wanted == 0 && !self.text.is_empty() { "[…]\n" } else { "" };
            self.lines_wanted = LINES_AFTER + 1;
        }
        if self.lines_wanted > 0 && self.text.len() < KEPT {
            self.text.extend([line, "\n"]);
            self.lines_wanted -= 1;
        }
    }

    /// Puts them before the end of the output, unless that has them.
    pub fn with(self, end: String) -> String {
        match end.contains(text::headline(&self.text, LONGEST_LINE).trim_end_matches('…')) {
            true => end,
            false => format!("[lines that tell of a failure]\n{}{end}", self.text),
        }
    }
}
