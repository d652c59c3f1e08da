// The address chooses a view, which is drawn from the JSON that it names.
// All state is in the address, so every view can be linked to.
import { clusterView } from "./cluster.js";
import { h, icon, show } from "./dom.js";
import { fleetView } from "./fleet.js";
import { timelineView } from "./timeline.js";
import * as w from "./words.js";

const interval = 3000, patience = 30000;
const part = (id) => document.getElementById(id);

const documents = new Map(); // path → {tag, body}
let answered, lost = false, timer, round = 0, drawn;

function place() {
  const [, path, search] = location.hash.match(/^#?([^?]*)\??(.*)/);
  const query = new URLSearchParams(search);
  const name = path.match(/^\/clusters\/([^/]+)/)?.[1];
  if (name) return { path, query, title: name, needs: [`clusters/${name}`], view: clusterView };
  if (path === "/timeline") return { path, query, title: "Timeline", needs: ["timeline", "fleet"], view: timelineView };
  return { path: "/", query, title: "Fleet", needs: ["fleet"], view: fleetView };
}

async function load(path) {
  const known = documents.get(path);
  const response = await fetch(`api/v1/${path}`, { cache: "no-store", headers: known?.tag ? { "If-None-Match": known.tag } : {}, signal: AbortSignal.timeout(patience) });
  if (response.status === 304) return;
  if (!response.ok && response.status !== 404) throw new Error(response.statusText);
  documents.set(path, { tag: response.headers.get("ETag"), body: await response.json() });
}

async function refresh() {
  const mine = ++round;
  clearTimeout(timer);
  const reached = await Promise.all(place().needs.map(load)).then(() => true, () => false);
  if (mine !== round) return;
  if (!document.hidden) timer = setTimeout(refresh, interval);
  lost = !reached;
  if (reached) answered = new Date().toISOString();
  draw();
}

function draw() {
  const { path, query, title, needs, view } = place();
  const bodies = needs.map((need) => documents.get(need)?.body);
  const { commit, stale = {}, problem, error } = bodies[0] ?? {};
  const old = lost || stale.silentSince || stale.held;
  const tab = (to, text) => h("a", { href: `#${to}${query.size ? `?${query}` : ""}`, "aria-current": to === path && "page" }, text);
  document.title = `${title} · upkeep`;
  show(part("top"),
    h("a.brand", { href: "#/" }, h("img", { src: "page/icon.svg", alt: "" }), "upkeep"),
    h("nav", tab("/", "Fleet"), tab("/timeline", "Timeline")),
    bodies[0] && !error && h("span.faint.source", `Times in ${w.zone} · `, commit ? h("code", { title: commit }, commit.slice(0, 7)) : "working tree, as last pulled"),
    (answered || lost) && h(old ? "span.live.wait" : "span.live.good", icon(old ? "warn" : "done"), old ? "Out of date" : "Live"));
  show(part("notices"), [
    lost && ["upkeep does not answer. ", answered && ["This is how things stood on ", w.time(answered), ". "], "The page keeps trying."],
    stale.silentSince && ["Git has not answered since ", w.time(stale.silentSince), ", so this may be out of date. upkeep's log has the cause."],
    stale.held && "upkeep starts nothing new until Git answers and takes its commits. What it has seen since is not shown here.",
    problem,
  ].map((notice) => notice && h("p.wait", icon("warn"), h("span", notice))));

  // Times such as "in 5 minutes" age even when nothing else changes.
  const state = JSON.stringify([location.hash, Math.floor(Date.now() / w.minute), needs.map((need) => documents.get(need)?.tag), error, lost]);
  if (state === drawn) return;
  drawn = state;
  show(part("view"), h("div.view", { "data-key": path },
    error ? h("p.empty", `${title}: ${error}. `, h("a", { href: "#/" }, "See the fleet"))
      : bodies.every(Boolean) ? view(...bodies, query) : !lost && h("p.empty", "Loading…")));
}

function set(key, value) {
  const { path, query } = place();
  if (value) query.set(key, value);
  else query.delete(key);
  history.replaceState(null, "", `#${path}${query.size ? `?${query}` : ""}`);
  draw();
}

addEventListener("input", (event) => event.target.id === "filter" && set("q", event.target.value));
addEventListener("click", (event) => {
  const button = event.target.closest("[data-set]");
  if (button) set(button.dataset.set, button.value);
});
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.id === "filter", onRow = event.target.matches?.("[data-row]");
  const step = { ArrowDown: (typing || onRow) && 1, ArrowUp: onRow && -1 }[event.key];
  let target;
  if (event.key === "/" && !typing) target = part("filter");
  else if (step) {
    const rows = [part("filter"), ...document.querySelectorAll("[data-row]")];
    target = rows[rows.indexOf(event.target) + step];
  }
  if (target) {
    event.preventDefault();
    target.focus();
  }
});

// A view that is returned to is where the reader left it.
history.scrollRestoration = "manual";
const scrolled = new Map();
addEventListener("hashchange", (event) => {
  scrolled.set(event.oldURL, scrollY);
  draw();
  part("view").focus({ preventScroll: true });
  scrollTo(0, scrolled.get(event.newURL) ?? 0);
  refresh();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
draw();
refresh();
