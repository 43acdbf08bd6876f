// Sends a file as it is, with progress. Dash's own upload would hold all of it in the page, as base64.
(() => {
  let file, request;
  const say = (message, failed = false) => {
    const line = document.getElementById("upload-status");
    line.textContent = message;
    line.className = failed ? "failed" : "dim";
  };
  // The last whole line of an answer that tells how an import is going.
  const news = () => (request.status === 202 && JSON.parse(request.responseText.split("\n").at(-2) ?? "{}")) || {};

  function send(chosen) {
    if (!(file = chosen)) return;
    const form = document.getElementById("upload");
    const options = new URLSearchParams(new FormData(form));
    options.set("name", file.name);
    const enter = (state) => (form.dataset.state = state);
    const fail = (message) => {
      say(message, true);
      enter("failed");
      form.querySelector("details")?.setAttribute("open", "");
      document.getElementById("upload-status").scrollIntoView({ block: "nearest" });
    };
    request?.abort();
    request = new XMLHttpRequest();
    request.open("POST", `${form.dataset.to}?${options}`);
    request.upload.onprogress = ({ loaded, total }) =>
      say(loaded < total ? `Sending ${file.name}: ${Math.floor((100 * loaded) / total)}%` : `Reading ${file.name}…`);
    request.onerror = () => fail("The server did not take the file. Is it still running?");
    request.onabort = () => (say(""), enter(""));
    request.onprogress = () => {
      const { done } = news();
      if (done != null) say(`Importing ${file.name}: ${Math.floor(100 * done)}%`);
    };
    request.onload = () => {
      if (request.status === 201) return dash_clientside.address.go({ stream: request.responseText });
      if (request.status !== 202) return fail(request.responseText);
      const { change, notes, error } = news();
      if (!change) return fail(error ?? "The import failed. The server's log has more.");
      const sendNotifications = notes.map((message) => ({ action: "show", color: "yellow", autoClose: false, message }));
      dash_clientside.set_props("toasts", { sendNotifications });
      dash_clientside.address.go(change);
    };
    if (file.size > form.dataset.limit) return fail(form.dataset.tooLarge);
    enter("sending");
    request.send(file);
  }

  addEventListener("click", ({ target }) => {
    if (target.closest("#upload-again")) send(file);
    if (target.closest("#upload-cancel")) request.abort();
    if (!target.closest("#upload-choose")) return;
    const picker = Object.assign(document.createElement("input"), { type: "file" });
    picker.onchange = () => send(picker.files[0]);
    picker.click();
  });
  addEventListener("dragover", (event) => event.target.closest?.("#upload") && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.target.closest?.("#upload")) return;
    event.preventDefault();
    send(event.dataTransfer.files[0]);
  });
})();
