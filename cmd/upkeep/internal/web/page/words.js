// How phases, waits and times are put to the reader, in every view alike.
import { h, icon } from "./dom.js";

// A look is a tone and an icon, so that nothing depends on colour. The phases
// are in the order in which they are listed.
const phases = new Map([
  ["Failed", ["bad", "fail"]], ["Unreachable", ["bad", "away"]], ["Invalid", ["bad", "warn"]], ["Blocked", ["bad", "block"]],
  ["Upgrading", ["busy", "up"]], ["Paused", ["held", "pause"]], ["Waiting", ["wait", "wait"]],
  ["Unknown", ["quiet", "none"]], ["Current", ["good", "done"]],
]);
const looks = new Map([
  ...phases, ["Done", ["good", "done"]], ["Running", ["busy", "up"]], ["Completed", ["good", "done"]], ["Started", ["busy", "up"]],
  ["RolledBack", ["wait", "back"]], ["DriftCorrected", ["good", "back"]], ["Observed", ["held", "seen"]],
]);

export const phaseNames = [...phases.keys()];
export const phaseOf = (cluster) => (phases.has(cluster.phase) ? cluster.phase : "Unknown");
export const tone = (state) => looks.get(state)?.[0] ?? "quiet";
export const mark = (state) => icon(looks.get(state)?.[1] ?? "none");
export const badge = (state) => h(`span.badge.${tone(state)}`, mark(state), state);
export const troubled = (cluster) => tone(phaseOf(cluster)) === "bad";

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const named = (subject) => (subject === "control-plane" ? "control plane" : subject.replace(/^component\//, ""));
export const spoken = (subject) => (subject === "control-plane" ? "the control plane" : named(subject));
export const link = (name, attributes = {}) => h("a", { href: `#/clusters/${encodeURIComponent(name)}`, ...attributes }, name);
export const section = (title, ...content) => h("section.card", { "data-key": title }, h("h2", title), content);

// A wait is a label, and the end of a sentence that begins with what waits.
const waits = new Map([
  ["Paused", ["Paused", "is paused"]],
  ["SourceUnavailable", ["Git is away", "waits for Git"]],
  ["Locked", ["Another upkeep", "waits for another upkeep"]],
  ["WaitingForExternal", ["Someone else's to do", "waits for someone else to upgrade it"]],
  ["Frozen", ["Frozen", "waits for a freeze to end"]],
  ["WaitingForWave", ["Waits for its wave", "waits for its wave's turn"]],
  ["Soaking", ["Soaking", "waits for a soak to end"]],
  ["OutsideWindow", ["Outside its window", "waits for a window"]],
]);
export const waitLabel = (reason) => waits.get(reason)?.[0] ?? reason;
export function waitClause(next) {
  if (next.cluster) return next.reason === "Soaking" ? ["waits while ", link(next.cluster), " soaks"] : ["waits for ", link(next.cluster)];
  return waits.get(next.reason)?.[1] ?? `waits (${next.reason})`;
}

const dayAndTime = { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const near = new Intl.DateTimeFormat("en-GB", dayAndTime);
const far = new Intl.DateTimeFormat("en-GB", { ...dayAndTime, year: "numeric" });
const relative = new Intl.RelativeTimeFormat("en");
export const zone = near.resolvedOptions().timeZone;
export const minute = 60e3, hour = 60 * minute, day = 24 * hour;

export function date(at) {
  return (Math.abs(new Date(at) - Date.now()) < 180 * day ? near : far).format(new Date(at)).replace(",", "");
}

export function distance(at) {
  const ahead = new Date(at) - Date.now();
  if (Math.abs(ahead) < minute) return ahead > 0 ? "within a minute" : "just now";
  const [unit, size] = Math.abs(ahead) < 90 * minute ? ["minute", minute] : Math.abs(ahead) < 2 * day ? ["hour", hour] : ["day", day];
  return relative.format(Math.round(ahead / size), unit);
}

export const time = (at, words = date) => at && h("time", { datetime: at, title: at }, words(at));

// A start that is past is not promised: its reconciler may have stopped.
export const starts = (at) => [new Date(at) > Date.now() ? "starts " : "was due ", time(at), ` (${distance(at)})`];

export function move(from, to) {
  if (!to || !from || from === to) return to ?? from ?? "";
  return `${from} → ${to}`;
}

export const skewTone = (skew) => (skew.behind > skew.limit || skew.behind < 0 ? "bad" : skew.mustMove ? "wait" : "good");

export function skewWords({ behind, limit, mustMove }) {
  if (behind < 0) return "Newer than the API server";
  if (behind > limit) return `${count(behind - limit, "minor")} past the limit`;
  if (mustMove) return `${behind === limit ? "At the limit: must" : "Must"} move before the next minor`;
  return behind === limit ? "At the limit" : `${count(limit - behind, "minor")} to spare`;
}

// meter has a box for each minor that is allowed, filled if it is used up.
export function meter(skew) {
  const boxes = Array.from({ length: Math.min(Math.max(skew.limit, skew.behind), 8) }, (_, i) => h(i < skew.behind ? "i.used" : "i"));
  return h(`span.meter.${skewTone(skew)}`, { "aria-hidden": true }, boxes);
}
