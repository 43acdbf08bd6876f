// Turns a click or a brush on Explore into a step of the address, and works the sheet's scroll bar.
(() => {
  const dash = (window.dash_clientside ??= {});
  const TOP = { row: "", at: "", back: "", again: "", find: "", pattern: "" };
  const go = (change) => dash.address.go({ ...TOP, ...change });
  let reversed = false;

  function take(chosen) {
    const query = new URLSearchParams(location.search);
    const steps = JSON.parse(query.get("steps") ?? "[]");
    const excluding = (query.get("mode") === "exclude") !== reversed;
    const wanted = excluding ? [{ do: "except", steps: chosen }] : chosen;
    // A union may have brought back what a step before it left out.
    const holding = steps.slice(steps.findLastIndex((each) => each.do === "union") + 1);
    const taken = new Set(holding.map((each) => JSON.stringify(each)));
    const added = wanted.filter((each) => !taken.has(JSON.stringify(each)));
    if (added.length) go({ steps: JSON.stringify([...steps, ...added]) });
  }

  // The one step that keeps the bins of an axis from one position to another.
  function spanning({ steps, origin = 0, width = 1 }, ends) {
    const bin = (end) => Math.min(Math.max(Math.floor((end - origin) / width), 0), steps.length - 1);
    const own = steps.slice(bin(Math.min(...ends)), bin(Math.max(...ends)) + 1);
    if (own.length === 1) return own[0];
    if (own.every((each) => each.values)) return { ...own[0], values: own.flatMap((each) => each.values) };
    if (own.every((each, at) => "low" in each && (!at || each.low === own[at - 1].high))) {
      return { ...own[0], high: own.at(-1).high };
    }
    return { do: "intersect", steps: [own[0], ...own.slice(1).map((each) => ({ do: "union", steps: [each] }))] };
  }

  function reach({ range, points: [point] }, property) {
    if (property === "clickData") {
      // A span has its two ends and its lane.
      const [left = point.lon ?? point.x, right = left, lane] = point.customdata ?? [];
      return { x: [left, right], y: [point.lat ?? point.y], lane };
    }
    return range?.geo ? { x: range.geo.map(([lon]) => lon), y: range.geo.map(([, lat]) => lat) } : range;
  }

  dash.explore = {
    screen: () => crypto.getRandomValues(new Uint32Array(2)).join("-"),
    choose(events, figures) {
      dash.callback_context.inputs_list[0].forEach(({ id, property, value }, at) => {
        if (!value) return;
        // So that it counts once, and the same again counts too.
        dash.set_props(id, { [property]: null });
        const [{ meta }, ends] = [figures[at].layout, reach(value, property)];
        const axes = ["x", "y"].filter((each) => meta[each] && ends?.[each]);
        const chosen = [meta.also, meta.lanes?.[ends?.lane], ...axes.map((it) => spanning(meta[it], ends[it]))];
        if (axes.length) take(chosen.filter(Boolean));
        document.querySelectorAll("#explore .hoverlayer").forEach((tips) => tips.replaceChildren());
      });
    },
  };

  let held;
  function shareAt({ clientY }) {
    const { top, height } = held.getBoundingClientRect();
    const share = Math.min(Math.max((clientY - top - 14) / (height - 28), 0), 1);
    held.style.setProperty("--at", share);
    return share;
  }
  addEventListener("pointerdown", (event) => {
    reversed = event.altKey;
    if ((held = event.target.closest("#explore .scroll"))) shareAt(event);
  }, true);
  addEventListener("pointermove", (event) => held && shareAt(event));
  addEventListener("pointercancel", () => (held = null));
  addEventListener("pointerup", (event) => {
    if (held) go({ at: shareAt(event).toFixed(4) });
    held = null;
  });

  addEventListener("click", ({ target }) => {
    const cell = target.closest("[data-step]");
    // Selecting a cell's text is no click on it.
    if (cell && getSelection().isCollapsed) take([JSON.parse(cell.dataset.step)]);
    if (target.id !== "copy-link") return;
    const said = (message) => dash.set_props("toasts", { sendNotifications: [{ action: "show", message }] });
    const byHand = () => said("Copy the address from the browser's bar. It holds the whole view.");
    (navigator.clipboard?.writeText(location.href) ?? Promise.reject()).then(() => said("Copied."), byHand);
  });

  function neighbour(cell, key) {
    const [row, at] = [cell.parentElement, cell.cellIndex];
    const cells = { ArrowLeft: row.cells[at - 1], ArrowRight: row.cells[at + 1] };
    return { ...cells, ArrowUp: row.previousElementSibling?.cells[at], ArrowDown: row.nextElementSibling?.cells[at] }[key];
  }

  addEventListener("keydown", ({ altKey }) => (reversed = altKey), true);
  addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (target.matches("td[data-step]")) {
      if (key === "Enter") take([JSON.parse(target.dataset.step)]);
      const cell = neighbour(target, key);
      if (!cell?.dataset.step) return;
      event.preventDefault();
      if (!cell.hasAttribute("tabindex")) cell.tabIndex = -1;
      return cell.focus();
    }
    if (key === "Enter" && target.matches("#explore input:not([aria-haspopup], [type=checkbox])")) {
      // What was typed last may not have reached Dash yet.
      dash.set_props(JSON.parse(target.id), { value: target.value });
      target.closest(".entries, #sheet")?.querySelector(".button")?.click();
    }
    if (!target.matches("#explore .scroll")) return;
    const press = (id) => () => document.getElementById(id).click();
    const [back, on] = [press("page-back"), press("page-on")];
    const keys = { PageUp: back, ArrowUp: back, PageDown: on, ArrowDown: on, Home: () => go({}), End: () => go({ at: 1 }) };
    if (!keys[key]) return;
    event.preventDefault();
    keys[key]();
  });
})();
