//! Runs of apostrophes: two for italics, three for bold, and sometimes one more that is text.

/// How far ahead the next run is sought.
const LOOKAHEAD: usize = 1000;

/// What is open on the current line.
#[derive(Default)]
pub struct Emphasis {
    is_italic: bool,
    is_bold: bool,
}

impl Emphasis {
    /// Takes a run of `len` apostrophes between the text `before` and `after` it.
    pub fn leaves_an_apostrophe(&mut self, len: usize, before: &str, after: &str) -> bool {
        let is_italics_and_one =
            len == 3 && !self.is_bold && before.ends_with(char::is_alphabetic) && {
                let is_genitive = after
                    .strip_prefix('s')
                    .is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
                let next = next_run(after);
                // As in `''Iliad'''s`, or in `l'''Iliade''`.
                if self.is_italic {
                    is_genitive || next != Some(3) && next != Some(5)
                } else {
                    next == Some(2)
                }
            };
        self.is_italic ^= len == 2 || len >= 5 || is_italics_and_one;
        self.is_bold ^= len >= 3 && !is_italics_and_one;
        is_italics_and_one || len == 4 || len > 5
    }
}

/// The length of the next run on this line.
fn next_run(text: &str) -> Option<usize> {
    let line = text[..text.floor_char_boundary(LOOKAHEAD)].split('\n').next()?;
    Some(line[line.find("''")?..].bytes().take_while(|&byte| byte == b'\'').count())
}
