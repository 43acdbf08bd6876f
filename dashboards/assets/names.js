// Moves each name on a map to a side of its mark where it has room. One without any waits for a zoom.
(() => {
  const GAP = 9, MARK = 5;
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const holds = (a, b) => a.left <= b.left && b.right <= a.right && a.top <= b.top && b.bottom <= a.bottom;

  function place(plot) {
    const names = [...plot.querySelectorAll(".textpoint text, .scattergeo > g > text")];
    if (!names.length) return;
    for (const name of names) name.style.translate = "";
    const frame = (plot.querySelector(".nsewdrag") ?? plot).getBoundingClientRect();
    // A wall is enlarged.
    const scale = plot.getBoundingClientRect().width / plot.offsetWidth;
    const [gap, reach] = [GAP * scale, MARK * scale];
    const marks = [...names[0].closest(".trace").querySelectorAll(".point")].map((mark) => {
      const { x, y, width, height } = mark.getBoundingClientRect();
      return [x + width / 2, y + height / 2];
    });
    const taken = marks.map(([x, y]) => new DOMRect(x - reach, y - reach, 2 * reach, 2 * reach));
    const boxes = names.map((name) => name.getBoundingClientRect());
    names.forEach((name, at) => {
      const [x, y] = marks[at] ?? [], { width, height } = boxes[at];
      const [left, centre, right] = [x - gap - width, x - width / 2, x + gap];
      const [above, middle, below] = [y - gap - height, y - height / 2, y + gap];
      const sides = [[centre, above], [centre, below], [right, middle], [left, middle], [right, above], [left, above], [right, below], [left, below]];
      const room = sides
        .map((corner) => new DOMRect(...corner, width, height))
        .find((box) => holds(frame, box) && !taken.some((each) => overlap(each, box)));
      name.style.visibility = room ? "" : "hidden";
      if (!room) return;
      name.style.translate = `${(room.x - boxes[at].x) / scale}px ${(room.y - boxes[at].y) / scale}px`;
      taken.push(room);
    });
  }

  addEventListener("drawn", () => {
    for (const plot of document.querySelectorAll(".js-plotly-plot")) if (plot.layout?.meta === "map") place(plot);
  });
})();
