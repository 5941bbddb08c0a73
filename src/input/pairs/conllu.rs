//! Pairs that are annotated already: each two sentences of a CoNLL-U file, or each two documents
//! if it has several.

use crate::input::lines::Lines;
use crate::run::error::{Error, Result};
use crate::text::Pair;
use crate::text::conllu::{Sentence, block_len};

/// Some lines of the file, and the number of the first.
struct Passage {
    text: String,
    line: u64,
}

pub struct Annotated {
    /// Whether a text is a document, rather than a sentence.
    by_documents: bool,
    /// A block that has been read, but belongs to the next text.
    ahead: Option<Passage>,
    /// How many texts have been started.
    texts: u64,
}

fn count_documents(text: &str) -> usize {
    let comments = text.lines().filter_map(|line| line.strip_prefix('#'));
    comments.filter(|comment| comment.trim_start().starts_with("newdoc")).count()
}

impl Annotated {
    pub fn new(head: &str) -> Self {
        Self { by_documents: count_documents(head) > 1, ahead: None, texts: 0 }
    }

    pub fn read(&mut self, lines: &mut Lines) -> Result<Option<Pair>> {
        let Some(Passage { text: first, line }) = self.text(lines)? else { return Ok(None) };
        let Some(Passage { text: second, .. }) = self.text(lines)? else {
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

    fn block(&mut self, lines: &mut Lines) -> Result<Option<Passage>> {
        match self.ahead.take() {
            None => {
                Ok(lines.read_record(block_len)?.map(|text| Passage { text, line: lines.number }))
            }
            ahead => Ok(ahead),
        }
    }

    /// Reads the next text. A document of nothing but comments is an empty text.
    fn text(&mut self, lines: &mut Lines) -> Result<Option<Passage>> {
        let mut text: Option<Passage> = None;
        while let Some(Passage { text: block, line }) = self.block(lines)? {
            let has_words = Sentence::is_in(&block);
            let starts = if self.by_documents { count_documents(&block) > 0 } else { has_words };
            if starts && text.is_some() {
                self.ahead = Some(Passage { text: block, line });
                break;
            }
            self.texts += u64::from(starts || has_words && text.is_none());
            self.check(&block, line).map_err(|error| error.file(lines.path()))?;
            if starts || has_words {
                text.get_or_insert(Passage { text: String::new(), line }).text.push_str(&block);
            }
        }
        Ok(text)
    }

    /// Refuses a file from which an empty text was left out, since that would shift all later pairs.
    /// The gap shows in the numbers that `annotate` gives its documents.
    fn check(&self, block: &str, line: u64) -> Result<()> {
        let sentence =
            if Sentence::is_in(block) { Some(Sentence::parse(block, line)?) } else { None };
        let numbered = sentence.filter(|_| self.by_documents).and_then(|sentence| {
            let id = sentence
                .comment("newdoc")
                .filter(|&id| sentence.comment("sent_id") == Some(&format!("{id}-1")));
            id?.parse::<u64>().ok()
        });
        if count_documents(block) > 1 || numbered.is_some_and(|number| number > self.texts) {
            return Err(Error::data(format!("document {} is empty or missing", self.texts))
                .line(line)
                .remedy("remove the pairs that have an empty text, and annotate the rest again"));
        }
        Ok(())
    }
}
