//! Queries, and which documents are relevant to them: in BEIR's layout, or as TREC's topics and qrels.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::lines::Lines;
use crate::input::named_values::{Fields, Records};
use crate::run::error::{Error, Result};

const QRELS: Fields<3> = Fields {
    names: [
        &["query-id", "query_id", "qid", "query", "topic"],
        &[
            "corpus-id",
            "corpus_id",
            "doc_id",
            "doc-id",
            "docid",
            "docno",
            "document_id",
            "document",
            "pid",
        ],
        &["score", "relevance", "rel", "grade", "label"],
    ],
    usual_columns: |cells| match cells.len() {
        3 => Some([0, 1, 2]),
        4 => Some([0, 2, 3]),
        _ => None,
    },
    remedy: "give a query's id, a document's id and a whole number in each row, perhaps under the header \
             query-id, corpus-id, score",
};
const QUERIES: Fields<2> = Fields {
    names: [&["_id", "id", "qid", "query_id", "query-id"], &["text", "query", "title"]],
    usual_columns: |cells| (cells.len() == 2).then_some([0, 1]),
    remedy: "give each query as an id, a tab and a text, as a row or a line of JSON with `id` and `text`, \
             or as a TREC topic",
};
/// BEIR names a file of judgements for its split.
const SPLITS: [&str; 3] = ["test", "dev", "train"];

pub struct Query {
    pub id: String,
    pub text: String,
}

pub struct JudgedQuery {
    pub query: Query,
    /// The grade of each judged document, by its id. One above 0 is relevant.
    pub grades: BTreeMap<String, i32>,
}

pub struct Collection {
    pub name: String,
    pub qrels: PathBuf,
    pub queries: Vec<JudgedQuery>,
}

impl Collection {
    /// Reads a folder in BEIR's layout, or a file of qrels. None if `path` is neither, and no `queries` are named.
    pub fn read(path: &Path, queries: Option<&Path>) -> Result<Option<Self>> {
        let of_split = |split| [format!("qrels/{split}.tsv"), format!("{split}.tsv")];
        let names =
            SPLITS.into_iter().flat_map(of_split).chain(["qrels.txt".into(), "qrels.tsv".into()]);
        let qrels =
            names.map(|name| path.join(name)).find(|file| is_qrels(file)).unwrap_or(path.into());
        if queries.is_none() && !is_qrels(&qrels) {
            return Ok(None);
        }
        let mut grades = read_qrels(&qrels)?;
        let absolute = std::path::absolute(&qrels).unwrap_or(qrels.clone());
        let beside = |folder: &Path| ["queries.jsonl", "queries.tsv"].map(|name| folder.join(name));
        let found =
            absolute.ancestors().skip(1).take(2).flat_map(beside).find(|file| file.is_file());
        let Some(source) = queries.or(found.as_deref()) else {
            return Err(Error::usage("there is no queries.jsonl beside these judgements")
                .file(&qrels)
                .remedy("name the file of the queries with --queries, or in a gate or a sweep with `queries`"));
        };
        let judged = |query: Query| Some(JudgedQuery { grades: grades.remove(&query.id)?, query });
        let queries = Vec::from_iter(read_queries(source)?.into_iter().filter_map(judged));
        if let Some(id) = grades.keys().next() {
            let problem = format!(
                "judged queries that {} lacks: {}, first {id:?}",
                source.display(),
                grades.len()
            );
            return Err(Error::data(problem)
                .file(&qrels)
                .remedy("name the queries that belong to these judgements"));
        }
        let is_beir = absolute.parent().is_some_and(|folder| folder.ends_with("qrels"));
        let name = absolute.ancestors().nth(if is_beir { 2 } else { 0 }).and_then(Path::file_name);
        Ok(Some(Self { name: name.unwrap_or_default().to_string_lossy().into(), qrels, queries }))
    }
}

/// A grade is a whole number, which a spreadsheet may write as `1.0` or `1,0`.
fn grade(cell: &str) -> Option<i32> {
    let number: f64 = cell.strip_suffix(",0").unwrap_or(cell).parse().ok()?;
    Some(number as i32).filter(|&whole| f64::from(whole) == number)
}

/// Whether a file starts with a header such as BEIR's, or with rows that all have TREC's form. Pairs of words or
/// sentences may have a `0` in their second column, but hardly in every row.
fn is_qrels(path: &Path) -> bool {
    let open = || Records::new(Lines::open(path)?, &QRELS);
    let Some(Ok(mut records)) = path.is_file().then(open) else { return false };
    let first = Vec::from_iter(std::iter::from_fn(|| records.cells().ok().flatten()).take(20));
    let is_trec = |cells: &Vec<String>| {
        matches!(&cells[..], [_, round, document, last]
            if ["0", "Q0"].contains(&&**round) && !document.contains(' ') && grade(last).is_some())
    };
    // Pairs of texts may be called `query` and `document` too.
    let names_ids = |cells: &[String]| {
        QRELS
            .columns_in(cells)
            .is_some_and(|[query, ..]| cells[query].to_lowercase().contains("id"))
    };
    first.first().is_some_and(|cells| names_ids(cells) || first.iter().all(is_trec))
}

fn read_qrels(path: &Path) -> Result<BTreeMap<String, BTreeMap<String, i32>>> {
    let mut records = Records::new(Lines::open(path)?, &QRELS)?;
    let mut all = BTreeMap::<_, BTreeMap<_, _>>::new();
    while let Some([query, document, cell]) = records.read()? {
        let error = |problem| records.lines.error(problem);
        let grade = grade(&cell)
            .ok_or_else(|| error("this grade is no whole number").remedy(QRELS.remedy))?;
        if all
            .entry(query)
            .or_default()
            .insert(document, grade)
            .is_some_and(|earlier| earlier != grade)
        {
            return Err(error("an earlier line gives this document another grade")
                .remedy("keep one of the two"));
        }
    }
    if all.is_empty() {
        return Err(Error::data("there are no judgements here").file(path).remedy(QRELS.remedy));
    }
    Ok(all)
}

pub fn read_queries(path: &Path) -> Result<Vec<Query>> {
    let lines = Lines::open(path)?;
    let are_topics = lines.head().0.trim_start().starts_with("<top>");
    let mut records = Records::new(lines, &QUERIES)?;
    let mut queries = Vec::new();
    let mut ids = HashSet::new();
    while let Some([id, text]) =
        if are_topics { read_topic(&mut records.lines)? } else { records.read()? }
    {
        if id.is_empty() || !ids.insert(id.clone()) {
            return Err(records
                .lines
                .error("this query has no id of its own")
                .remedy("give each query another"));
        }
        queries.push(Query { id, text });
    }
    Ok(queries)
}

/// A topic's number and its title. Early topics write the number 51 as `051`, and their qrels do not.
fn read_topic(lines: &mut Lines) -> Result<Option<[String; 2]>> {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"<num>\s*(?:Number:)?\s*0*([^\s<]+).*?<title>\s*(?:Topic:)?([^<]*)")
            .expect("it is valid")
    });
    let mut topic = String::new();
    while let Some(line) = lines.read()? {
        topic.extend([&line, " "]);
        if line.contains("</top>") {
            break;
        }
    }
    match PARTS.captures(&topic) {
        Some(parts) => Ok(Some(parts.extract().1.map(|part| part.trim().to_owned()))),
        None if topic.trim().is_empty() => Ok(None),
        None => {
            Err(lines.error("this topic lacks its <num> or its <title>").remedy(QUERIES.remedy))
        }
    }
}
