// The filter of the fleet and the timeline. It lives in the address.
import { h } from "./dom.js";
import { mark, phaseNames, phaseOf, tone } from "./words.js";

const texts = new WeakMap();

function text(c) {
  if (!texts.has(c)) {
    const pairs = [
      ...Object.entries(c.labels ?? {}), ["wave", c.wave ?? ""], ["kubernetes", c.kubernetes?.observed ?? ""],
      ...Object.entries(c.components ?? {}).map(([name, versions]) => [name, versions.observed ?? ""]),
    ];
    const reasons = [c.next, ...(c.failures ?? [])].map((finding) => finding?.reason);
    texts.set(c, ` ${[c.name, c.description, c.phase, ...reasons, ...pairs.map((pair) => pair.join("="))].join(" ")} `.toLowerCase());
  }
  return texts.get(c);
}

// A pair matches whole, so that env=prod leaves out env=prod-test; but 1.34 is any 1.34.x.
function matches(c, term) {
  const ends = /=./.test(term) ? [" ", "."] : [""];
  return ends.some((end) => text(c).includes((term.includes("=") ? " " : "") + term + end));
}

// filter returns the clusters that pass, and the controls.
export function filter(clusters, query) {
  const typed = query.get("q") ?? "", phase = query.get("phase");
  const terms = typed.toLowerCase().split(/\s+/);
  const found = clusters.filter((c) => terms.every((term) => matches(c, term)));
  const byPhase = Map.groupBy(found, phaseOf);
  const controls = h("div.filter", { role: "search", "data-key": "filter" },
    h("input", {
      id: "filter", type: "search", value: typed, "aria-label": "Filter clusters", "aria-keyshortcuts": "/",
      placeholder: "Filter by name, label, version or reason  ( / )", autocomplete: "off", spellcheck: "false",
    }),
    phaseNames.filter((name) => byPhase.has(name) || name === phase).map((name) =>
      h(`button.chip.${tone(name)}`, { "data-key": name, "data-set": "phase", value: name === phase ? "" : name, "aria-pressed": String(name === phase) },
        mark(name), name, h("b", byPhase.get(name)?.length ?? 0))));
  return [phase ? byPhase.get(phase) ?? [] : found, controls];
}

export const nothing = () => h("p.empty", "No cluster matches. ", h("a", { href: location.hash.split("?")[0] }, "Clear the filter"));
