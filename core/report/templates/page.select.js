// One class can be selected at a time, from the map, the legend or a lattice. 0 is none.
const selection = { number: 0, listeners: [] };

function toggleClass(number) {
  selection.number = number === selection.number ? 0 : number;
  for (const cell of document.querySelectorAll("[data-class]")) {
    cell.parentElement.classList.toggle("selected", +cell.dataset.class === selection.number);
  }
  selection.listeners.forEach((listener) => listener());
}

const tip = Object.assign(document.createElement("div"), { className: "tip", hidden: true });
document.body.append(tip);

// `identify` takes a pointer event on the element, and returns the `number` of the class there
// and the `text` to show, or nothing.
function linkPointer(element, identify) {
  const showTip = (event) => {
    const found = identify(event);
    tip.hidden = !found;
    if (!found) return;
    tip.textContent = found.text;
    tip.style.left = "0";
    const furthest = document.documentElement.clientWidth - tip.offsetWidth - 4;
    tip.style.left = `${Math.min(event.pageX + 14, furthest)}px`;
    tip.style.top = `${event.pageY + 16}px`;
  };
  element.addEventListener("pointermove", showTip);
  for (const leaving of ["mouseleave", "pointercancel"]) {
    element.addEventListener(leaving, () => (tip.hidden = true));
  }
  // While a button is down plotly covers the page, so the chart itself gets no true click.
  element.addEventListener("pointerdown", (down) => {
    const release = (up) => {
      const found = identify(down);
      if (!found || down.button || Math.hypot(up.x - down.x, up.y - down.y) > 5) return;
      showTip(down);
      toggleClass(found.number);
    };
    document.onpointerup = (up) => {
      document.onpointerup = null;
      release(up);
    };
  });
}
document.addEventListener("pointercancel", () => (document.onpointerup = null));

// Returns the pointer's place on the chart's axes, or nothing outside its frame.
function placeOnChart(chart, event) {
  const frame = chart.querySelector(".nsewdrag").getBoundingClientRect();
  const shares = [(event.x - frame.left) / frame.width, (frame.bottom - event.y) / frame.height];
  if (shares.some((share) => share < 0 || share > 1)) return undefined;
  return [chart.layout.xaxis, chart.layout.yaxis].map(
    ({ range: [low, high] }, axis) => low + shares[axis] * (high - low),
  );
}
