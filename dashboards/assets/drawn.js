// Tells the other scripts, at most once a frame, that Dash or Plotly has changed the page.
(() => {
  let frame;
  function tell() {
    frame ??= requestAnimationFrame(() => {
      frame = null;
      dispatchEvent(new Event("drawn"));
    });
  }
  const attributeFilter = ["data-camera", "data-change", "disabled", "transform"];
  new MutationObserver(tell).observe(document.body, { childList: true, subtree: true, attributeFilter });
  addEventListener("resize", tell);
})();
