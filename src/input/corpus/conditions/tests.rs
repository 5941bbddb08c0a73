use serde_json::{Value, json};

use super::*;

fn judge(condition: &str, value: &Value, notation: &Notation) -> Result<Verdict> {
    condition.parse::<Condition>().unwrap().judge(&Field::Json(value.to_string().into()), notation)
}

fn check(expected: Verdict, condition: &str, values: &Value) {
    for value in values.as_array().unwrap() {
        let verdict = judge(condition, value, &Notation::default());
        assert_eq!(verdict.ok(), Some(expected), "{condition} for {value}");
    }
}

#[test]
fn conditions_hold_where_they_should() {
    for (condition, holds, fails) in [
        (
            "s = open|new",
            json!(["open", "new", ["x", ["open"]]]),
            json!(["Open", null, "opened", []]),
        ),
        ("s == 'a|b and c'", json!(["a|b and c"]), json!(["a"])),
        ("s != open", json!(["new", null, []]), json!(["open", ["x", "open"]])),
        (
            "s != 'spam'|\"pri, vate\" | O'Neil",
            json!(["ham"]),
            json!(["spam", "pri, vate", "O'Neil"]),
        ),
        ("s != ''", json!(["x", 0]), json!([null, " "])),
        ("v != null", json!(["x", 0, false, {"a": 1}]), json!([null, "", "NULL", []])),
        ("v = 'null'", json!(["null"]), json!([null])),
        ("v != true", json!([false, 0, "no", null]), json!([true, 1, "TRUE", "yes", 1.0])),
        ("v = 1", json!([true, "1.0", "Y"]), json!([false, 2, "no"])),
        ("v != yes", json!([0, "N", "maybe"]), json!([1, "Y", true])),
        ("s = café", json!(["cafe\u{301}"]), json!(["cafe"])),
        ("s >= '10b'", json!(["10c"]), json!(["10a"])),
        ("v = true|unknown", json!([1, "unknown"]), json!(["maybe"])),
        ("n >= 9", json!([9, "10", 9.5]), json!([8, "-10", null, ""])),
        ("n=9007199254740993", json!([9007199254740993u64]), json!([9007199254740992u64])),
        ("n > 1", json!(["100,0", "1,250", 21]), json!(["0,125", "1,0"])),
        ("n > 2048", json!([1500000000]), json!([2000])),
        ("z = '01234'", json!(["01234"]), json!(["1234", 1234])),
        (
            "at = 2026-01-31",
            json!(["2026-01-31T10:00:00Z", 20260131]),
            json!(["2026-02-01", "soon"]),
        ),
        ("at != '2026-01-31'", json!(["2026-01-31T23:00-05:00"]), json!(["2026-01-31 10:00"])),
        (
            "at >= 2026-01-31T10:00",
            json!(["2026-01-31 23:00:00", "2026-01-31T09:00:00-02:00"]),
            json!(["2026-01-31T11:00:00+02:00"]),
        ),
        ("at >= 2026-1-5", json!(["2026-09-30", 1769853600]), json!(["2026-01-04", 1500000000])),
        ("at >= 2026/01/01", json!(["2026-06-01", "03/04/2026"]), json!([20200101, "2025"])),
        ("at >= 2026", json!(["2026-01-01", 2027, 1769853600]), json!(["2025-12-31", 2025])),
        (
            "d <= 2026-01",
            json!(["2026-01-31T10:00", "31.1.2026"]),
            json!(["2026-02-01", "1/2/2027"]),
        ),
        ("d > 01.02.2026", json!(["2026-02-02"]), json!(["02.02.2025", "2026-02-01 10:00"])),
        ("name >= m", json!(["m", "zed"]), json!(["ann", "1984"])),
        ("s ~ ^(?i)re:", json!(["RE: x"]), json!(["more:", null])),
    ] {
        check(Verdict::Holds, condition, &holds);
        check(Verdict::Fails, condition, &fails);
    }
}

#[test]
fn a_value_that_cannot_be_read_never_passes() {
    check(Verdict::Unordered, "n > 20", &json!(["n/a"]));
    check(Verdict::Malformed, "n > 20", &json!(["30 kg"]));
    check(Verdict::Malformed, "at != 2026-01", &json!(["2026-13-45", "31. Januar 2026"]));
    check(Verdict::Malformed, "private != true", &json!(["maybe", 2]));
}

#[test]
fn an_answer_that_would_be_a_guess_is_an_error_until_the_notation_is_given() {
    let given = Notation {
        decimal_mark: Some(DecimalMark::Comma),
        date_format: "%d.%m.%y".parse().ok(),
        ..Notation::default()
    };
    for (condition, value, cause, settled) in [
        ("n > 20", json!("1,250"), "decimal_mark", Some(Verdict::Fails)),
        ("at >= 2026-02-01", json!("15.01.20"), "date_format", Some(Verdict::Fails)),
        ("at >= 2026-02-01", json!("01/02/2026"), "day or the month", None),
        ("at >= 2026", json!(1500000000), "a number or a date", None),
        ("at >= 2026", json!("20200101"), "a number or a date", None),
        ("at >= yesterday", json!("2026-01-01"), "is neither", None),
        ("author != ann", json!({"name": "ann"}), "author.name", None),
    ] {
        let error = judge(condition, &value, &Notation::default()).unwrap_err().to_string();
        assert!(error.contains(cause), "{condition}: {error}");
        assert_eq!(judge(condition, &value, &given).ok(), settled, "{condition}");
    }
}

#[test]
fn a_condition_that_is_unclear_or_impossible_is_refused_with_the_cause() {
    for (condition, cause) in [
        ("open", "not a field"),
        ("= 1", "not a field"),
        ("a =", "not a field"),
        ("a => 1", "not a field"),
        ("a <> 1", "not a field"),
        ("a ~ (", "regular expression"),
        ("d < 1/2/2026", "day or its month"),
        ("d >= 01.02.26", "whole year"),
        ("d >= 2026-13-45", "no calendar"),
        ("d >= 2026-13", "no calendar"),
        ("d = 2026-02-30", "no calendar"),
        ("d > 2026-01-31T25:00", "no calendar"),
        ("n > 1,000", "two numbers"),
        ("s != spam, private", "spam|private"),
        ("s != 'spam', 'private'", "spam|private"),
        ("s != [spam]", "spam|private"),
        ("s != “spam”", "straight quotes"),
        ("s !~ 'spam'|'private'", "whole of a pattern"),
        ("s =~ spam", "not a field"),
        ("s != spam*", "a pattern"),
        ("s != None", "write null"),
        ("n > 10%", "no number"),
        ("1 < n < 100", "two conditions"),
        ("1 < n", "come first"),
        ("at = 2026-01-01..2026-03-01", "two conditions"),
        ("s != a & s != b", "several conditions"),
        ("a = 1 and b = 2", "several conditions"),
        ("a = 'x' or b = 'y'", "several conditions"),
    ] {
        let problem = condition.parse::<Condition>().unwrap_err();
        assert!(problem.contains(cause), "{condition}: {problem}");
    }
}
