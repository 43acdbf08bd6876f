// Works the SQL page: keeps the editor and the address alike, and tells the server what was pressed.
(() => {
  const dash = (window.dash_clientside ??= {});
  const SCREEN = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const REST_MILLISECONDS = 300;
  const page = () => document.getElementById("sql");
  const field = (name) => page().querySelector(`input[name=${name}]`);
  const inAddress = () => new URLSearchParams(location.search).get("q") ?? "";
  // `isSettled` is for a query that Back should return to: the next edit leaves its address behind.
  let editor, timer, written, isSettled = true, count = 0, name = "", naming = "save";

  function writeAddress(more = {}) {
    clearTimeout(timer);
    if (!editor?.area.isConnected) return;
    const { value } = editor.area, fits = [...value].length <= editor.area.closest("#sql-editor").dataset.most;
    const q = fits ? new URLSearchParams({ q: value }).get("q") : "", isNew = q !== written;
    written = q;
    dash.address.go({ q, ...more }, !(isNew && isSettled));
    isSettled &&= !isNew;
  }

  function edited() {
    clearTimeout(timer);
    timer = setTimeout(writeAddress, REST_MILLISECONDS);
  }

  const wish = (store, data) => dash.set_props(store, { data: { ...data, text: editor.area.value, count: ++count } });
  const stop = () => navigator.sendBeacon(`/sql/stop/${SCREEN}`);

  function run() {
    writeAddress({ row: "", live: "" });
    isSettled = true;
    wish("sql-run", { error: field("error").value, seconds: field("seconds").value });
  }

  function load(text) {
    writeAddress();
    isSettled = true;
    editor.replace(text);
    writeAddress();
    isSettled = true;
  }

  // `purpose` is "save" or "stand", or null to stop asking.
  function askName(purpose) {
    page().toggleAttribute("data-naming", !!purpose);
    if (!purpose) return editor.area.focus();
    naming = purpose;
    document.getElementById("sql-save-as").textContent = purpose === "save" ? "Save query" : "Start";
    dash.set_props("sql-name", { value: name });
    field("name").focus();
  }
  const save = () => wish("sql-keep", { do: naming, name: (name = field("name").value) });

  dash.sql = {
    // Gives the name of this screen.
    follow() {
      const host = document.getElementById("sql-editor");
      if (host && !host.firstChild) [editor, written] = [dash.sqlEditor(host, edited), undefined];
      // What is being typed is ahead of the address, so only a change from elsewhere counts.
      if (host && inAddress() !== written) {
        clearTimeout(timer);
        editor.show((written = inAddress()));
        isSettled = true;
      }
      return SCREEN;
    },
    show(now) {
      if (!page()) return;
      page().dataset.state = now?.state ?? "none";
      document.getElementById("sql-stop").disabled = now?.state !== "running";
      editor?.mark(now?.text, now?.at);
    },
    kept() {
      if (page()?.hasAttribute("data-naming")) askName(null);
    },
  };

  const BUTTONS = {
    "sql-go": run, "sql-stop": stop,
    "sql-save": () => askName("save"), "sql-stand": () => askName("stand"),
    "sql-save-not": () => askName(null), "sql-save-as": save,
  };
  // Before the shell's own listener, so that a link that is followed or copied has the newest text.
  addEventListener("click", ({ target }) => {
    const button = page() && target.closest("button");
    if (!button) return;
    const { insert, query, forget, drop, clear } = button.dataset;
    writeAddress();
    BUTTONS[button.id]?.();
    if (insert) editor.insert(insert);
    if (query) (name = button.dataset.name ?? ""), load(query);
    if (forget && confirm(`Delete the saved query “${forget}”?`)) wish("sql-keep", { do: "forget", name: forget });
    if (drop && confirm(`Drop the standing query “${drop}”, with its answer?`)) wish("sql-keep", { do: "drop", name: drop });
    if (clear && confirm("Clear the history, for everyone who uses this server?")) wish("sql-keep", { do: "clear" });
  }, true);

  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (!page() || event.isComposing || event.repeat) return;
    if (target === field("name") && key === "Enter") save();
    else if (target === field("name") && key === "Escape") askName(null);
    else if (key === "Enter" && (event.ctrlKey || event.metaKey || target.matches("#sql input"))) run();
    else return;
    event.preventDefault();
  });

  addEventListener("pagehide", () => count && stop());
})();
