// Draws a topic's shares by one field. A point is its share, and the two ends of its interval if it has one.

// Makes an element. A child that is a string becomes text, and never markup.
const maker = (namespace) => (tag, attributes = {}, ...children) => {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
};
const html = maker("http://www.w3.org/1999/xhtml");
const svg = maker("http://www.w3.org/2000/svg");

const percent = (share) => `${(100 * share).toFixed(share < 0.01 ? 2 : 1)}%`;
const interval = ([, low, high]) => (low == null ? "" : `${percent(low)} to ${percent(high)}`);

// The top of the scale. A group of very few documents has a long interval, which must not flatten all the others.
function ceiling(points) {
  const shares = Math.max(...points.map(([share]) => share), 1e-4);
  return Math.min(Math.max(shares, ...points.map(([, , high]) => high ?? 0)), 2 * shares, 1);
}

function line(axis, points) {
  const [left, right, top, bottom] = [52, 416, 10, 200];
  const most = ceiling(points);
  const [first, last] = [axis.places[0], axis.places.at(-1)];
  const x = (at) => (left + ((right - left) * (axis.places[at] - first)) / (last - first || 1)).toFixed(1);
  const y = (share) => (bottom - ((bottom - top) * Math.min(share, most)) / most).toFixed(1);
  const edge = (end) => points.map((point, at) => `${x(at)},${y(point[end] ?? point[0])}`);
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((it) => most / it <= 5);
  const levels = Array.from({ length: Math.floor(most / step) + 1 }, (_, at) => at * step);
  let labelled = -Infinity;
  const labels = axis.groups.map((group, at) => {
    if (x(at) - labelled < 9 * String(group).length + 14) return null;
    labelled = x(at);
    return svg("text", { x: x(at), y: bottom + 20, "text-anchor": "middle" }, String(group));
  });
  return svg(
    "svg",
    { class: "curve", viewBox: "0 0 450 228", role: "img", "aria-label": `The topic's share by ${axis.field}` },
    levels.map((level) => svg("line", { x1: left, x2: right, y1: y(level), y2: y(level) })),
    levels.map((level) => svg("text", { x: left - 8, y: +y(level) + 4, "text-anchor": "end" }, `${+(100 * level).toPrecision(2)}%`)),
    labels,
    svg("polygon", { points: [...edge(2), ...edge(1).reverse()].join(" ") }),
    svg("polyline", { points: edge(0).join(" ") }),
    points.map((point, at) =>
      svg("circle", { cx: x(at), cy: y(point[0]), r: 3 }, svg("title", {}, `${axis.groups[at]}: ${percent(point[0])} ${interval(point)}`)),
    ),
  );
}

function bars(axis, points) {
  const most = ceiling(points);
  const width = (share) => `${((100 * Math.min(share, most)) / most).toFixed(1)}%`;
  const order = points.map((_, at) => at).sort((a, b) => points[b][0] - points[a][0]);
  const row = (at) => {
    const [share, low, high] = points[at];
    const range = low != null && html("i", { class: "range", style: `left: ${width(low)}; right: calc(100% - ${width(high)})` });
    const bar = html("span", { class: "bar" }, html("i", { style: `width: ${width(share)}` }), range);
    return html("li", { title: interval(points[at]) }, html("span", {}, String(axis.groups[at])), bar, html("span", { class: "number" }, percent(share)));
  };
  return html("ol", { class: "bars tall", tabindex: 0, "aria-label": `The topic's share by ${axis.field}` }, order.map(row));
}

function curve(axis, points) {
  const cells = (tag, texts) => html("tr", {}, texts.map((text, at) => html(tag, { class: at ? "number" : "text" }, String(text))));
  const rows = points.map((point, at) => cells("td", [axis.groups[at], percent(point[0]), interval(point), axis.documents[at]]));
  const table = html("table", {}, cells("th", [axis.field, "Share", "95% interval", "Documents"]), rows);
  return html(
    "figure",
    {},
    html("h3", {}, `By ${axis.field}`),
    (axis.places ? line : bars)(axis, points),
    html("details", {}, html("summary", {}, "The figures"), html("div", { class: "wide" }, table)),
  );
}
