//! Built-in stop lists.

/// Articles, pronouns, prepositions, conjunctions, auxiliaries and the commonest adverbs.
const ENGLISH: &str = "
    a an the this that these those each every either neither some any no all both few many much
    more most less least other another such same own several
    i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his
    himself she her hers herself it its itself they them their theirs themselves one
    who whom whose which what when where why how whether
    about above across after against along among around at before behind below between beyond by
    down during for from in into near of off on onto out over per since through to toward towards
    under until up upon via with within without
    and but or nor so yet as because although though if unless while whereas than then however
    therefore thus
    am is are was were be been being have has had having do does did doing can cannot could may
    might must shall should will would
    's s t i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he'd he'll she'd
    she'll they're they've they'd they'll isn't aren't wasn't weren't haven't hasn't hadn't don't
    doesn't didn't can't couldn't mustn't shouldn't won't wouldn't
    not also again already always even ever here there just never now often once only still too
    very
";

pub const NAMES: [&str; 2] = ["english", "none"];

/// The words of a built-in list.
pub fn named(name: &str) -> Option<Vec<String>> {
    let list = match name {
        "english" => ENGLISH,
        "none" => "",
        _ => return None,
    };
    Some(list.split_whitespace().map(str::to_owned).collect())
}
