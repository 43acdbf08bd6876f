// The time bar's slider. The server draws it; this moves its thumb until the pointer lets go.
(() => {
  let held, stops;
  const stopAt = ({ clientX }) => {
    const { left, width } = held.getBoundingClientRect();
    return Math.min(Math.max(Math.floor(((clientX - left) / width) * stops.length), 0), stops.length - 1);
  };
  function follow(event) {
    if (!held) return;
    held.style.setProperty("--held", (stopAt(event) + 0.5) / stops.length);
    held.dataset.label = `${stops[stopAt(event)].slice(0, 16).replace("T", " ")} UTC`;
  }
  function release() {
    held?.style.removeProperty("--held");
    held?.removeAttribute("data-label");
    held = null;
  }

  addEventListener("pointerdown", (event) => {
    held = event.target.closest(".scrubber");
    stops = held?.dataset.stops.split(" ");
    follow(event);
  });
  addEventListener("pointermove", follow);
  addEventListener("pointercancel", release);
  addEventListener("pointerup", (event) => {
    if (!held) return;
    held.style.setProperty("--at", (stopAt(event) + 0.5) / stops.length);
    dash_clientside.address.go({ at: stops[stopAt(event)] });
    release();
  });
  addEventListener("keydown", (event) => {
    if (!event.target.matches(".scrubber")) return;
    const [back, , forward] = document.querySelectorAll(".transport button");
    const keys = {
      ArrowLeft: back.dataset.change,
      ArrowRight: forward.dataset.change,
      Home: { at: event.target.dataset.stops.split(" ")[0] },
      End: { at: "" },
    };
    if (!keys[event.key]) return;
    event.preventDefault();
    dash_clientside.address.go(keys[event.key]);
  });
})();
