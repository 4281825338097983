/// The last lines of some output, in bounded memory.
pub struct Tail {
    text: String,
    max_bytes: usize,
    cut: bool,
}

impl Tail {
    pub fn new(max_bytes: usize) -> Self {
        Self { text: String::new(), max_bytes, cut: false }
    }

    pub fn push(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
        // Trimming only at twice the size keeps the copying linear.
        if self.text.len() > 2 * self.max_bytes {
            self.text.drain(..self.start());
            self.cut = true;
        }
    }

    pub fn text(&self) -> String {
        let kept = self.text[self.start()..].trim_end();
        match self.cut || self.start() > 0 {
            true => format!("[earlier output left out]\n{kept}"),
            false => kept.to_owned(),
        }
    }

    fn start(&self) -> usize {
        self.text.ceil_char_boundary(self.text.len().saturating_sub(self.max_bytes))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn keeps_the_end_and_says_when_there_was_more() {
        let mut tail = Tail::new(8);
        tail.push("one");
        assert_eq!(tail.text(), "one");
        (0..100).for_each(|_| tail.push("ééé"));
        tail.push("last");
        assert_eq!(tail.text(), "[earlier output left out]\né\nlast");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_is_the_end_of_any_output(lines in prop::collection::vec("[aé語]{1,9}", 0..12), size in 1..30_usize) {
            let mut tail = Tail::new(size);
            lines.iter().for_each(|it| tail.push(it));
            let whole: String = lines.iter().map(|it| format!("{it}\n")).collect();
            let note = if whole.len() > size { "[earlier output left out]\n" } else { "" };
            prop_assert_eq!(tail.text(), format!("{note}{}", baton_model::text::tail(&whole, size).trim_end()));
        }
    }
}
