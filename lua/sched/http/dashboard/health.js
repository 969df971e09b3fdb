// The verdict at the top of the page, and the tiles under it.
import { h } from "./dom.js";
import { count, plural, since } from "./format.js";
import { condition } from "./tasks.js";

const NAMES_SHOWN = 3;
const RECENT_SECONDS = 3600;
const NEARLY_FULL = 0.9;

function named(tasks, verb) {
  const names = tasks.slice(0, NAMES_SHOWN).map((task) => task.name);
  const more = tasks.length > NAMES_SHOWN ? ` and ${tasks.length - NAMES_SHOWN} more` : "";
  return `${plural(tasks.length, "task")} ${verb}: ${names.join(", ")}${more}`;
}

// What is wrong, the worst first, each as [tone, text].
function problems({ stats, tasks, failedJobs, now }) {
  const withTone = (tone) => tasks.filter((task) => condition(task, now).tone === tone);
  const [failing, troubled] = [withTone("bad"), withTone("warn")];
  const failed = failedJobs.filter((job) => now - job.finished < RECENT_SECONDS);
  const atLeast = failed.length === failedJobs.length && failed.length >= 10 ? "At least " : "";
  const full = stats.queueLimit > 0 && stats.queued >= NEARLY_FULL * stats.queueLimit;
  return [
    stats.stuck > 0 && ["bad", `${plural(stats.stuck, "worker")} stuck`],
    failing.length > 0 && ["bad", named(failing, "failing")],
    stats.stopping && ["warn", "Shutting down"],
    full && ["warn", `The queue holds ${count(stats.queued)} of ${count(stats.queueLimit)} jobs`],
    failed.length > 0 && [
      "warn",
      `${atLeast}${plural(failed.length, "job")} failed in the last hour`,
    ],
    troubled.length > 0 && ["warn", named(troubled, "to watch")],
    stats.droppedEvents > 0 && ["warn", `${plural(stats.droppedEvents, "event")} dropped`],
  ].filter(Boolean);
}

// Gives { tone, headline, detail }.
export function verdict(state) {
  if (state.trouble) {
    const detail = state.stats ? "What is shown below is out of date." : "";
    return { tone: "bad", headline: `Not updating: ${state.trouble}`, detail };
  }
  const [worst, ...rest] = problems(state);
  if (worst) {
    return { tone: worst[0], headline: worst[1], detail: rest.map(([, text]) => text).join(" · ") };
  }
  if (state.moreTasks) {
    const headline = `The first ${count(state.tasks.length)} tasks are healthy`;
    return { tone: "good", headline, detail: "The rest are not checked here." };
  }
  const paused = state.tasks.filter((task) => task.paused);
  const detail = paused.length > 0 ? named(paused, "paused") : "No task is failing.";
  return { tone: "good", headline: "All is well", detail };
}

export const banner = ({ tone, headline, detail }) =>
  h(
    "div",
    { class: `banner ${tone}` },
    h("strong", {}, headline),
    detail ? h("span", {}, detail) : null,
  );

// `parts` are [tone, amount], out of `whole`.
function bar(parts, whole) {
  let x = 0;
  const boxes = parts.map(([tone, amount]) => {
    const width = amount > 0 ? Math.max(1, (100 * amount) / Math.max(whole, amount)) : 0;
    x += width;
    return h("rect", { class: tone, x: `${x - width}%`, width: `${width}%`, height: "100%" });
  });
  return h("svg", { class: "bar", "aria-hidden": "true" }, boxes);
}

const tile = (title, figure, unit, chart, detail) =>
  h(
    "div",
    { class: "tile", role: "group", "aria-label": title },
    h("h2", {}, title),
    h("p", {}, h("strong", {}, count(figure)), " ", unit),
    chart,
    h("p", { class: "muted" }, detail),
  );

// Such as "2 paused · 1 failing", without the zeroes.
const tally = (amounts) =>
  Object.entries(amounts)
    .flatMap(([word, n]) => (n > 0 ? `${count(n)} ${word}`.replaceAll(" ", "\u00a0") : []))
    .join(" · ");

function taskTile({ tasks, now }) {
  const conditions = tasks.map((task) => condition(task, now));
  const tones = ["good", "busy", "warn", "bad", "idle"].map((tone) => [
    tone,
    conditions.filter((each) => each.tone === tone).length,
  ]);
  const others = { failing: 0 }; // it comes first
  for (const { tone, word } of conditions) {
    if (tone !== "good") others[word.toLowerCase()] = (others[word.toLowerCase()] ?? 0) + 1;
  }
  const unit = `of ${count(tasks.length)} healthy`;
  const detail = tally(others) || "None failing";
  return tile("Tasks", tones[0][1], unit, bar(tones, tasks.length), detail);
}

function queueTile({ queued, queueLimit, ready }) {
  const chart = bar([[queued >= NEARLY_FULL * queueLimit ? "warn" : "busy", queued]], queueLimit);
  const detail = tally({ "at most": queueLimit, "ready to run": ready });
  return tile("Queue", queued, "waiting", chart, detail);
}

export function tiles(state) {
  const { jobs, workers, maxWorkers, busy, stuck, parked } = state.stats;
  const here = state.stats.stored ? " on this node" : "";
  const lastDone = jobs.lastSuccess && `the last ${since(jobs.lastSuccess, state.now)}`;
  return [
    taskTile(state),
    tile(
      `Jobs${here}`,
      jobs.ok,
      "done",
      bar(
        [
          ["good", jobs.ok],
          ["busy", jobs.pending],
          ["bad", jobs.failed],
          ["idle", jobs.cancelled],
        ],
        jobs.due,
      ),
      tally({ active: jobs.pending, failed: jobs.failed, cancelled: jobs.cancelled }) ||
        lastDone ||
        "None yet",
    ),
    tile(
      `Workers${here}`,
      busy,
      `of ${count(workers)} busy`,
      bar(
        [
          ["busy", busy],
          ["bad", stuck],
        ],
        workers + stuck,
      ),
      tally({ stuck, "at most": maxWorkers, parked }) || "This node runs nothing",
    ),
    queueTile(state.stats),
  ];
}
