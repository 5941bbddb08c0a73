// The map's circles are in the order of the list.
for (const browser of document.querySelectorAll(".browser")) {
  const input = browser.querySelector("input");
  const list = browser.querySelector(".topics");
  const circles = browser.querySelectorAll(".map circle");
  const topics = [...list.children].map((item, at) => ({
    item,
    circle: circles[at],
    words: item.querySelector("p").textContent.toLowerCase().split(" "),
  }));

  const search = () => {
    const terms = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const { item, circle, words } of topics) {
      item.hidden = !terms.every((term) => term === item.dataset.topic || words.some((word) => word.startsWith(term)));
      circle?.classList.toggle("faded", item.hidden);
    }
    browser.querySelector("output").value = topics.filter(({ item }) => !item.hidden).length;
  };
  input.addEventListener("input", search);

  const choose = (topic) => {
    for (const other of topics) {
      other.item.classList.toggle("chosen", other === topic);
      other.circle?.classList.toggle("chosen", other === topic);
    }
  };
  for (const topic of topics) {
    topic.item.addEventListener("click", () => choose(topic));
    topic.circle?.addEventListener("click", () => {
      if (topic.item.hidden) {
        input.value = "";
        search();
      }
      choose(topic);
      list.scrollTop = topic.item.offsetTop;
    });
  }
}
