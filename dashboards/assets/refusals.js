// Dash says nothing when the server refuses a callback, so this does.
(() => {
  const send = window.fetch;
  window.fetch = async (...request) => {
    const reply = await send(...request);
    if (reply.status === 401) {
      location.assign(`/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`);
      return new Promise(() => {});
    }
    if (reply.status !== 403 || !reply.url.includes("/_dash-update-component")) return reply;
    const message = await reply.text();
    dash_clientside.set_props("toasts", { sendNotifications: [{ action: "show", color: "red", message }] });
    return new Response(null, { status: 204 });
  };
})();
