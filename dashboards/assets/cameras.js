// Fills each `.camera` with its latest frame, or with why there is none. Dash leaves their insides alone.
(() => {
  const EVERY_MS = 3000;
  const figures = document.getElementsByClassName("camera");
  // By camera: what was last heard, and whether more is being asked for.
  const heard = new Map();

  function paint(figure) {
    const { camera, title } = figure.dataset;
    const { picture, said } = heard.get(camera);
    if (figure.painted === `${camera} ${picture} ${said}`) return;
    figure.painted = `${camera} ${picture} ${said}`;
    const caption = document.createElement("figcaption");
    caption.textContent = picture ? `${title}, ${said}` : `${title}: ${said}`;
    const image = figure.querySelector("img") ?? new Image();
    if (picture) Object.assign(image, { src: picture, alt: `The camera ${title}` });
    figure.replaceChildren(...(picture ? [image] : []), caption);
  }

  async function fetched(camera) {
    const reply = await fetch(`/cameras/${encodeURIComponent(camera)}`).catch(() => null);
    if (!reply?.ok) return { said: "The server does not give this picture." };
    if (!reply.headers.has("Frame-Time")) return { said: await reply.text() };
    const image = Object.assign(new Image(), { src: URL.createObjectURL(await reply.blob()) });
    try {
      // Before it is shown, so that it does not flicker.
      await image.decode();
      return { picture: image.src, said: reply.headers.get("Frame-Time") };
    } catch {
      URL.revokeObjectURL(image.src);
      return { said: "No picture: the frame is damaged." };
    }
  }

  async function follow(camera) {
    heard.set(camera, { said: "Waiting for the camera…" });
    const shown = () => [...figures].filter((each) => each.dataset.camera === camera);
    while (shown().length) {
      if (!document.hidden) {
        const { picture: old } = heard.get(camera);
        heard.set(camera, await fetched(camera).catch(() => ({ said: "No picture: it was cut off." })));
        shown().forEach(paint);
        if (old) URL.revokeObjectURL(old);
      }
      await new Promise((done) => setTimeout(done, EVERY_MS));
    }
    URL.revokeObjectURL(heard.get(camera).picture);
    heard.delete(camera);
  }

  addEventListener("drawn", () => {
    for (const figure of figures) {
      if (!heard.has(figure.dataset.camera)) follow(figure.dataset.camera);
      paint(figure);
    }
  });
})();
