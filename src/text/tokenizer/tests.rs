use proptest::prelude::*;

use super::*;

/// Tokens with spaces between them, and `|` after each sentence.
struct Shown(Vec<String>);

impl Tokens for Shown {
    fn token(&mut self, token: &str) {
        self.0.push(token.to_owned());
    }

    fn end_sentence(&mut self) {
        self.0.push("|".to_owned());
    }
}

fn cut(text: &str, tokenizer: Tokenizer) -> String {
    let mut shown = Shown(Vec::new());
    tokenizer.tokenize(text, &mut shown).unwrap();
    shown.0.join(" ")
}

fn show(text: &str) -> String {
    cut(text, Tokenizer::default())
}

fn in_language(code: &str) -> Tokenizer {
    Tokenizer { language: code.parse().unwrap(), ..Tokenizer::default() }
}

#[track_caller]
fn assert_cuts(cases: &[(&str, &str)]) {
    let found = Vec::from_iter(cases.iter().map(|&(text, _)| (text, show(text))));
    assert_eq!(
        found,
        Vec::from_iter(cases.iter().map(|&(text, tokens)| (text, tokens.to_owned())))
    );
}

#[test]
fn words_numbers_and_clitics() {
    assert_cuts(&[
        ("Don't pay O'Neill's $1,250.50!", "don't pay o'neill 's $ 1,250.50"),
        ("a minute' s rest, the boys' toys", "a minute 's rest the boys toys"),
        ("'well-known' New_York _x_ (and/or) ``so''", "well known new_york x and or so"),
        ("Antidisestablishmentarianism", "antidisestablishmentarianism"),
        ("ΟΔΟΣ οδος Straße Москва हिन्दी", "οδοσ οδοσ straße москва हिन्दी"),
        ("Cafe\u{301}\u{a0}isn’t\u{2009}co\u{ad}operating ﬁne", "café isn't cooperating fine"),
    ]);
    assert_eq!(cut("École US", Tokenizer::default().verbatim()), "École US");
}

#[test]
fn a_sign_and_a_leading_point_belong_to_their_number() {
    assert_cuts(&[
        ("-5 −5 –5 －５ (-5) x=-5 \"-5\" 1,-5", "-5 -5 -5 -5 -5 x = -5 -5 1 -5"),
        (".5 -.5 $.50 p<.05 +5", "0.5 -0.5 $ 0.50 p < 0.05 + 5"),
        ("-$5 $-5 温度-5", "− $ 5 $ -5 温度 -5"),
    ]);
}

#[test]
fn a_dash_in_a_range_or_between_words_is_no_sign() {
    assert_cuts(&[
        ("5-10 5–10 5 - 10 covid-19 now--5", "5 10 5 10 5 10 covid 19 now 5"),
        ("5%-10% $5-$10 5€-10€ 5'-10' (5)-3", "5 % 10 % $ 5 $ 10 5 € 10 € 5 10 5 3"),
        ("1990年-1995年 p.5 so...5", "1990 年 1995 年 p 5 so 5"),
    ]);
}

#[test]
fn symbols_are_tokens() {
    assert_cuts(&[
        ("x > 5, x<5, x>=5, x ≥ 5, x != 5, x≠5", "x > 5 x < 5 x >= 5 x >= 5 x != 5 x != 5"),
        ("5*3 5/3 5 / 3 5^3 5 − 3 a&b", "5 * 3 5 / 3 5 / 3 5 ^ 3 5 − 3 a & b"),
        ("5% 5％ 5‰ €5 £5 20°C 20℃ ½", "5 % 5 % 5 ‰ € 5 £ 5 20 ° c 20 ° c 1 / 2"),
        ("C++ C# C++17 F#. Na+ .NET x+y x+1", "c++ c# c++ 17 f# | na+ .net x + y x + 1"),
        ("service😍😡 ❤️ ❤ 👍🏽 👩‍💻 🇩🇪🇫🇷 :) :-( ★★", "service 😍 😡 ❤ ❤ 👍🏽 👩‍💻 🇩🇪 🇫🇷 :) :( ★ ★"),
        ("A- O-, A-list A- und B-Klasse pre- (!done)", "a- o- a list a und b klasse pre ! done"),
        ("> > quoted x > y", "quoted x > y"),
        (r"C:\\dir\file", r"c \ dir \ file"),
        ("──── ============ • \u{fffd}", "========"),
    ]);
}

#[test]
fn small_digits_join_a_word_but_not_a_number() {
    assert_cuts(&[("CO₂ H₂O m²", "co2 h2o m2"), ("10² 10⁻³", "10 ^ 2 10 ^ -3")]);
}

#[test]
fn scripts_without_spaces_are_cut_into_words_in_any_language() {
    assert_cuts(&[
        ("人々", "人々"),
        ("我们喜欢图书馆。叙利亚的狗", "我们 喜欢 图书 馆 | 叙利亚 的 狗"),
        ("東京タワーへ行く", "東京 タワー へ 行く"),
        ("ฉันดื่มน้ำด้วยความสุข", "ฉัน ดื่ม น้ำ ด้วย ความสุข"),
        ("USB线", "usb 线"),
    ]);
    let long = "叙利亚的狗".repeat(3000);
    assert_eq!(show(&long), ["叙利亚 的 狗"; 3000].join(" "));
}

#[test]
fn marks_that_are_written_only_at_times_make_no_new_word() {
    assert_cuts(&[
        ("كتاب كِتَاب كتـــاب", "كتاب كتاب كتاب"),
        ("שָׁלוֹם שלום", "שלום שלום"),
        ("İstanbul", "istanbul"),
    ]);
    assert_eq!(cut("İçin için IŞIK ışık KIZ", in_language("tr")), "için için ışık ışık kız");
}

#[test]
fn text_that_is_cut_already_is_kept() {
    let tokenizer = Tokenizer { rules: Rules::Whitespace, ..Tokenizer::default() };
    assert_eq!(
        cut("我们 喜欢 图书馆\tCOVID-19 u.s. it's .", tokenizer),
        "我们 喜欢 图书馆 covid-19 u.s. it's ."
    );
}

#[test]
fn tokens_that_others_have_cut_keep_their_symbols() {
    let mut shown = Shown(Vec::new());
    for token in ["−5", ".5", "C++", ",", "--", ">=", "😍", "Dogs"] {
        Tokenizer::default().whole(token, "", &mut String::new(), &mut shown).unwrap();
    }
    assert_eq!(shown.0.join(" "), "-5 0.5 c++ >= 😍 dogs");
}

#[test]
fn the_rules_of_format_1_stay_as_they_were() {
    let letters = |code| Tokenizer { rules: Rules::Letters, ..in_language(code) };
    let text = "-5 .5 x>5 C++ CO₂ $3 😍 <unk> 人々 東京タワーへ كِتَاب İ";
    assert_eq!(cut(text, letters("en")), "5 5 x 5 c co 3 unk 人 々 東 京 タワー へ كِتَاب i\u{307}");
    assert_eq!(cut("打印机坏了，好。USB线", letters("zh")), "打印 印机 机坏 坏了 好 | usb 线");
}

#[test]
fn sentences_end_at_stops_but_not_at_abbreviations() {
    assert_cuts(&[
        ("It rained. \"Why?\" He left", "it rained | why | he left"),
        ("Dr. J. Doe of the U.S. Army, e.g. him", "dr j doe of the u s army e g him"),
        ("See No. 5. I said no. Then", "see no 5 | i said no | then"),
        ("I don't. You do", "i don't | you do"),
        ("one thing . another", "one thing | another"),
        ("好。是", "好 | 是"),
    ]);
}

#[test]
fn each_language_has_its_own_rules() {
    for (code, stem, text, expected) in [
        (
            "de",
            false,
            "Die Straße bzw. STRASSE, z. B. am 3. Mai. Ja",
            "die strasse bzw strasse z b am 3 mai | ja",
        ),
        ("German", true, "Häuser Druckern Rechnungsstellungen", "haus druck rechnungsstell"),
        (
            "fr",
            false,
            "L’Europe, qu'aujourd'hui Mme. Cœur l' aime",
            "l europe qu aujourd'hui mme coeur l aime",
        ),
        ("fr", true, "d'éditions continuellement", "d édit continuel"),
        ("es", true, "¿La Sra. Díaz? Corriendo", "la sra diaz | corr"),
        ("it", false, "dell'arte", "dell arte"),
        ("en-GB", true, "The dog's running", "the dog 's run"),
        ("tr", true, "KITAPLAR kitaplar", "kıtap kitap"),
        ("nb", true, "hestene", "hest"),
        ("ur", false, "ہاں۔ نہیں", "ہاں | نہیں"),
    ] {
        assert_eq!(cut(text, Tokenizer { stem, ..in_language(code) }), expected);
    }
    assert!("jp".parse::<Language>().unwrap_err().contains("ISO 639-1"));
    assert!("germn".parse::<Language>().unwrap_err().contains("did you mean `german`"));
}

#[test]
fn a_token_past_the_limit_is_refused() {
    let tokens = |len| Tokenizer::default().tokens(&"x".repeat(len));
    assert_eq!(tokens(MAX_TOKEN_BYTES).unwrap().len(), 1);
    assert!(tokens(MAX_TOKEN_BYTES + 1).unwrap_err().to_string().contains("64.0 KiB"));
}

proptest! {
    #![proptest_config(crate::run::seeded(3000))]
    #[test]
    fn the_fast_path_agrees_with_the_general_one(
        text in "([a-zA-Z0-9]{1,18}|([a-zA-Z0-9]{1,9}[ ,-]{1,2}){1,20}|x{60,70}| A-|[ .,'_!?é’\u{301}\u{ad}s東²€+#:)-]|[ -~]|.){0,20}",
        lowercase: bool,
        stem: bool,
        is_format_1: bool,
        code in prop::sample::select(&["en", "de", "fr", "zh", "tr"][..]),
    ) {
        let rules = if is_format_1 { Rules::Letters } else { Rules::Words };
        let tokenizer = Tokenizer { lowercase, stem, rules, ..in_language(code) };
        let mut general = Shown(Vec::new());
        tokenizer.scan::<false>(&text, &mut general).unwrap();
        prop_assert!(general.0.iter().all(|token| !token.is_empty() && !token.contains(char::is_whitespace)));
        prop_assert_eq!(cut(&text, tokenizer), general.0.join(" "));
    }
}
