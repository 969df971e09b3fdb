// The list of jobs.
import { link } from "./api.js";
import { badge, command, h, note } from "./dom.js";
import { capitalized, count, duration, moment, since, until } from "./format.js";

const TONES = { QUEUED: "idle", RUNNING: "busy", DONE: "good", FAILED: "bad", CANCELLED: "idle" };

export const isActive = (job) => job.status === "QUEUED" || job.status === "RUNNING";

export const jobLabel = ({ name, id }) => `${name} ${id.slice(-6)}`;

function timing(job, now) {
  if (job.status === "QUEUED" && job.due > now + 1) return `starts ${until(job.due, now)}`;
  if (job.status === "QUEUED") return `submitted ${since(job.submitted, now)}`;
  if (job.status === "RUNNING") return `started ${since(job.started ?? now, now)}`;
  const took = job.started === null ? "" : `, took ${duration(job.finished - job.started)}`;
  return since(job.finished, now) + took;
}

function progress(job) {
  const measured = job.total > 0;
  const fraction = job.status === "DONE" ? 1 : measured ? job.processed / job.total : 0;
  // With no value, the bar shows activity.
  const value = job.status === "RUNNING" && !measured ? null : fraction;
  const amount = measured
    ? `${count(job.processed)} of ${count(job.total)}`
    : job.processed > 0 && count(job.processed);
  return h(
    "div",
    { class: "progress" },
    h("progress", { class: TONES[job.status], value, "aria-label": `Progress of ${job.name}` }),
    h("span", { class: "muted" }, amount),
  );
}

function action(job) {
  const url = `/jobs/${job.id}`;
  if (isActive(job)) return command("Cancel", jobLabel(job), `${url}/cancel`, "Cancelled");
  if (job.status !== "DONE") return command("Retry", jobLabel(job), `${url}/retry`, "Retrying");
  const label = `Result of ${jobLabel(job)}`;
  const attributes = { class: "button", href: link(`${url}/result`), download: true };
  return h("a", { ...attributes, "aria-label": label }, "Result");
}

function item(job, now) {
  const cancelling = job.cancelling && isActive(job);
  const facts = [
    job.owner,
    job.node,
    job.attempt > 1 && `attempt ${job.attempt}`,
    timing(job, now),
  ];
  const failed = job.status === "FAILED" || (job.status === "QUEUED" && job.error);
  const detail = failed ? (job.error ?? job.reason) : isActive(job) && job.message;
  return h(
    "li",
    { class: "job", "data-key": job.id },
    h(
      "div",
      { class: "what" },
      h("strong", {}, job.name),
      h("code", { title: job.id }, job.id.slice(-6)),
      badge(
        cancelling ? "warn" : TONES[job.status],
        cancelling ? "Cancelling" : capitalized(job.status),
      ),
    ),
    h("div", { class: "actions" }, action(job)),
    progress(job),
    h(
      "div",
      { class: "facts muted" },
      h("span", { title: `Submitted ${moment(job.submitted)}` }, facts.filter(Boolean).join(" · ")),
      detail && h("span", { class: failed ? "detail error" : "detail", title: detail }, detail),
    ),
  );
}

export function jobList({ jobs, now }, status) {
  if (jobs.length === 0)
    return note(status ? `No job is ${status.toLowerCase()}.` : "No jobs yet.");
  return h(
    "ul",
    {},
    jobs.map((job) => item(job, now)),
  );
}
