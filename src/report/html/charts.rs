//! Charts as SVG. The style sheet gives their three colours those of the page, light or dark.

use std::ops::Range;

use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use serde_json::Value;

use crate::math::statistics::mean;
use crate::release::diff::shown;
use crate::report::ranking::Ranking;

const INK: RGBColor = BLACK;
const GRID: RGBColor = RGBColor(0xee, 0xee, 0xee);
const DATA: RGBColor = BLUE;
/// The most points of a chart that get their names.
const MAX_NAMED: usize = 30;

pub type Point = (f64, f64);
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// The range of an axis that holds these values, with a margin even around a single one.
fn span(values: impl Iterator<Item = f64> + Clone) -> Option<Range<f64>> {
    let low = values.clone().reduce(f64::min)?;
    let high = values.reduce(f64::max)?;
    let margin = f64::max(0.05 * (high - low), 1e-4 * high.abs().max(1e-3));
    (high - low).is_finite().then_some(low - margin..high + margin)
}

/// Draws the axes for these points, and lets `draw` add the data. `names`, if there are any, stand for
/// the whole numbers along the bottom.
fn chart(
    titles: [&str; 2],
    points: &[Point],
    names: &[String],
    draw: &dyn Fn(&mut Chart) -> Drawn,
) -> Option<String> {
    let across = if names.is_empty() {
        span(points.iter().map(|&(x, _)| x))?
    } else {
        -0.5..names.len() as f64 - 0.5
    };
    let up = span(points.iter().map(|&(_, y)| y))?;
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (440, 280)).into_drawing_area();
    let mut builder = ChartBuilder::on(&area);
    let mut chart = builder
        .margin(10)
        .x_label_area_size(42)
        .y_label_area_size(66)
        .build_cartesian_2d(across, up)
        .ok()?;
    let number = |&value: &f64| shown(&(value + 0.0).into());
    let name = |&x: &f64| {
        names
            .get(x.round() as usize)
            .filter(|_| (x - x.round()).abs() < 1e-6)
            .cloned()
            .unwrap_or_default()
    };
    let mut mesh = chart.configure_mesh();
    mesh.x_desc(titles[0])
        .y_desc(titles[1])
        .x_labels(6.max(names.len() + 1))
        .y_labels(6)
        .max_light_lines(0);
    mesh.bold_line_style(GRID).axis_style(GRID).label_style(("sans-serif", 15, &INK));
    mesh.x_label_formatter(if names.is_empty() { &number } else { &name })
        .y_label_formatter(&number)
        .draw()
        .ok()?;
    draw(&mut chart).and_then(|()| area.present()).ok()?;
    drop((chart, area));
    Some(svg)
}

fn dots(chart: &mut Chart, points: &[Point], radius: u32, opacity: f64) -> Drawn {
    chart
        .draw_series(
            points.iter().map(|&point| Circle::new(point, radius, DATA.mix(opacity).filled())),
        )
        .map(drop)
}

/// A line through the points. None if there are none.
pub fn curve(titles: [&str; 2], points: &[Point]) -> Option<String> {
    let points = Vec::from_iter(points.iter().copied().step_by(points.len().div_ceil(1000).max(1)));
    chart(titles, &points, &[], &|chart| {
        chart.draw_series(LineSeries::new(points.clone(), DATA.stroke_width(2)))?;
        dots(chart, if points.len() <= 30 { &points } else { &[] }, 3, 1.0)
    })
}

/// A line through a figure of each release, of which the last is this one. None unless two of them have it.
pub fn by_release(figure: &str, values: &[Option<f64>]) -> Option<String> {
    let points = Vec::from_iter((0..).zip(values).filter_map(|(x, y)| Some((f64::from(x), (*y)?))));
    let name = |age: usize| match age {
        0 => "now".into(),
        _ if age.is_multiple_of(values.len().div_ceil(8)) => age.to_string(),
        _ => String::new(),
    };
    points.get(1)?;
    chart(
        ["releases ago", figure],
        &points,
        &Vec::from_iter((0..values.len()).rev().map(name)),
        &|chart| {
            chart.draw_series(LineSeries::new(points.clone(), DATA.stroke_width(2)))?;
            dots(chart, &points, 3, 1.0)
        },
    )
}

pub fn scatter(titles: [&str; 2], points: &[Point]) -> Option<String> {
    chart(titles, points, &[], &|chart| {
        dots(chart, points, 2, if points.len() > 300 { 0.3 } else { 0.7 })
    })
}

/// A trial that has a score, with its value of the key that is plotted.
struct Outcome<'a> {
    setting: &'a Value,
    score: f64,
    trial: usize,
}

/// Each trial's second metric against its first, with its settings beside it.
pub fn trade_off(ranking: &Ranking, metrics: [usize; 2]) -> Option<String> {
    let named = Vec::from_iter(ranking.trials.iter().filter_map(|trial| {
        let name = Vec::from_iter(trial.settings.values().map(shown)).join(", ");
        Some(((trial.score(metrics[0])?.mean, trial.score(metrics[1])?.mean), name))
    }));
    let points = Vec::from_iter(named.iter().map(|(point, _)| *point));
    let titles = metrics.map(|metric| &*ranking.metrics[metric].metric);
    let middle =
        span(points.iter().map(|&(x, _)| x)).map(|range| (range.start + range.end) / 2.0)?;
    chart(titles, &points, &[], &|chart| {
        let label = |(point, name): &(Point, String)| {
            let (side, gap) = if point.0 > middle { (HPos::Right, -7) } else { (HPos::Left, 7) };
            let style =
                ("sans-serif", 15).into_font().color(&INK).pos(Pos::new(side, VPos::Center));
            EmptyElement::at(*point)
                + Text::new(String::from_iter(name.chars().take(20)), (gap, 0), style)
        };
        chart.draw_series(named.iter().take(MAX_NAMED).map(label))?;
        dots(chart, &points, 4, 0.7)
    })
}

/// Each trial's figure of one metric by its value of one key. A few values are spaced evenly, with a line through their means.
pub fn by_setting(ranking: &Ranking, key: &str, metric: usize) -> Option<String> {
    let mut trials = Vec::from_iter(ranking.trials.iter().filter_map(|it| {
        Some(Outcome { setting: &it.settings[key], score: it.score(metric)?.mean, trial: it.trial })
    }));
    let number = |value: &Value| value.as_f64().unwrap_or_default();
    trials.sort_by(|a, b| {
        number(a.setting).total_cmp(&number(b.setting)).then(a.trial.cmp(&b.trial))
    });
    let metric = ranking.metric_names().remove(metric);
    let mut values = Vec::<&Value>::new();
    for trial in &trials {
        if !values.contains(&trial.setting) {
            values.push(trial.setting);
        }
    }
    if values.len() > 6 && values.iter().all(|value| value.is_number()) {
        let points = Vec::from_iter(trials.iter().map(|it| (number(it.setting), it.score)));
        return chart([key, &metric], &points, &[], &|chart| dots(chart, &points, 4, 0.7));
    }
    let scores = |value: &Value| {
        Vec::from_iter(trials.iter().filter(|it| it.setting == value).map(|it| it.score))
    };
    let positions = || (0..).map(f64::from).zip(&values);
    let points = Vec::from_iter(
        positions().flat_map(|(x, value)| scores(value).into_iter().map(move |y| (x, y))),
    );
    let means = Vec::from_iter(positions().map(|(x, value)| (x, mean(&scores(value)))));
    let names = Vec::from_iter(
        values.iter().map(|value| shown(value).chars().take(48 / values.len()).collect()),
    );
    chart([key, &metric], &points, &names, &|chart| {
        chart.draw_series(LineSeries::new(means.clone(), DATA.stroke_width(2)))?;
        dots(chart, &points, 4, 0.5)
    })
}
