for (const sample of document.querySelectorAll(".sample")) {
  const find = (selector) => sample.querySelector(selector);
  const { steps, pictures } = JSON.parse(find("script").textContent);
  const slider = find("input");
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  let timer = null;

  const show = (index) => {
    slider.value = index;
    const { title, paragraphs, picture } = steps[slider.value];
    find("h3").textContent = title;
    if (picture !== null) find(".world").src = pictures[picture];
    find("dl").replaceChildren(
      ...paragraphs.flatMap(([topic, sentences]) => [element("dt", topic), ...sentences.map((each) => element("dd", each))]),
    );
  };
  const move = (by) => show((slider.valueAsNumber + by + steps.length) % steps.length);

  slider.oninput = () => move(0);
  find(".back").onclick = () => move(-1);
  find(".on").onclick = () => move(1);
  find(".play").onclick = ({ target }) => {
    timer = timer ? clearInterval(timer) : setInterval(move, 120, 1);
    target.textContent = timer ? "Pause" : "Play";
  };
  show(0);
}
