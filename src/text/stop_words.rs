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

/// What a text on any subject has: verbs of saying and doing, titles, numerals, and vague adverbs and adjectives.
const GENERAL_ENGLISH: &str = "
    say says said saying tell tells told telling ask asks asked asking added according
    get gets got gotten getting go goes went gone going come comes came coming make makes made making
    take takes took taken taking give gives gave given giving put puts putting let lets keep keeps kept
    see sees saw seen seeing look looks looked looking know knows knew known think thinks thought
    want wants wanted need needs needed try tries tried trying use uses used using find finds found
    seem seems seemed become becomes became becoming call calls called mean means meant done ought
    believe believes believed include includes included including following
    mr mrs ms dr sir st etc ie eg vs viz et al de ok okay oh yes yeah
    two three four five six seven eight nine ten first second third last next former latter ones
    thing things way ways lot lots bit kind sort
    anybody anyone anything anywhere everybody everyone everything everywhere nobody none nothing nowhere
    somebody someone something somewhere somehow sometimes somewhat elsewhere else others
    whatever whenever wherever whichever whoever whereby wherein whereof whilst hence hereby herein hereafter
    heretofore herewith hitherto thereby therein thereof thereto thereafter thereupon
    amid amongst beside besides beneath despite except inside outside throughout till unto unlike like
    actually almost alone ago away back certainly clearly currently enough entirely especially exactly far further
    furthermore generally indeed instead largely later likely mainly maybe meanwhile merely moreover mostly nearly
    nevertheless nonetheless otherwise particularly perhaps possibly probably quite rather really recently
    relatively respectively simply soon together usually well today yesterday tomorrow
    able better best certain different good little new particular possible sure various whole
    ain't that'll that'd there'll there'd it'll it'd who'd who'll who've could've should've would've shan't
    thee thou thy thine ye hath doth
";
const GENERAL_GERMAN: &str = "
    sagen sagt sagte sagten gesagt erklärt erklärte meint meinte heißt hieß laut zufolge fragte
    geben gibt gab gegeben gehen geht ging gegangen kommen kommt kam kamen gekommen macht machte gemacht
    lassen lässt ließ stehen steht stand sehen sieht sah gesehen nehmen nimmt nahm liegen liegt lag
    bleiben bleibt blieb finden findet fand wissen weiß wusste tun tut getan bringen bringt gilt zeigt
    könne müsse musste mussten solle wolle wollten werde dürfte dürften mag
    herr herrn dr bzw usw etc ca
    zwei drei vier fünf sechs sieben acht neun zehn erste ersten erster erstes zweite zweiten letzte letzten
    nächste nächsten vergangenen weitere weiteren
    allein allerdings bald besonders bloß damals davor dazu demnach dennoch derzeit deswegen eigentlich einfach
    endlich erneut erst fast freilich ganze ganzen genau genug gerade gern gestern gleich her heute immerhin
    insbesondere insgesamt inzwischen jedenfalls kaum lang lange längst meist meisten mehrere mindestens
    mittlerweile nachdem nämlich natürlich niemand niemals jemand offenbar plötzlich rund schließlich somit
    später stets überhaupt übrigens vielleicht vorher weit weiterhin wenig wenige wirklich wobei wohl
    ziemlich zuerst zuletzt zumindest zunächst zurück zusammen zuvor ebenfalls ebenso
    gut gute guten besser neu neue neuen neuer neues möglich eigenen
";
const GENERAL_FRENCH: &str = "
    dire dit disait dis déclaré faisait font fit faite faites aller va vont allait venir vient voir voit
    pouvoir pouvait pourrait pu vouloir veut voulait devoir devait devrait savoir sait sais prendre pris mettre mis
    monsieur madame mme etc deux trois quatre cinq six sept huit neuf dix premier première dernier dernière
    chose choses fois façon abord bientôt ensuite environ hier demain longtemps maintenant presque vraiment oui
    bon bonne nouveau nouvelle nouveaux possible
";
const GENERAL_SPANISH: &str = "
    decir dice dijo dicho dicen hizo hecho hacen hacía ir va van iba dar da dio dado ver poder podía podría pudo
    querer quiere saber sabe poner señor señora don sr sra etc
    dos tres cuatro cinco seis siete ocho nueve diez primer primero primera segundo segunda último última
    cosa cosas vez veces manera ayer hoy acaso apenas quizá quizás realmente embargo través varios varias
    bueno buena buen mejor nuevo nueva nuevos posible
";

/// The words that a language's full list has beyond those [`of`] its usual one.
pub fn general(language: Language) -> impl Iterator<Item = &'static str> {
    let words = match language.code() {
        "en" => GENERAL_ENGLISH,
        "de" => GENERAL_GERMAN,
        "fr" => GENERAL_FRENCH,
        "es" => GENERAL_SPANISH,
        _ => "",
    };
    words.split_whitespace()
}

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
