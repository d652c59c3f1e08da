// The fleet: what matters now, the waves, and a grid of clusters and versions.
import { h } from "./dom.js";
import { filter, nothing } from "./filter.js";
import * as w from "./words.js";

// A wave shows this many rows until more are asked for, which keeps typing quick.
const page = 25;

export function fleetView(fleet, query) {
  const rank = (c) => w.phaseNames.indexOf(w.phaseOf(c));
  const all = fleet.clusters.toSorted((a, b) => rank(a) - rank(b));
  const [shown, controls] = filter(all, query);
  const waves = [...fleet.waves, { name: "" }];
  return [
    headline(all),
    fleet.waves.length > 0 && h("ol.waves", { "aria-label": "Waves, in order" }, byWave(waves, all).map(waveCard)),
    attention(all),
    controls,
    shown.length > 0 ? grid(byWave(waves, shown), Number(query.get("rows")) || page) : nothing(),
  ];
}

function byWave(waves, clusters) {
  const groups = Map.groupBy(clusters, (c) => waves.find((wave) => wave.name === c.wave) ?? waves.at(-1));
  return waves.filter((wave) => groups.has(wave)).map((wave) => ({ ...wave, title: wave.name || (waves.length > 1 ? "No wave" : "Cluster"), clusters: groups.get(wave) }));
}

function headline(all) {
  const inPhase = (phase) => all.filter((c) => w.phaseOf(c) === phase).length;
  const trouble = all.filter(w.troubled).length;
  const tally = (n, one, many) => (all.length === 1 ? `${all[0].name} ${one}` : `${n.toLocaleString("en")} of ${w.count(all.length, "cluster")} ${n === 1 ? one : many}`);
  const states = [["Upgrading", "upgrading"], ["Waiting", "waiting"], ["Paused", "paused"], ["Unknown", "yet to be observed"]].filter(([phase]) => inPhase(phase));
  const [first, ...rest] = [
    ...(trouble ? [[trouble, "needs attention", "need attention"]] : []),
    ...states.map(([phase, word]) => [inPhase(phase), `is ${word}`, `are ${word}`]),
  ];
  const title = first ? tally(...first) : all.length > 1 ? `All ${w.count(all.length, "cluster")} are current` : all.length ? `${all[0].name} is current` : "There are no clusters";
  const others = new Intl.ListFormat("en-GB").format(rest.map(([n, one, many]) => `${n} ${n === 1 ? one : many}`));

  const waiting = all.filter((c) => c.next?.reason && c.phase !== "Upgrading");
  const next = waiting.filter((c) => c.next.at).sort((a, b) => new Date(a.next.at) - new Date(b.next.at))[0] ?? waiting[0];
  return h("div.hero", h("h1", title), h("p",
    others && `${others}. `,
    next && ["Next, ", w.spoken(next.next.subject), " on ", w.link(next.name), next.next.at && [" ", w.starts(next.next.at), ": it"], " ", w.waitClause(next.next), "."],
    !next && !others && "No step is waiting for its time."));
}

function waveCard(wave) {
  const phases = [...Map.groupBy(wave.clusters, w.phaseOf)];
  const seconds = wave.soakSeconds;
  const soak = seconds % 3600 === 0 ? `${seconds / 3600} h` : seconds % 60 === 0 ? `${seconds / 60} min` : `${seconds} s`;
  const rules = [w.count(wave.clusters.length, "cluster"), seconds && `soaks ${soak}`, wave.maxParallel && `${wave.maxParallel} at a time`];
  return h("li.card",
    h("p", h("strong", wave.title), " ", h("span.faint", rules.filter(Boolean).join(" · "))),
    h("div.bar", phases.map(([phase, clusters]) => h(`i.${w.tone(phase)}`, { "--share": clusters.length }))),
    h("p.tally", phases.map(([phase, clusters]) => h(`span.${w.tone(phase)}`, w.mark(phase), `${clusters.length} ${phase.toLowerCase()}`))));
}

function attention(all) {
  const most = 5;
  const held = Map.groupBy(all.filter((c) => c.next?.cluster), (c) => c.next.cluster);
  const holds = (c) => held.get(c.name)?.length ?? 0;
  const trouble = all.filter(w.troubled).sort((a, b) => holds(b) - holds(a));
  return trouble.length > 0 && h("ul.card.attention", { "aria-label": "Needs attention" },
    trouble.slice(0, most).map((c) => h("li", { "data-key": c.name },
      w.badge(c.phase), w.link(c.name), h("span.cause", c.failures?.[0]?.message ?? c.summary),
      holds(c) > 0 && h("strong", `Holds up ${w.count(holds(c), "cluster")}`))),
    trouble.length > most && h("li.faint", `and ${trouble.length - most} more, each at the top of its wave`));
}

function grid(waves, rows) {
  // Components that are changing somewhere come first, since not all may fit the window.
  const changing = new Map();
  for (const c of waves.flatMap((wave) => wave.clusters)) {
    for (const [name, { phase }] of Object.entries(c.components ?? {})) changing.set(name, changing.get(name) || phase !== "Current");
  }
  const names = [...changing.keys()].sort().sort((a, b) => changing.get(b) - changing.get(a));
  const columns = ["State", "When, and why not now", "Kubernetes", "Kubelet skew", ...names];
  return h("div.card.scroll", { tabindex: 0, role: "region", "aria-label": "Clusters and versions" }, h("table.grid", waves.map((wave) =>
    h("tbody", { "data-key": wave.name },
      h("tr.head", h("th", { scope: "col" }, wave.title), columns.map((name) => h("th", { scope: "col" }, name))),
      wave.clusters.slice(0, rows).map((c) => row(c, names)),
      wave.clusters.length > rows && h("tr.more", { "data-key": "/more" }, h("td", { colspan: columns.length + 1 },
        h("button.chip", { "data-set": "rows", value: rows * 4 }, `Show more: ${rows} of ${wave.clusters.length} shown`)))))));
}

function row(c, names) {
  const components = new Map(Object.entries(c.components ?? {}));
  const tightest = c.skew?.toSorted((a, b) => a.limit - a.behind - (b.limit - b.behind))[0];
  return h("tr", { "data-key": c.name },
    h("th", { scope: "row" }, w.link(c.name, { "data-row": "" }), h("small", { title: c.description }, c.description)),
    h("td", w.badge(w.phaseOf(c))),
    h("td.when", when(c)),
    version("Kubernetes", c.kubernetes ?? {}),
    h("td.skew", tightest && h("span", { title: `${w.named(tightest.subject)}: ${w.skewWords(tightest)}` }, w.meter(tightest), `${tightest.behind} of ${tightest.limit}`)),
    names.map((name) => version(name, components.get(name) ?? {})));
}

function when(c) {
  const { next, failures: [failure] = [] } = c;
  if (w.troubled(c) && failure) return [w.named(failure.subject), `: ${failure.reason}`, failure.since && h("small", "since ", w.time(failure.since))];
  const [subject, nodes] = Object.entries(c.rolling ?? {})[0] ?? [];
  if (c.phase === "Upgrading" && nodes) {
    return [`${w.named(subject)} to ${nodes.to}`, h("small.progress", { title: c.summary },
      h("span.bar", h("i.busy", { "--share": nodes.done }), h("i.rest", { "--share": nodes.total - nodes.done })), `${nodes.done} of ${w.count(nodes.total, "node")}`)];
  }
  if (c.phase === "Current" && !next?.reason) return h("span.faint", "Nothing to do");
  if (c.phase === "Upgrading" || c.phase === "Paused" || !next?.reason) return h("span.clamp", { title: c.summary }, c.summary);
  return [
    next.at ? [new Date(next.at) < Date.now() && "Was due ", w.time(next.at)] : "No date yet",
    h("small", w.named(next.subject), " ", w.waitClause(next)),
  ];
}

function version(name, { desired, observed, phase }) {
  // A vendor's suffix, or a patch under a bare minor, is no difference.
  const moves = desired && phase !== "Current" && desired !== observed && !["-", "+", "."].some((joint) => observed?.startsWith(desired + joint));
  const notable = phase && phase !== "Current";
  return h(moves || notable || name === "Kubernetes" ? "td.version" : "td.version.settled", { "data-name": name },
    observed ?? (phase === "Current" ? "in place" : h("span.faint", "–")),
    (moves || notable) && h(`small.${w.tone(phase)}`, { title: phase },
      notable ? [w.mark(phase), moves && h("span.unseen", `${phase}, to `)] : "→ ", moves ? desired : phase.toLowerCase()));
}
