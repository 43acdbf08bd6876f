// Charts by keyboard. The arrows go from mark to mark and show its tip, and Enter does what a click or a brush does.
(() => {
  const KEYS = "← → mark   ↑ ↓ series   Enter choose";
  const CHARTS = ".js-plotly-plot, #keywords";
  // Plotly draws a tip at most this often.
  const TIP_MILLISECONDS = 60;
  const bar = Object.assign(document.createElement("div"), { className: "mark-bar", role: "status" });
  // The series and the mark in it, and the mark at which a range began.
  let series, at, anchor;

  // Several points may draw one mark, as the corners of a bin do.
  function pointsOf(trace) {
    if (trace.type === "heatmap") return trace.z.flatMap((row, y) => row.flatMap((z, x) => (z == null ? [] : [[y, x]])));
    const [across, up] = [trace.lon ?? trace.x ?? [], trace.lat ?? trace.y ?? []];
    const told = [trace.hovertext, trace.customdata, trace.ids].filter(Array.isArray);
    const isRepeat = (n) => n > 0 && told.length > 0 && told.every((each) => each[n] === each[n - 1]);
    return [...across.keys()].filter((n) => across[n] != null && up[n] != null && !isRepeat(n));
  }

  function plotted(plot) {
    function described({ curveNumber, pointNumber: n }) {
      const trace = plot.data[curveNumber];
      if (trace.type === "heatmap") return { x: trace.x[n[1]] + 0.5, y: trace.y[n[0]] + 0.5 };
      const x = (trace.orientation === "h" && trace.base ? trace.base : trace.x)?.[n];
      return { x, y: trace.y?.[n], lon: trace.lon?.[n], lat: trace.lat?.[n], id: trace.ids?.[n] };
    }
    return {
      hasRanges: plot.layout.dragmode === "select",
      series: plot.data.map((trace, curveNumber) =>
        ["skip", "none"].includes(trace.hoverinfo) || trace.visible === "legendonly"
          ? []
          : pointsOf(trace).map((pointNumber) => ({ curveNumber, pointNumber })),
      ).filter((marks) => marks.length),
      async show(mark) {
        const { type, xaxis = "x", yaxis = "y" } = plot.data[mark.curveNumber];
        Plotly.Fx.hover(plot, [mark], type === "scattergeo" ? "geo" : xaxis + yaxis);
        await new Promise((done) => setTimeout(done, TIP_MILLISECONDS));
        const tip = plot.querySelector(".hovertext .nums");
        const lines = [...(tip?.querySelectorAll(".line") ?? [])];
        return (lines.length ? lines : [tip]).map((each) => each?.textContent).join(", ");
      },
      choose(mark, from) {
        const ends = [from ?? mark, mark].map(described);
        if (!from) return plot.emit("plotly_click", { points: [{ ...mark, ...ends[0] }] });
        const range = ends[0].lon == null
          ? { x: ends.map(({ x }) => x), y: ends.map(({ y }) => y) }
          : { geo: ends.map(({ lon, lat }) => [lon, lat]) };
        plot.emit("plotly_selected", { points: [], range });
      },
      leave: () => Plotly.Fx.unhover(plot),
    };
  }

  const graphed = (graph) => ({
    series: graph?.nodes().length ? [graph.nodes().toArray()] : [],
    show: (node) => (graph.nodes().unselect(), node.select().data("word")),
    choose: (node) => node.emit("tap"),
    leave: () => graph?.nodes().unselect(),
  });

  // One that is not yet drawn, or is being removed, has no marks.
  const chartOf = (element) => (element.querySelector(".hoverlayer") && element.layout ? plotted(element) : graphed(element._cyreg?.cy));

  function tell(chart, tip = "") {
    const keys = anchor ? "Enter takes the range up to here" : KEYS + (chart.hasRanges ? "   Shift+← → range" : "");
    const line = (name, textContent) => Object.assign(document.createElement(name), { textContent });
    bar.replaceChildren(line("b", tip), line("span", chart.series.length ? keys : "This chart has no marks."));
  }

  addEventListener("keydown", async (event) => {
    const { key, target, shiftKey } = event;
    if (!target.matches(CHARTS) || event.ctrlKey || event.metaKey || (event.altKey && key !== "Enter")) return;
    const chart = chartOf(target), count = chart.series.length;
    if (!count) return;
    let marks = chart.series[(series = Math.min(series, count - 1))];
    const mark = marks[Math.min(at, marks.length - 1)], tenth = Math.ceil(marks.length / 10);
    const step = { ArrowRight: 1, ArrowLeft: -1, PageDown: tenth, PageUp: -tenth, Home: -Infinity, End: Infinity }[key];
    const turn = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (!(step || turn || key === "Enter" || key === " ")) return;
    event.preventDefault();
    if (!(step || turn)) {
      if (mark) chart.choose(mark, anchor);
      anchor = null;
      return tell(chart);
    }
    anchor = shiftKey && chart.hasRanges && !turn ? (anchor ?? mark ?? marks[0]) : null;
    if (turn && mark) marks = chart.series[(series = (series + turn + count) % count)];
    at = Math.min(Math.max(at + (step ?? 0), 0), marks.length - 1);
    const tip = await chart.show(marks[at]);
    if (document.activeElement === target) tell(chart, tip);
  });

  addEventListener("focusin", ({ target }) => {
    if (!target.matches(CHARTS)) return;
    [series, at, anchor] = [0, -1, null];
    if (target.matches(":focus-visible")) tell(chartOf(target));
  });
  addEventListener("focusout", ({ target }) => {
    if (bar.firstChild && target.matches(CHARTS) && target.isConnected) chartOf(target).leave();
    bar.replaceChildren();
  });
  addEventListener("drawn", () => {
    for (const chart of document.querySelectorAll(CHARTS)) {
      const ariaLabel = `${chart.closest(".card")?.querySelector("h2")?.textContent}: chart`;
      if (chart.ariaLabel !== ariaLabel) Object.assign(chart, { ariaLabel, tabIndex: 0, role: "application" });
    }
    if (bar.firstChild && !document.activeElement.matches(CHARTS)) bar.replaceChildren();
  });
  document.body.append(bar);
})();
