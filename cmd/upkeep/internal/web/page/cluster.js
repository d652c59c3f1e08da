// One cluster: when and why not now, its route, its skew, and its timeline.
import { h } from "./dom.js";
import { agenda, chart, history } from "./timeline.js";
import * as w from "./words.js";

export function clusterView(c) {
  const lane = { ...c.calendar, clusters: [c.name] };
  const labels = [c.wave && `wave ${c.wave}`, ...Object.entries(c.labels ?? {}).map((pair) => pair.join("="))];
  return [
    h("div.hero",
      h("div.title", h("h1", c.name), w.badge(w.phaseOf(c)), h("span.faint", c.description), labels.map((label) => label && h("span.label", label))),
      h("p.lead", sentence(c))),
    [...(c.failures ?? []), ...c.blockers].map((f) => finding(f, "bad")),
    (c.status.warnings ?? []).map((f) => finding(f, "wait")),
    c.route.length > 0 && w.section("Route", h("ol.route", c.route.map(stop)), c.route.filter((s) => s.rolling).map(nodes)),
    h("div.pair", skew(c), components(c)),
    w.section("Timeline", chart([lane], [c], c.events)),
    h("div.pair", agenda([lane], [c]), history(c.events, false)),
  ];
}

function sentence(c) {
  const { next } = c, summary = c.summary?.replace(/\.?$/, ".");
  if (!next?.reason || c.phase === "Paused") return summary;
  const subject = h("strong", w.spoken(next.subject));
  const wait = next.at ? ["Next, ", subject, " ", w.starts(next.at), ": it ", w.waitClause(next), "."] : ["Next, ", subject, " ", w.waitClause(next), ", so it has no date yet."];
  return c.phase === "Waiting" ? [wait, h("small", c.summary)] : [summary, h("small", wait)];
}

function finding(f, tone) {
  return h(`div.card.finding.${tone}`,
    h("p", h("strong", w.mark(tone === "bad" ? "Failed" : "Invalid"), f.reason), " ", h("span.faint", w.named(f.subject), f.since && [" · since ", w.time(f.since)])),
    h("p", f.message),
    f.remedy && h("p", h("span.faint", "To fix it: "), f.remedy),
    f.output && h("pre", { tabindex: 0 }, f.output));
}

const verbs = new Map([["Remove", "remove "], ["Repair", "put back "], ["Rollback", "roll back "]]);

function stop(s) {
  const state = {
    Done: ["Done ", w.time(s.at, w.distance)],
    Running: s.rolling ? `In hand: ${s.rolling.done} of ${w.count(s.rolling.total, "node")}` : "In hand",
    Waiting: [w.waitLabel(s.reason), s.at && h("small", "starts ", w.time(s.at))],
    Ahead: h("span.unseen", "Ahead"),
  }[s.state] ?? [s.state, h("small", s.reason)];
  return h(`li.${w.tone(s.state)}`, { "aria-current": s.state === "Running" && "step", "data-state": s.state },
    h("span.dot", s.state !== "Ahead" && w.mark(s.state)),
    h("div", h("strong", w.named(s.subject)), h("span.move", verbs.get(s.action), w.move(s.from, s.to)), h("span.state", state)));
}

function nodes({ subject, rolling: { to, done, total, nodes = [] } }) {
  const most = 200, left = Math.max(total - done - nodes.length, 0);
  const parts = [["Done", done], ["Running", nodes.length], ["Ahead", left]].filter(([, n]) => n > 0);
  return h("div.nodes",
    h("p", h("strong", `${w.named(subject)} to ${to}`), ` ${done} of ${w.count(total, "node")} done`,
      nodes.length > 0 && [", in hand: ", nodes.map((name) => [h("code", name), " "])]),
    h(parts.some(([, n]) => n > most) ? "div.bar" : "div.boxes", { role: "progressbar", "aria-label": "Nodes", "aria-valuenow": done, "aria-valuemax": total },
      parts.some(([, n]) => n > most)
        ? parts.map(([state, n]) => h(`i.${w.tone(state)}`, { "--share": n }))
        : parts.map(([state, n]) => Array.from({ length: n }, () => h(`i.${w.tone(state)}`, state !== "Ahead" && w.mark(state))))));
}

const table = (columns, rows) => h("div.scroll", h("table.plain", h("thead", h("tr", columns.map((name) => h("th", { scope: "col" }, name)))), h("tbody", rows)));

function skew(c) {
  const k = c.status.kubernetes ?? {};
  if (!k.observed) return w.section("Kubernetes", h("p.faint", "No version has been observed yet."));
  const kubelets = (subject) => (subject === "control-plane" ? k.kubelets : c.status.pools[subject.slice("pool/".length)].observed);
  return w.section("Distance from the skew limit",
    h("p.faint", `The API server runs ${(k.apiServers ?? [k.observed]).join(" and ")}.`, !c.skew && " No kubelet has been observed."),
    c.skew && table(["Kubelets of", "Run", "Minors behind"], c.skew.map((s) => h("tr",
      h("th", { scope: "row" }, w.named(s.subject)),
      h("td.version", kubelets(s.subject)?.join(", ") || `no nodes, set to ${s.kubelet}`),
      h("td.skew", h("span", w.meter(s), `${s.behind} of ${s.limit}`), h(w.skewTone(s) === "good" ? "small" : `small.${w.skewTone(s)}`, w.skewWords(s)))))));
}

function components(c) {
  const rank = ([, component]) => w.phaseNames.indexOf(w.phaseOf(component));
  const all = Object.entries(c.status.components ?? {}).sort((a, b) => rank(a) - rank(b));
  return w.section("Components", all.length === 0 ? h("p.faint", "None has been observed.") : table(["Name", "Version", "State"], all.map(([name, s]) => h("tr",
    h("th", { scope: "row" }, name),
    h("td.version", s.phase === "Current" ? s.observed : w.move(s.observed, s.desired)),
    h("td", w.badge(w.phaseOf(s)), s.message && h("small", s.message))))));
}
