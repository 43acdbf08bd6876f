// Keeps the keyboard's place while the page is redrawn under it.
(() => {
  const STOPS = ":is(a[href], button, input, textarea, summary, [tabindex]):not(:disabled, [tabindex='-1'], [type=hidden])";
  // What tells that a new element stands for the old one, best first.
  const LIKENESSES = [
    (each) => each.id,
    (each) => each.dataset.change,
    (each) => each.ariaLabel,
    (each) => each.matches("a, button") && each.textContent,
  ];
  let held, waitingAt, isByKeyboard = false;

  const stopsIn = (part) => [...part.querySelectorAll(STOPS)];

  function hold(element) {
    const around = [];
    for (let part = element; (part = part.parentElement?.closest("[id]")); ) around.push(part.id);
    const place = around.length ? stopsIn(document.getElementById(around[0])).indexOf(element) : -1;
    held = { element, around, place, signs: LIKENESSES.map((sign) => sign(element)) };
  }

  function successor(part) {
    const stops = stopsIn(part);
    const [same, ...alike] = LIKENESSES.map((sign, at) => held.signs[at] && stops.find((each) => sign(each) === held.signs[at]));
    // Only a button that changes nothing but the view is ever landed on by its position.
    const beside = part.id === held.around[0] && stops[Math.min(held.place, stops.length - 1)];
    const question = part.matches(".panel") && part.querySelector("[data-escape]");
    return [same, question, ...alike, held.signs[1] && beside?.matches?.("[data-change]") && beside].find(Boolean);
  }

  function restore() {
    if (!held || !isByKeyboard) return;
    const { element, around, signs } = held, active = document.activeElement;
    // A list that is ranked anew has other items in the same elements.
    if (active === element && element.matches(".entry") && element.dataset.change !== signs[1]) {
      return stopsIn(element.parentElement).find((each) => each.dataset.change === signs[1])?.focus({ preventScroll: true });
    }
    if ((element.isConnected && !element.disabled) || ![document.body, element, waitingAt].includes(active)) return;
    const part = around.map((id) => document.getElementById(id)).find((each) => each?.checkVisibility()) ?? document.body;
    const found = part.closest("#body *, #timebar, #notices, .drawer") && successor(part);
    if (found) return found.focus({ preventScroll: true });
    // Its successor may yet be drawn. Meanwhile Tab goes on from where it was.
    waitingAt = part.closest("main *") ? part : document.querySelector("main");
    if (!waitingAt?.hasAttribute("tabindex")) waitingAt?.setAttribute("tabindex", -1);
    waitingAt?.focus({ preventScroll: true });
  }

  // Only what has the focus can be scrolled by keyboard.
  function reachScrolling() {
    for (const each of document.querySelectorAll(".panel, .table, .log, .graph, .problem, .cameras")) {
      const scrolls = each.scrollHeight > each.clientHeight + 1 || each.scrollWidth > each.clientWidth + 1;
      if (scrolls && !each.querySelector(STOPS)) each.tabIndex = 0;
      else if (each.tabIndex === 0 && each !== document.activeElement) each.removeAttribute("tabindex");
    }
  }

  addEventListener("keydown", () => (isByKeyboard = true), true);
  addEventListener("pointerdown", () => (isByKeyboard = false), true);
  addEventListener("focusin", ({ target }) => target !== waitingAt && hold(target));
  addEventListener("drawn", () => {
    reachScrolling();
    // After the charts have been made reachable.
    setTimeout(restore);
  });
})();
