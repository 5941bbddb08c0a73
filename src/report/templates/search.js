// Narrows the list of topics. The map's circles are in the order of the list.
for (const browser of document.querySelectorAll(".browser")) {
  const input = browser.querySelector("input");
  const circles = browser.querySelectorAll(".map circle");
  const topics = [...browser.querySelector(".topics").children].map((item, at) => ({
    item,
    circle: circles[at],
    words: [...item.querySelectorAll("strong, p")].flatMap((it) => it.textContent.toLowerCase().split(" ")),
  }));

  input.addEventListener("input", () => {
    const terms = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const { item, circle, words } of topics) {
      item.hidden = !terms.every((term) => term === item.dataset.topic || words.some((word) => word.startsWith(term)));
      circle?.classList.toggle("faded", item.hidden);
    }
    browser.querySelector("output").value = topics.filter(({ item }) => !item.hidden).length;
  });
  for (const { item, circle } of topics) {
    for (const event of ["mouseenter", "focusin"]) item.addEventListener(event, () => circle?.classList.add("chosen"));
    for (const event of ["mouseleave", "focusout"]) item.addEventListener(event, () => circle?.classList.remove("chosen"));
  }
}
