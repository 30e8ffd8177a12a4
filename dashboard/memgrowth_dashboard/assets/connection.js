// Dash stops polling for good after one failed request, as when a tunnel drops or a laptop sleeps,
// and the page would go on looking live. So say that it is stale, and redraw it when we can.
(() => {
  const RETRY_MILLISECONDS = 2000;
  const root = document.documentElement;
  const send = window.fetch;

  async function reconnect() {
    if (root.classList.contains("disconnected")) return;
    root.classList.add("disconnected");
    do await new Promise((wake) => setTimeout(wake, RETRY_MILLISECONDS));
    while (!(await send(root.dataset.prefix, {method: "HEAD"}).then((answer) => answer.ok, () => false)));
    root.classList.remove("disconnected");
    dash_clientside.memgrowth.announce();
  }

  window.fetch = (...request) => {
    const response = send(...request);
    response.then((answer) => answer.ok || reconnect(), reconnect);
    return response;
  };
})();
