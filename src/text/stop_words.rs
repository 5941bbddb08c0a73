//! Built-in stop lists: our own for English, and for other languages NLTK's or else Stopwords ISO's, with what
//! they lack.

use super::Language;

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

const GERMAN: &str = "
    ab allerdings außer außerdem beide beiden beim bereits bisher dabei dadurch dafür dagegen daher
    danach daran darauf darf darin darüber davon denen deren deshalb dürfen eben eher etwa ganz gar gegenüber
    gehabt geworden habt hast hätte hätten immer innerhalb ja je jedoch kannst konnte konnten könnten mal mehr
    möchte möchten müssen musst neben nein nie obwohl oft schon sei seid seien seit sogar sollen sollten sowie
    sowohl statt trotz trotzdem unserer viele vielen wann wäre wären warum weder wegen wem wen weniger wer
    werdet worden wurde wurden zudem b z
";
const FRENCH: &str = "
    a afin ailleurs ainsi alors après assez aucun aucune aujourd'hui auprès auquel aussi autant autour autre
    autres avant avoir beaucoup bien ça car ceci cela celle celles celui cependant certain certaine certaines
    certains cet cette ceux chacun chacune chaque chez ci comme comment contre déjà depuis dès desquels devant
    doit doivent donc dont durant également elles encore enfin entre envers être faire fait faut hors ici jamais
    jusqu jusque là laquelle lequel lesquelles lesquels leurs lors lorsqu lorsque malgré mêmes moins néanmoins
    ni non notamment nôtre or où outre parce parfois parmi pendant peu peut peuvent plus plusieurs plutôt
    pourquoi pourtant près puis puisqu puisque quand quant quel quelle quelles quelque quelques quels quoi quoiqu
    rien sans selon seulement si sinon soi sous souvent surtout tandis tant tel telle telles tels toujours tous
    tout toute toutefois toutes très trop vers via voici voilà vu
";
const SPANISH: &str = "
    además ahí ahora alguna alguno algún allí ambos aquel aquella aquellas aquello aquellos aquí así aun aún aunque
    bajo bien cada casi cómo cuál cuales cualquier cuándo cuanto cuya cuyo debe deben después dónde entonces
    haber hace hacer hacia incluso luego mediante menos mientras misma mismas mismo mismos mucha muchas nadie
    ninguna ninguno ningún nunca pues puede pueden quién según ser si sido siempre siendo sino solo sólo tal tampoco
    tan tener toda todas todavía tras u unas usted ustedes
";
const JAPANESE: &str = "の は が を に へ と で も や か です ます した して する いる ある ない この その あの これ それ から まで";

/// The words of a language's list. It is empty if there is none.
pub fn of(language: Language) -> Vec<String> {
    let own = match language.code() {
        "en" => ENGLISH,
        "de" => GERMAN,
        "fr" => FRENCH,
        "es" => SPANISH,
        "it" => "d m s t v quest quell",
        "ja" => JAPANESE,
        _ => "",
    };
    let published = stop_words::lookup(language.resource_code()).filter(|_| !language.is_english());
    let published = published.unwrap_or_default().iter().copied();
    own.split_whitespace().chain(published).map(str::to_owned).collect()
}
