// Follow links and wall mode. The tab that leads sends its address, and the others go there when it changes.
(() => {
  const LOOK_MILLISECONDS = 500;
  // A wall is laid out as a screen of this width, and enlarged.
  const WALL_WIDTH = 1500;
  const dash = (window.dash_clientside ??= {});
  const kept = sessionStorage;
  const parameters = () => new URLSearchParams(location.search);
  const random = () => Array.from(crypto.getRandomValues(new Uint8Array(12)), (n) => n.toString(16).padStart(2, "0")).join("");
  const spelled = (path, query) => path + (query.size ? `?${query}` : "");
  const bar = Object.assign(document.createElement("div"), { className: "together-bar", role: "status" });
  let room = null;

  // Each screen chooses for itself whether it is a wall.
  function here() {
    const query = parameters();
    for (const own of ["wall", "follow"]) query.delete(own);
    return spelled(location.pathname, query);
  }

  function go(address) {
    const { pathname, searchParams } = new URL(address, location.origin);
    if (parameters().has("wall")) searchParams.set("wall", "1");
    if (pathname !== location.pathname) return location.assign(spelled(pathname, searchParams));
    history.replaceState(null, "", spelled(pathname, searchParams));
    dash.address.announce();
  }

  async function exchange(taking = false) {
    const id = kept.follow;
    const sending = taking || (room?.leading && room.address !== here());
    const asked = `/follow/${id}/view?tab=${kept.tab}${taking ? "&take" : ""}`;
    const reply = await fetch(asked, sending ? { method: "POST", body: here() } : {});
    if (reply.status === 404) return stop();
    const found = reply.ok && (await reply.json());
    if (!found || id !== kept.follow) return;
    room = found;
    // Between the leader's moves, a follower may look around.
    if (!room.leading && room.address !== kept.followed) go(room.address);
    kept.followed = room.address;
    draw();
  }

  // One at a time, so that an old answer never follows a newer one.
  let turn = Promise.resolve();
  const inTurn = (work) => (turn = turn.then(work).catch(() => {}));

  async function look() {
    await inTurn(() => kept.follow && document.getElementById("body") && exchange());
    setTimeout(look, LOOK_MILLISECONDS);
  }

  const lead = () =>
    inTurn(async () => {
      kept.follow ??= random();
      await exchange(true);
      const link = `${location.origin}/follow/${kept.follow}`;
      const shown = document.getElementById("follow-link");
      if (shown) shown.textContent = link;
      if (shown) await navigator.clipboard?.writeText(link);
    });

  function stop() {
    kept.removeItem("follow");
    room = null;
    draw();
  }

  function draw() {
    const wall = parameters().has("wall");
    document.body.classList.toggle("wall", wall);
    document.body.style.setProperty("--enlarged", wall ? Math.max(innerWidth / WALL_WIDTH, 1) : 1);
    const parts = [
      room && [room.leading ? "You are leading" : `Following ${room.leader}`],
      room && !room.leading && ["Take the lead", lead],
      room && ["Stop", stop],
      wall && ["Leave the wall", () => dash.address.go({ wall: "" })],
    ].filter(Boolean);
    const said = parts.map(([words]) => words).join();
    if (said === bar.dataset.said) return;
    bar.dataset.said = said;
    bar.replaceChildren(
      ...parts.map(([textContent, onclick]) =>
        Object.assign(document.createElement(onclick ? "button" : "span"), { textContent, onclick, className: onclick ? "button" : "" }),
      ),
    );
    if (wall) dash.set_props?.("share", { opened: false });
  }

  dash.together = { open: () => true };
  kept.tab ??= random();
  if (parameters().has("follow")) {
    const query = parameters();
    Object.assign(kept, { follow: query.get("follow"), tab: random(), followed: "" });
    query.delete("follow");
    history.replaceState(null, "", spelled(location.pathname, query));
  }
  addEventListener("click", ({ target }) => target.closest("#lead") && lead());
  addEventListener("keydown", ({ key }) => key === "Escape" && parameters().has("wall") && dash.address.go({ wall: "" }));
  for (const change of ["resize", "address"]) addEventListener(change, draw);
  document.body.append(bar);
  draw();
  look();
})();
