// The URL is the dashboard's only state: links replace it, and controls amend it.
(() => {
  const prefix = document.documentElement.dataset.prefix;
  const PAGE_PATH = /^[a-z]*$/; // a download's path has a dot
  const UNDO_ZOOM = ["axis", "forecast"]; // a zoom would mean something else, or hide the change
  const pathOf = (url) => url.pathname.slice(prefix.length);
  const address = () => ({page: pathOf(location), query: location.search, visit: Date.now()});
  const announce = () => dash_clientside.set_props("address", {data: address()});

  // Links are relative, so they need the prefix, and no slash after the page's name.
  const firstPage = location.pathname.startsWith(prefix) ? pathOf(location).split("/")[0] : "";
  history.replaceState(null, "", prefix + firstPage + location.search);

  function go(href) {
    history.pushState(null, "", href);
    scrollTo(0, 0);
    announce();
  }

  function amend(changes) {
    const query = new URLSearchParams(location.search);
    const before = String(query);
    for (const [name, value] of Object.entries(changes)) {
      const wanted = [value ?? []].flat().map(String).filter(Boolean);
      if (String(wanted) === String(query.getAll(name))) continue;
      query.delete(name);
      wanted.forEach((each) => query.append(name, each));
      if (UNDO_ZOOM.includes(name)) ["from", "to"].forEach((edge) => query.delete(edge));
    }
    if (String(query) === before) return;
    history.replaceState(null, "", location.pathname + (query.size ? `?${query}` : ""));
    dash_clientside.set_props(`${pathOf(location) || "overview"}-query`, {data: location.search});
  }

  addEventListener("popstate", announce);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (!PAGE_PATH.test(pathOf(link))) return;
    event.preventDefault();
    go(link.href);
  });

  const listeners = {
    address,
    announce,
    go,
    controlChanged(values, ids) {
      const chosen = (id, i) => [id.parameter, values[i] === id.default ? null : values[i]];
      amend(Object.fromEntries(ids.map(chosen)));
    },
    zoomed(change) {
      if (!Object.keys(change ?? {}).some((key) => /^xaxis\d*\.(auto)?range/.test(key))) return;
      const {xaxis, meta} = document.querySelector(".chart .js-plotly-plot").layout;
      const edges = xaxis.range.map((edge) => +(edge * meta.x_scale).toFixed(3));
      const [from, to] = xaxis.autorange ? [] : edges;
      amend({from, to});
    },
    resetZoom: () => amend({from: null, to: null}),
    pointClicked(click) {
      const href = click?.points[0].customdata;
      if (href) go(href);
    },
    ticked(rows) {
      if (Array.isArray(rows)) amend({run: rows.map((row) => row.key)});
    },
    sorted(columns) {
      const column = columns?.find((each) => each.sort);
      amend({sort: column && (column.sort === "desc" ? "-" : "") + column.colId});
    },
    filtered(model) {
      amend({filter: Object.keys(model ?? {}).length ? JSON.stringify(model) : null});
    },
  };
  window.dash_clientside = {...window.dash_clientside, memgrowth: listeners};
})();
