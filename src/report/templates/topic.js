// Shows the page of a topic in place of the report, while the address ends in #topic-NUMBER-MODEL.
const topicPage = document.querySelector("#topic-page");
const reportTitle = document.title;
const models = new Map();
let lambda = 0.6;
// The link that leads to the page which is open, or was open last.
let opener = null;

function modelCalled(name) {
  const browser = [...document.querySelectorAll(".browser")].find((it) => it.dataset.model === name);
  if (browser && !models.has(name)) {
    models.set(name, { name, browser, ...JSON.parse(browser.querySelector("script").textContent) });
  }
  return models.get(name);
}

function ranked(topic, weight) {
  const relevance = ([, own, overall]) => Math.log(own) - (1 - weight) * Math.log(overall);
  return topic.words.toSorted((a, b) => relevance(b) - relevance(a));
}

const nameOf = (topic) => topic.label ?? ranked(topic, 1).slice(0, 4).map(([word]) => word).join(", ");
const linkTo = (model, topic, ...children) => html("a", { href: `#topic-${topic.topic}-${model.name}` }, ...children);

function wordsOf(model, topic) {
  const list = html("ol", { class: "bars words" });
  const shown = html("output");
  const slider = html("input", { type: "range", min: 0, max: 1, step: 0.1, value: lambda });
  const draw = () => {
    lambda = +slider.value;
    shown.value = lambda.toFixed(1);
    const words = ranked(topic, lambda).slice(0, model.shown);
    // Both bars count tokens: all of the word's, and those of them that are in this topic.
    const most = Math.max(...words.map(([, , overall]) => overall));
    const width = (share) => `width: ${Math.min((100 * share) / most, 100).toFixed(1)}%`;
    const row = ([word, own, overall]) => {
      const bar = html("span", { class: "bar" }, html("i", { class: "all", style: width(overall) }), html("i", { style: width(own * topic.weight) }));
      return html("li", {}, html("span", {}, word), bar, html("span", { class: "number" }, percent(own)));
    };
    list.replaceChildren(...words.map(row));
  };
  slider.addEventListener("input", draw);
  draw();
  return html(
    "div",
    {},
    html("h3", {}, "Words"),
    html("label", { class: "quiet" }, "Relevance, λ = ", shown, ": from its own words to its commonest", slider),
    list,
    html("p", { class: "quiet" }, "A bar is all the uses of a word, and its strong part those in this topic."),
  );
}

function neighborsOf(model, topic) {
  const row = ([number, likeness]) => {
    const other = model.topics.find((it) => it.topic === number);
    return html("li", {}, linkTo(model, other, `${number} ${nameOf(other)}`), html("span", { class: "quiet" }, ` ${likeness.toFixed(2)}`));
  };
  const rows = topic.neighbors.map(row);
  return [html("h3", {}, "Neighbours"), rows.length ? html("ul", { class: "neighbors" }, rows) : html("p", { class: "quiet" }, "No topic shares its words.")];
}

function passagesOf(topic) {
  const quoted = ({ source, share, pieces }) => {
    const text = pieces.map((piece, at) => (at % 2 && piece ? html("mark", {}, piece) : piece));
    return html("blockquote", {}, html("p", { class: "quiet" }, `${source} · ${percent(share)} of it`), html("p", { dir: "auto" }, text));
  };
  return topic.passages.length > 0 && [html("h3", {}, "Typical passages"), ...topic.passages.map(quoted)];
}

function showTopic(model, at) {
  const topic = model.topics[at];
  const [before, after] = [model.topics[at - 1], model.topics[at + 1]];
  const figures = [
    ["Share", percent(topic.weight)],
    ["Coherence", topic.coherence.toFixed(2)],
    ["Exclusivity", topic.exclusivity.toFixed(2)],
    ["Stability", topic.stability?.toFixed(2)],
  ];
  const heading = html("h2", { tabindex: -1 }, `Topic ${topic.topic}: ${nameOf(topic)}`);
  const content = html(
    "div",
    {},
    html(
      "p",
      { class: "steps" },
      html("a", { href: `#model-${model.name}` }, `All topics of ${model.name}`),
      before && linkTo(model, before, "← Heavier"),
      after && linkTo(model, after, "Lighter →"),
    ),
    heading,
    html("dl", { class: "facts" }, figures.map(([name, value]) => value && html("div", {}, html("dt", {}, name), html("dd", {}, value)))),
    model.note && html("p", { class: "warning" }, model.note),
    html(
      "div",
      { class: "columns" },
      wordsOf(model, topic),
      html(
        "div",
        {},
        topic.phrases.length > 0 && [html("h3", {}, "Phrases"), html("p", {}, topic.phrases.join(" · "))],
        model.axes.map((axis, field) => curve(axis, topic.curves[field])),
        neighborsOf(model, topic),
      ),
    ),
    passagesOf(topic),
  );
  topicPage.replaceChildren(content);
  document.title = `${heading.textContent} · semspace`;
  opener = model.browser.querySelectorAll(".topics a")[at];
  heading.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function route() {
  const [, number, name] = /^#topic-(\d+)-(.*)$/.exec(location.hash) ?? [];
  const model = name && modelCalled(decodeURIComponent(name));
  const at = model ? model.topics.findIndex((it) => it.topic === +number) : -1;
  const wasOpen = !topicPage.hidden;
  topicPage.hidden = at < 0;
  for (const part of document.querySelectorAll("body > header, body > main")) part.hidden = at >= 0;
  if (at >= 0) return showTopic(model, at);
  document.title = reportTitle;
  if (!wasOpen) return;
  // The browser could not scroll to what was still hidden.
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  target?.scrollIntoView();
  if (!target || target.contains(opener)) opener.focus();
}

addEventListener("hashchange", route);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !topicPage.hidden) topicPage.querySelector(".steps a").click();
});
route();
