//! `report.html`: one page about a release or a sweep, which needs nothing but itself.

mod charts;
mod flow;
mod history;
mod map;
mod portrait;
mod predictions;
mod topic_pages;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;
use serde_json::{Value, json};

use self::portrait::Portrait;
pub use self::predictions::Predictions;
use super::ranking::Ranking;
use crate::eval::metrics::{COHERENCE, EXCLUSIVITY, PERPLEXITY, STABILITY};
use crate::release::diff::{Diff, History, Side, shown};
use crate::release::manifest::Manifest;
use crate::run::Run;
use crate::run::budget::ByteSize;
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::store::Container;

/// The templates by their names. Those that end in `.html` escape all that they are given, and the
/// others are given nothing.
const TEMPLATES: [(&str, &str); 9] = [
    ("page.html", include_str!("../templates/page.html")),
    ("sweep.html", include_str!("../templates/sweep.html")),
    ("model.html", include_str!("../templates/model.html")),
    ("changes.html", include_str!("../templates/changes.html")),
    ("stages.html", include_str!("../templates/stages.html")),
    ("style.css", include_str!("../templates/style.css")),
    ("search.js", include_str!("../templates/search.js")),
    ("curves.js", include_str!("../templates/curves.js")),
    ("topic.js", include_str!("../templates/topic.js")),
];

/// What a page shows beside its manifest.
#[derive(Default, Serialize)]
pub struct Page {
    portraits: Vec<Portrait>,
    pub predictions: Vec<Predictions>,
    changes: Option<Diff>,
    /// The titles and the charts of each following model over its releases.
    histories: BTreeMap<String, Vec<(String, String)>>,
    /// Why `changes` is missing, though there was an earlier release.
    no_changes: Option<String>,
    sweep: Option<Value>,
}

impl Page {
    pub fn portray(&mut self, run: &Run, name: &str, artifact: Container) -> Result<()> {
        self.portraits.push(Portrait::of(run, name, artifact)?);
        Ok(())
    }

    /// Adds the changes since an earlier release. If that cannot be compared, the page says why, since
    /// it must not hold this release up. `file` says where each new artifact is.
    pub fn compare(
        &mut self,
        run: &Run,
        earlier: &Path,
        manifest: &Manifest,
        file: impl Fn(&str) -> PathBuf,
    ) {
        let diff = Side::of_folder(earlier).and_then(|a| {
            let b = Side::of_release(manifest, &file);
            run.budget
                .require(a.memory()? + b.memory()? + Diff::MEMORY, "to compare the releases")?;
            Diff::of(&a, &b, 15)?.with_only_the_words_of(&b)
        });
        match diff {
            Ok(diff) => {
                let diff = Diff { history: History::of_draft(manifest, file, earlier), ..diff };
                self.histories = history::charts(&diff);
                self.changes = Some(diff);
            }
            Err(error) => self.no_changes = Some(error.to_string()),
        }
    }

    pub fn add_ranking(&mut self, ranking: &Ranking) {
        let column = |name: &str| {
            let model = &ranking.metrics[0].model;
            ranking.metrics.iter().position(|it| it.metric == name && it.model == *model)
        };
        let mut effects = Vec::new();
        let mut plotted = BTreeSet::from([0]);
        if let Some(both) = column(COHERENCE.name).zip(column(EXCLUSIVITY.name)) {
            let chart = charts::trade_off(ranking, both.into());
            effects.push(json!({ "title": "Coherence against exclusivity", "chart": chart }));
            plotted.extend([PERPLEXITY.name, STABILITY.name].into_iter().filter_map(column));
        }
        for key in ranking.keys() {
            let chart = |&metric: &usize| charts::by_setting(ranking, key, metric);
            let effect = |chart| json!({ "title": format!("By {key}"), "chart": chart });
            effects.extend(plotted.iter().map(chart).map(effect));
        }
        self.sweep =
            Some(json!({ "ranking": ranking, "table": ranking.table(), "effects": effects }));
    }

    pub fn render(&self, manifest: &Manifest) -> String {
        let mut environment = Environment::new();
        for (name, source) in TEMPLATES {
            environment.add_template(name, source).expect("the template is valid");
        }
        environment.add_filter("shown", |value: Serde<Value>| shown(&value));
        environment.add_filter("size", |bytes: Option<u64>| {
            bytes.map_or("-".into(), |it| ByteSize(it).to_string())
        });
        environment.add_filter("grouped", |number: u64| indicatif::HumanCount(number).to_string());
        environment.add_filter("remarks", |ledger: Serde<Ledger>| Vec::from_iter(ledger.remarks()));
        let context = context! { page => Serde(self), manifest => Serde(manifest), flow => Serde(flow::lay_out(&manifest.stages)) };
        let template = environment.get_template("page.html").expect("it was added");
        template.render(context).expect("the templates fit their data")
    }
}
