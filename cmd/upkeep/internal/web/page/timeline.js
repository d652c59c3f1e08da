// The past week and the coming three, as a chart and as two lists.
import { h, icon } from "./dom.js";
import { filter, nothing } from "./filter.js";
import * as w from "./words.js";

const past = 7, days = 28, mostLanes = 40;

export function timelineView(timeline, fleet, query) {
  const [shown, controls] = filter(fleet.clusters, query);
  const names = new Set(shown.map((c) => c.name));
  const lanes = timeline.lanes.map((lane) => ({ ...lane, clusters: lane.clusters.filter((name) => names.has(name)) })).filter((lane) => lane.clusters.length > 0);
  const events = timeline.events.filter((e) => names.has(e.cluster));
  return [
    h("div.hero", h("h1", "Timeline"), h("p", "Clusters of a wave that share their windows and freezes share a line.")),
    controls,
    shown.length === 0 ? nothing() : [
      h("div.card.padded", chart(lanes.slice(0, mostLanes), shown, events, true),
        lanes.length > mostLanes && h("p.faint", `${w.count(lanes.length - mostLanes, "more line")}; narrow the filter to see them.`)),
      h("div.pair", agenda(lanes, shown, true), history(events, true)),
    ],
  ];
}

const who = ({ clusters }) => [w.link(clusters[0]), clusters.length > 1 && ` and ${clusters.length - 1} more`];

export function chart(lanes, clusters, events, labelled) {
  const today = new Date();
  const midnight = (i) => new Date(today.getFullYear(), today.getMonth(), today.getDate() - past + i);
  const start = midnight(0), end = midnight(days);
  const x = (at) => Math.min(Math.max((new Date(at) - start) / (end - start), 0), 1);
  const within = (at) => new Date(at) >= start && new Date(at) < end;
  const band = (name, s, title, ...content) => x(s.until) > x(s.from) && h(name, { "--from": x(s.from).toFixed(4), "--until": x(s.until).toFixed(4), title }, content);
  const pin = (name, at, title, content) => h(name, { "--from": x(at).toFixed(4), title }, content);
  // Of the pins that would cover one another, the first is drawn.
  const spaced = (items, at) => [...Map.groupBy(items.filter((item) => within(at(item))), (item) => Math.round(x(at(item)) * days * 2)).values()].map(([first]) => first);

  const line = (lane) => {
    const members = new Set(lane.clusters);
    const happened = events.filter((e) => members.has(e.cluster)).sort((a, b) => (w.tone(b.result) === "bad") - (w.tone(a.result) === "bad"));
    return h("div.lane",
      labelled && h("div.who", h("strong", lane.wave), h("span", who(lane))),
      h("div.track", { role: "img", "aria-label": "The lists below say the same in words" },
        lane.alwaysOpen && band("i.window.always", { from: today, until: end }, "No windows: always open"),
        lane.windows.map((s) => band("i.window", s, `Window: ${w.date(s.from)} to ${w.date(s.until)}`)),
        lane.freezes.map((f) => band("i.freeze", f, `Freeze until ${w.date(f.until)}`, icon("freeze"), h("span", f.reason))),
        spaced(happened, (e) => e.time).map((e) => pin(`i.pin.${w.tone(e.result)}`, e.time, `${e.cluster}: ${e.headline}`, w.mark(e.result))),
        spaced(clusters.filter((c) => members.has(c.name)), (c) => c.next?.at).map((c) => pin("i.pin.next", c.next.at, `${c.name}: ${w.named(c.next.subject)} starts`, w.mark("Started"))),
        pin("i.now", today)));
  };
  const month = new Intl.DateTimeFormat("en-GB", { month: "short" });
  const dates = Array.from({ length: days }, (_, i) => midnight(i)).map((d, i) =>
    h(i === past ? "span.today" : d.getDay() % 6 === 0 ? "span.weekend" : "span", h("small", i === past ? "Today" : i === 0 || d.getDate() === 1 ? month.format(d) : "SMTWTFS"[d.getDay()]), d.getDate()));
  return [
    h("div.scroll", { tabindex: 0, role: "region", "aria-label": "Timeline" }, h(labelled ? "div.chart.labelled" : "div.chart", { "--days": days },
      h("div.lane", { "aria-hidden": true }, labelled && h("div"), h("div.dates", dates)), lanes.map(line))),
    h("p.legend", h("span", h("i.window"), "Window"), h("span", h("i.window.always"), "Always open"), h("span", h("i.freeze"), "Freeze"),
      h("span", h("i.pin.next", w.mark("Started")), "Next step")),
  ];
}

const entry = (tone, sign, at, ...text) => h("li", h(`span.${tone}`, sign), h("span.faint", at), h("div", text));

export function agenda(lanes, clusters, labelled) {
  const most = 12;
  const period = (sign, what, s, lane, note) => [s.from, () => entry(sign === "freeze" ? "held" : "good", icon(sign), new Date(s.from) < Date.now() ? "Now" : w.time(s.from),
    what, " until ", w.time(s.until), h("small", labelled && who(lane), labelled && note && " · ", note))];
  const frozen = (lane, s) => lane.freezes.some((f) => new Date(f.from) <= new Date(s.from) && new Date(s.until) <= new Date(f.until));
  const all = [
    ...lanes.flatMap((lane) => [
      ...lane.freezes.map((f) => period("freeze", "Freeze", f, lane, f.reason)),
      ...lane.windows.filter((s) => !frozen(lane, s)).slice(0, most).map((s) => period("window", "Window", s, lane)),
    ]),
    ...clusters.filter((c) => c.next?.at).map((c) => [c.next.at, () => entry("busy", w.mark("Started"), w.time(c.next.at),
      h("strong", w.named(c.next.subject), new Date(c.next.at) > Date.now() ? " starts" : " was due"), labelled && h("small", w.link(c.name)))]),
  ].sort(([a], [b]) => new Date(a) - new Date(b));
  return w.section("Coming", all.length === 0 ? h("p.faint", "No window, freeze or waiting step.") : h("ol.entries", all.slice(0, most).map(([, draw]) => draw())));
}

export function history(events, labelled) {
  const most = 50;
  return w.section("History",
    events.length === 0 ? h("p.faint", "Nothing recent.") : h("ol.entries", events.slice(0, most).map((e) =>
      entry(w.tone(e.result), w.mark(e.result), w.time(e.time), e.headline.replace(" -> ", " → "),
        h("small", labelled && w.link(e.cluster), e.detail?.join(" ")), e.requestedBy && h("small", `Requested by ${e.requestedBy}`)))),
    h("p.faint", h("code", "upkeep log"), " has the whole trail."));
}
