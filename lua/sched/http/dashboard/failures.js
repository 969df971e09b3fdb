// The list of failures, with their tracebacks.
import { command, h, note } from "./dom.js";
import { moment, since } from "./format.js";
import { jobLabel } from "./jobs.js";

const GROUPS_SHOWN = 10;

const endOf = (entry) => (entry.started ?? entry.due) + (entry.duration ?? 0);

// One task that fails every second must not push the others out of sight.
function grouped(failures) {
  const groups = new Map();
  for (const failure of failures) {
    const key = JSON.stringify([failure.kind, failure.name, failure.error]);
    if (!groups.has(key)) groups.set(key, { key, latest: failure, times: 0 });
    groups.get(key).times++;
  }
  return [...groups.values()].slice(0, GROUPS_SHOWN);
}

function retry({ kind, name, id }, tasks) {
  if (kind === "job")
    return command("Retry", jobLabel({ name, id }), `/jobs/${id}/retry`, "Retrying");
  const url = tasks.find((task) => task.name === name)?.url;
  return url && command("Retry", `run ${id} of ${name}`, `${url}/runs/${id}/retry`, "Retrying");
}

function item({ key, latest, times }, { tasks, now }) {
  const { kind, name, id, attempt, owner, node, reason, error, traceback } = latest;
  const facts = [`${kind === "task" ? "run" : "job"} ${id}`, `attempt ${attempt}`, owner, node];
  return h(
    "li",
    { class: "failure", "data-key": key },
    h(
      "details",
      {},
      h(
        "summary",
        {},
        h("strong", {}, name),
        times > 1 && h("span", { class: "times", title: "Among the latest failures" }, `×${times}`),
        h("span", { class: "muted", title: moment(endOf(latest)) }, since(endOf(latest), now)),
        h("span", { class: "detail error" }, error ?? reason),
      ),
      h("p", { class: "muted" }, facts.filter(Boolean).join(" · ")),
      h("pre", { tabindex: 0 }, traceback ?? error ?? reason),
    ),
    h("div", { class: "actions" }, retry(latest, tasks)),
  );
}

export function failureList(state) {
  if (state.failures.length === 0) return note("Nothing in the history has failed.");
  return h(
    "ul",
    {},
    grouped(state.failures).map((group) => item(group, state)),
  );
}
