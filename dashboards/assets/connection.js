// Says so when the server stops answering, since a live page that is merely frozen looks like a quiet stream.
setInterval(async () => {
  const answered = await fetch("/health").then((reply) => reply.ok, () => false);
  const wasLost = document.body.classList.contains("disconnected");
  document.body.classList.toggle("disconnected", !answered);
  if (!answered || !document.getElementById("body")) return;
  // Drawn over itself, a page with its own beat keeps its stores, and so takes its empty parts for drawn.
  if (wasLost && document.querySelector("#sql, #explore")) dash_clientside.set_props("body", { children: "" });
  if (wasLost) dash_clientside.set_props("shown", { data: null });
  // The pulse rests during each request, and Dash does not wake it after one that failed.
  if (!document.querySelector("._dash-loading-callback")) dash_clientside.set_props("pulse", { disabled: false });
}, 3000);
