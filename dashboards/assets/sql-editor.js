// The SQL editor: a plain text area, so that undo, selection and input methods are the browser's own.
// Its text is clear, and lies over a coloured copy.
(() => {
  const dash = (window.dash_clientside ??= {});
  // Colouring more would slow typing down.
  const COLOURED_LENGTH = 30_000;

  function element(tag, attributes, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  dash.sqlEditor = (host, onEdit) => {
    const copy = element("pre", { "aria-hidden": true });
    const area = element("textarea", {
      "aria-label": "Query", "aria-autocomplete": "list", "aria-controls": "sql-options",
      placeholder: "SELECT … FROM …\n\nCtrl+Enter runs it, and Ctrl+Space completes a name.",
      spellcheck: false, autocapitalize: "off", autocomplete: "off", autocorrect: "off",
    });
    const list = element("ul", { id: "sql-options", role: "listbox", "aria-label": "Completions", hidden: "" });
    host.replaceChildren(element("div", { class: "scroller" }, element("div", { class: "layers" }, copy, area)), list);
    let offer, chosen, fault, turn = 0, isWriting = false;

    function paint() {
      const text = area.value, at = fault?.text === text ? fault.at : -1;
      const parts = text.length > COLOURED_LENGTH ? [text] : dash.sqlWords.tokens(text).map((each) => {
        const isFaulty = each.start <= at && at < each.end;
        return element("span", { "data-kind": each.kind, class: isFaulty ? "fault" : "" }, each.text);
      });
      // The space keeps an empty last line.
      copy.replaceChildren(...parts, " ");
    }

    function write(text, start = area.selectionStart, end = area.selectionEnd) {
      area.focus();
      area.setSelectionRange(start, end);
      isWriting = true;
      // Only this way of writing can be undone.
      if (!document.execCommand("insertText", false, text)) {
        area.setRangeText(text, start, end, "end");
        area.dispatchEvent(new Event("input"));
      }
      isWriting = false;
    }

    function close() {
      turn += 1;
      list.hidden = true;
      area.removeAttribute("aria-activedescendant");
    }

    function choose(at) {
      chosen = (at + offer.options.length) % offer.options.length;
      [...list.children].forEach((each, place) => each.setAttribute("aria-selected", place === chosen));
      area.setAttribute("aria-activedescendant", list.children[chosen].id);
      list.children[chosen].scrollIntoView({ block: "nearest" });
    }

    // Of a character, in the window.
    function boxAt(offset) {
      for (const node of [...copy.childNodes].map((each) => each.firstChild ?? each)) {
        if ((offset -= node.length) >= 0) continue;
        const range = new Range();
        range.setStart(node, offset + node.length);
        range.setEnd(node, offset + node.length + 1);
        return range.getClientRects()[0];
      }
    }

    async function suggest(forced) {
      const mine = ++turn, found = await dash.sqlWords.completions(area.value, area.selectionEnd, forced);
      if (mine !== turn) return;
      if (!(offer = found).options.length) return close();
      list.replaceChildren(...offer.options.map(([name, , kind], at) =>
        element("li", { role: "option", id: `sql-option-${at}` }, element("span", {}, name), element("span", { class: "dim" }, kind))));
      list.hidden = false;
      const frame = host.getBoundingClientRect(), word = boxAt(offer.start) ?? frame;
      list.style.top = `${word.bottom - frame.top + 2}px`;
      list.style.left = `${Math.max(Math.min(word.left - frame.left - 9, frame.width - list.offsetWidth), 0)}px`;
      choose(0);
    }

    const take = (at) => write(offer.options[at][1], offer.start, offer.end);

    area.addEventListener("input", (event) => {
      paint();
      onEdit();
      const isTyping = event.inputType === "insertText" || (event.inputType === "deleteContentBackward" && !list.hidden);
      close();
      if (isTyping && !isWriting) suggest(false);
    });
    // Tab is taken only while the list is open, so that it never traps the keyboard.
    area.addEventListener("keydown", (event) => {
      const { key, ctrlKey, metaKey, shiftKey, altKey } = event;
      if (event.isComposing) return;
      const keys = { ArrowDown: () => choose(chosen + 1), ArrowUp: () => choose(chosen - 1), Escape: close };
      keys.Enter = keys.Tab = () => take(chosen);
      if (ctrlKey && key === " ") suggest(true);
      else if (!list.hidden && keys[key] && !(ctrlKey || metaKey || shiftKey || altKey)) keys[key]();
      else return void (/^(Arrow|Home|End|Page|Enter|Escape)/.test(key) && close());
      event.preventDefault();
    });
    for (const name of ["blur", "pointerdown"]) area.addEventListener(name, close);
    // The text area keeps the focus.
    list.addEventListener("mousedown", (event) => event.preventDefault());
    list.addEventListener("click", ({ target }) => target.closest("li") && take([...list.children].indexOf(target.closest("li"))));

    return {
      area,
      show(text) {
        area.value = text;
        paint();
        close();
      },
      replace: (text) => write(text, 0, area.value.length),
      insert(name) {
        const gap = /[\p{L}\p{N}_"')*,]/u.test(area.value[area.selectionStart - 1] ?? "") ? " " : "";
        write(gap + name + (/[\p{L}\p{N}_"]/u.test(area.value[area.selectionEnd] ?? "") ? " " : ""));
      },
      // The server counts code points, and strings here count halves of some.
      mark(text, at) {
        fault = at == null ? undefined : { text, at: [...text].slice(0, at).join("").length };
        paint();
      },
    };
  };
})();
