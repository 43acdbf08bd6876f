// The keys of every page: to the next card, along a list, and out of a question or a message.
(() => {
  function toCard(from, by) {
    const cards = [...document.querySelectorAll("main .card")].filter((each) => each.checkVisibility());
    const at = cards.indexOf(from.closest(".card"));
    const card = cards.at(at < 0 ? Math.min(by, 0) : (at + by) % cards.length);
    if (card?.tabIndex < 0) card.tabIndex = -1;
    card?.focus();
  }

  function along(entry, key) {
    const entries = [...entry.parentElement.querySelectorAll(":scope > .entry")], at = entries.indexOf(entry);
    return entries[{ ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: entries.length - 1 }[key]];
  }

  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key === "Escape" && !target.matches("[aria-expanded=true], [data-expanded]")) {
      for (const each of document.querySelectorAll("[data-escape], .mantine-Notification-closeButton")) each.click();
    }
    if (event.metaKey || target.closest("input, textarea, [role=dialog]")) return;
    if (key === "]" || key === "[") return toCard(target, key === "]" ? 1 : -1);
    const entry = target.matches(".entry") && along(target, key);
    if (!entry) return;
    event.preventDefault();
    entry.focus();
  });

  // Followed as a link, it would add to the address and to the history.
  addEventListener("click", (event) => {
    if (!event.target.closest(".skip")) return;
    event.preventDefault();
    document.querySelector("main").focus();
  });
})();
