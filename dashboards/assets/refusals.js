// Dash says nothing when the server refuses a request, so this does.
(() => {
  const send = window.fetch;
  window.fetch = async (...request) => {
    const reply = await send(...request);
    if (reply.status === 401) {
      location.assign(`/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`);
    } else if (reply.status === 403) {
      const message = await reply.clone().text();
      dash_clientside.set_props("toasts", { sendNotifications: [{ action: "show", color: "red", message }] });
    }
    return reply;
  };
})();
