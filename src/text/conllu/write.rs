//! From a sentence to lines.

use std::fmt::{self, Write};

use super::{Multiword, NO_SPACE, Sentence, says_no_space};

impl Sentence<'_> {
    /// Writes the lines after the comments, and the blank one.
    pub fn write_words(&self, out: &mut impl Write) -> fmt::Result {
        let mut nodes = self.empty_nodes.iter().peekable();
        let mut id = 0;
        for token in self.tokens() {
            for word in token.words {
                while let Some((_, line)) = nodes.next_if(|&&(words_before, _)| words_before <= id)
                {
                    writeln!(out, "{line}")?;
                }
                id += 1;
                if let Some(Multiword { form, words, misc }) = word.multiword {
                    write!(out, "{id}-{}\t{form}\t_\t_\t_\t_\t_\t_\t_\t", id + words - 1)?;
                    write_misc(misc, token.is_glued(), out)?;
                }
                write!(out, "{id}\t")?;
                for column in [&word.form, &word.lemma, word.upos, word.xpos, word.features] {
                    write_column(column, '\t', out)?;
                }
                match word.head {
                    Some(head) => write!(out, "{head}\t")?,
                    None => out.write_str("_\t")?,
                }
                write_column(word.relation, '\t', out)?;
                write_column(word.enhanced, '\t', out)?;
                write_misc(&word.misc, word.is_glued && token.words[0].multiword.is_none(), out)?;
            }
        }
        nodes.try_for_each(|(_, line)| writeln!(out, "{line}"))?;
        out.write_char('\n')
    }
}

fn write_column(text: &str, end: char, out: &mut impl Write) -> fmt::Result {
    out.write_str(if text.is_empty() { "_" } else { text })?;
    out.write_char(end)
}

fn write_misc(misc: &str, is_glued: bool, out: &mut impl Write) -> fmt::Result {
    if is_glued && !says_no_space(misc) {
        let separator = if misc.is_empty() { "" } else { "|" };
        writeln!(out, "{NO_SPACE}{separator}{misc}")
    } else {
        write_column(misc, '\n', out)
    }
}
