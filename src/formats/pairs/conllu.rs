//! Pairs that another tool has annotated: each two sentences of a CoNLL-U file, or each two
//! documents if it has several.

use super::Pair;
use crate::formats::lines::Lines;
use crate::formats::treebank::{Sentence, read_block};
use crate::run::error::{Error, Result};

pub struct Annotated {
    by_documents: bool,
    /// The sentence that was read last, with its line.
    ahead: Option<(String, u64)>,
    texts: u64,
    /// Whether the documents' ids have been their positions so far.
    is_numbered: bool,
}

impl Annotated {
    pub fn new(head: &str) -> Self {
        let by_documents = head.lines().filter(|line| line.starts_with("# newdoc")).count() > 1;
        Self { by_documents, ahead: None, texts: 0, is_numbered: by_documents }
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

    fn text(&mut self, lines: &mut Lines) -> Result<Option<(String, u64)>> {
        let mut text: Option<(String, u64)> = None;
        while let Some((block, line)) =
            self.ahead.take().map_or_else(|| read_block(lines), |ahead| Ok(Some(ahead)))?
        {
            let place = |error: Error| error.file(lines.path());
            let id = Sentence::parse(&block, line).map_err(place)?.comment("newdoc");
            match &mut text {
                Some((text, _)) if self.by_documents && id.is_none() => text.extend(["\n", &block]),
                Some(_) => {
                    self.ahead = Some((block, line));
                    break;
                }
                None => {
                    self.count(id).map_err(|error| place(error.line(line)))?;
                    text = Some((block, line));
                }
            }
        }
        Ok(text)
    }

    /// CoNLL-U cannot hold an empty text, and one that is left out would shift all later pairs.
    fn count(&mut self, id: Option<&str>) -> Result<()> {
        self.texts += 1;
        let number = id.and_then(|id| id.parse::<u64>().ok());
        if self.is_numbered
            && number.is_some_and(|number| number > self.texts && (self.texts > 1 || number == 2))
        {
            return Err(Error::data(format!("document {} is missing", self.texts))
                .remedy("remove pairs with an empty text before you annotate, or give the documents other ids"));
        }
        self.is_numbered &= number == Some(self.texts);
        Ok(())
    }
}
