// The address holds the whole view. Controls, links and marks change it, and the server draws what it says.
(() => {
  const LASSO_CORNERS = 60;
  // The parameter that says what the page is of.
  const subject = () => (/^\/explore\/?$/.test(location.pathname) ? "table" : "stream");
  const dash = (window.dash_clientside ??= {});
  const parameters = () => new URLSearchParams(location.search);
  // Wall mode is the browser's own business.
  const current = () => ({ path: location.pathname, query: Object.fromEntries([...parameters()].filter(([name]) => name !== "wall")) });
  // Until Dash has read the address for the first time, it has no store to be told in.
  let isRead = false;
  function announce() {
    if (isRead) dash.set_props("address", { data: current() });
    dispatchEvent(new Event("address"));
  }
  const triggered = () => dash.callback_context.triggered.filter((each) => each.value != null);

  // `replace` is for changes that the Back button should not stop at.
  function go(change, replace = false) {
    const changes = new URLSearchParams(change);
    let query = parameters();
    // Times, events and versions mean nothing in another stream, nor steps and charts in another table.
    const moving = query.has(subject()) && changes.get(subject()) !== query.get(subject());
    if (changes.has(subject()) && (moving || query.get("phase") === "add")) query = new URLSearchParams();
    for (const [name, value] of changes) value ? query.set(name, value) : query.delete(name);
    if (String(query) === String(parameters())) return;
    const search = String(query).replaceAll("%3A", ":").replaceAll("%2C", ",");
    history[replace ? "replaceState" : "pushState"](null, "", location.pathname + (search && `?${search}`));
    announce();
  }

  // The inputs of the running callback that the user has just changed.
  function changed(inputs) {
    const key = (id) => JSON.stringify(id, Object.keys(id).sort());
    const ids = triggered().map((each) => each.prop_id);
    return inputs.filter((each) => ids.includes(`${key(each.id)}.${each.property}`));
  }

  dash.address = {
    go,
    announce,
    read() {
      isRead = true;
      return current();
    },
    obey(change) {
      if (!change) return;
      go(change, !parameters().has(subject()));
      dash.set_props("change", { data: "" });
    },
    sync() {
      const [controls] = dash.callback_context.inputs_list;
      const wanted = ({ id }) => parameters().get(id.parameter) ?? id.default;
      for (const each of changed(controls).filter((each) => each.value !== wanted(each))) {
        const typing = document.activeElement.matches("input:not([readonly])") && wanted(each) !== "";
        go({ [each.id.parameter]: each.value === each.id.default ? "" : each.value }, typing);
      }
      return controls.map((each) => (each.value === wanted(each) ? dash.no_update : wanted(each)));
    },
    syncDrawers() {
      const [drawers] = dash.callback_context.inputs_list;
      const wanted = ({ id }) => parameters().get("show") === id.drawer;
      if (changed(drawers).some((each) => each.value === false && wanted(each))) {
        go({ show: "", during: "", of: "", holding: "", since: "" });
      }
      return drawers.map((each) => (each.value === wanted(each) ? dash.no_update : wanted(each)));
    },
    clickMark() {
      for (const { id, value } of changed(dash.callback_context.inputs_list[0])) {
        const { customdata: change, id: station } = value.points[0] ?? {};
        if (change) go(change);
        else if (station) go({ station, series: "", lasso: "" });
        // So that a second click on the same mark counts.
        dash.set_props(id, { clickData: null });
      }
    },
    selectMarks() {
      const { range, lassoPoints } = triggered()[0]?.value ?? {};
      if (range?.geo) {
        const [[west, north], [east, south]] = range.geo;
        go({ region: [west, south, east, north].map((edge) => edge.toFixed(1)).join(",") });
      } else if (range?.x) {
        const [from, to] = range.x.map((time) => time.slice(0, 16)).sort();
        go({ from, to });
      } else if (lassoPoints?.x) {
        const step = Math.ceil(lassoPoints.x.length / LASSO_CORNERS);
        const corners = lassoPoints.x.map((x, at) => [x, lassoPoints.y[at]]).filter((_, at) => at % step === 0);
        go({ lasso: corners.flat().map((degrees) => degrees.toFixed(3)).join(","), station: "" });
      }
    },
    tapWord(word) {
      if (word) go(word.change);
    },
  };

  addEventListener("popstate", announce);
  addEventListener("drawn", () => {
    const parts = [parameters().get(subject()), document.querySelector("#pages h1")?.textContent, "vastream"];
    const title = [...new Set(parts.filter(Boolean))].join(" · ");
    if (document.title !== title) document.title = title;
  });
  addEventListener("click", ({ target }) => {
    const link = target.closest("[data-change]");
    if (link) go(link.dataset.change);
    // A download is of what is on the screen, though the stream may have moved on.
    const download = target.closest("a.download");
    if (download) {
      const query = parameters();
      query.set("at", document.getElementById("window")?.dateTime ?? "");
      download.search = query;
    }
  });
})();
