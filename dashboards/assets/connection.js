// Says so when the server stops answering, since a live page that is merely frozen looks like a quiet stream.
setInterval(async () => {
  const answered = await fetch("/health").then((reply) => reply.ok, () => false);
  document.body.classList.toggle("disconnected", !answered);
}, 3000);
