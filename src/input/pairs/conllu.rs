//! Pairs that are annotated already: each two sentences of a CoNLL-U file, or each two documents
//! if it has several.

use crate::input::lines::Lines;
use crate::run::error::{Error, Result};
use crate::text::Pair;
use crate::text::conllu::{Sentence, block_len};

pub struct Annotated {
    by_documents: bool,
    /// The lines that were read last, with the number of the first.
    ahead: Option<(String, u64)>,
    texts: u64,
}

fn documents(text: &str) -> usize {
    let comments = text.lines().filter_map(|line| line.strip_prefix('#'));
    comments.filter(|comment| comment.trim_start().starts_with("newdoc")).count()
}

impl Annotated {
    pub fn new(head: &str) -> Self {
        Self { by_documents: documents(head) > 1, ahead: None, texts: 0 }
    }

    pub fn read(&mut self, lines: &mut Lines) -> Result<Option<Pair>> {
        let Some((first, line)) = self.text(lines)? else { return Ok(None) };
        let Some((second, _)) = self.text(lines)? else {
            let unit = if self.by_documents { "document" } else { "sentence" };
            return Err(Error::data(format!("this last {unit} has no partner"))
                .file(lines.path())
                .line(line)
                .remedy(
                    "give each text of a pair as one sentence, or start each with `# newdoc`",
                ));
        };
        Ok(Some(Pair { first, second, line, is_annotated: true, gold: None }))
    }

    fn block(&mut self, lines: &mut Lines) -> Result<Option<(String, u64)>> {
        match self.ahead.take() {
            None => Ok(lines.read_record(block_len)?.map(|block| (block, lines.number))),
            ahead => Ok(ahead),
        }
    }

    /// A document of nothing but comments is an empty text.
    fn text(&mut self, lines: &mut Lines) -> Result<Option<(String, u64)>> {
        let mut text: Option<(String, u64)> = None;
        while let Some((block, line)) = self.block(lines)? {
            let has_words = Sentence::is_in(&block);
            let starts = if self.by_documents { documents(&block) > 0 } else { has_words };
            if starts && text.is_some() {
                self.ahead = Some((block, line));
                break;
            }
            self.texts += u64::from(starts || has_words && text.is_none());
            self.check(&block, line).map_err(|error| error.file(lines.path()))?;
            if starts || has_words {
                text.get_or_insert((String::new(), line)).0.push_str(&block);
            }
        }
        Ok(text)
    }

    /// An empty text that was left out would shift all later pairs. `annotate` numbers its documents.
    fn check(&self, block: &str, line: u64) -> Result<()> {
        let sentence = Sentence::is_in(block).then(|| Sentence::parse(block, line)).transpose()?;
        let numbered = sentence.filter(|_| self.by_documents).and_then(|sentence| {
            let id = sentence
                .comment("newdoc")
                .filter(|&id| sentence.comment("sent_id") == Some(&format!("{id}-1")));
            id?.parse::<u64>().ok()
        });
        if documents(block) > 1 || numbered.is_some_and(|number| number > self.texts) {
            return Err(Error::data(format!("document {} is empty or missing", self.texts))
                .line(line)
                .remedy("remove the pairs that have an empty text, and annotate the rest again"));
        }
        Ok(())
    }
}
