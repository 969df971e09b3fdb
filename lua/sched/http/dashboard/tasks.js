// The table of tasks.
import { badge, command, h, note } from "./dom.js";
import { capitalized, count, duration, moment, plural, until } from "./format.js";

export const RUNS_SHOWN = 20;

const TONES = { DONE: "good", FAILED: "bad", CANCELLED: "idle", SKIPPED: "warn", MISSED: "warn" };
// A schedule this far behind has nobody to run it.
const OVERDUE_SECONDS = 60;

// How the task is doing, as a tone and a word. A pause does not hide a failure, since
// `max_failures` pauses a task.
export function condition(task, now) {
  const outcome = task.runs.findLast(({ status }) => status === "DONE" || status === "FAILED");
  const latest = task.runs.at(-1);
  if (outcome?.status === "FAILED") return { tone: "bad", word: "Failing" };
  if (task.ended) return { tone: "idle", word: "Ended" };
  if (task.paused) return { tone: "idle", word: "Paused" };
  if (!task.running && task.next !== null && now - task.next > OVERDUE_SECONDS) {
    return { tone: "warn", word: "Overdue" };
  }
  if (TONES[latest?.status] === "warn") return { tone: "warn", word: capitalized(latest.status) };
  if (task.runs.some(({ status }) => status === "FAILED")) return { tone: "warn", word: "Flaky" };
  if (outcome) return { tone: "good", word: "Healthy" };
  return task.running ? { tone: "busy", word: "Running" } : { tone: "idle", word: "Waiting" };
}

function describeRun({ status, count: times, reason, due, duration: seconds }) {
  const cause = reason && reason !== "error" ? ` (${reason})` : "";
  const took = seconds === null ? "" : ` in ${duration(seconds)}`;
  return `${capitalized(status)}${times > 1 ? ` ×${times}` : ""}${cause}${took}, due ${moment(due)}`;
}

// The newest run is on the right. A failure is taller as well as red.
function strip(runs) {
  const tally = {};
  for (const run of runs) tally[run.status] = (tally[run.status] ?? 0) + run.count;
  const summary = Object.entries(tally).map(([status, n]) => `${n} ${status.toLowerCase()}`);
  const slots = Array.from({ length: RUNS_SHOWN }, (_, i) => {
    const run = runs[i - (RUNS_SHOWN - runs.length)];
    const tone = run ? TONES[run.status] : "vacant";
    const height = { bad: 24, warn: 9, idle: 9 }[tone] ?? 16;
    const box = { class: tone, x: i * 8, y: 12 - height / 2, width: 6, height, rx: 1.5 };
    return h("rect", box, run && h("title", {}, describeRun(run)));
  });
  const label = `Recent runs: ${summary.join(", ") || "none"}`;
  return h(
    "svg",
    { class: "strip", viewBox: "0 0 158 24", role: "img", "aria-label": label },
    slots,
  );
}

// From zero to the longest run shown.
function plot(runs) {
  const times = runs.map((run) => run.duration).filter((seconds) => seconds !== null);
  if (times.length === 0) return h("span", { class: "muted" }, "No runs yet");
  const longest = Math.max(...times);
  const heights = times.map((seconds) => (22 - (20 * seconds) / (longest || 1)).toFixed(1));
  if (heights.length === 1) heights.push(heights[0]);
  const line = `M${heights.map((y, i) => `${((96 * i) / (heights.length - 1)).toFixed(1)} ${y}`).join("L")}`;
  const label = `Durations from ${duration(Math.min(...times))} to ${duration(longest)}`;
  return [
    h(
      "svg",
      { class: "plot", viewBox: "0 0 96 24", role: "img" },
      h("title", {}, label),
      h("path", { class: "area", d: `${line}V24H0Z` }),
      h("path", { class: "line", d: line }),
    ),
    h("span", { title: "The last run" }, duration(times.at(-1))),
  ];
}

function nextRun(task, now) {
  if (task.ended) return "never";
  if (task.paused) return "paused";
  if (task.next === null) return task.running ? "after this run" : "not planned";
  return h("span", { title: moment(task.next) }, until(task.next, now));
}

function commands({ name, url, paused, ended }) {
  if (!url) return h("span", { class: "muted", title: "Name a task to control it" }, "Unnamed");
  if (ended) return null;
  return [
    paused
      ? command("Resume", name, `${url}/resume`, "Resumed")
      : command("Pause", name, `${url}/pause`, "Paused"),
    command("Trigger", name, `${url}/trigger`, "Triggered"),
  ];
}

function row(task, now) {
  const { tone, word } = condition(task, now);
  const cell = (kind, ...content) => h("div", { role: "cell", class: kind }, ...content);
  return h(
    "div",
    { role: "row", class: `task row-${tone}`, "data-key": task.name },
    cell("state", badge(tone, word)),
    h(
      "div",
      { role: "rowheader", class: "what" },
      h("strong", {}, task.name),
      task.running && h("span", { class: "running" }, "running"),
      h("div", { class: "muted", title: task.expression }, task.description),
    ),
    cell("next", nextRun(task, now)),
    cell("runs", strip(task.runs)),
    cell("took", plot(task.runs)),
    cell("actions", commands(task)),
  );
}

export function taskTable({ tasks, moreTasks, now }, filter) {
  if (tasks.length === 0) return [note("No tasks are declared.")];
  const words = filter.toLowerCase().split(/\s+/);
  const shown = tasks.filter((task) => {
    const text = `${task.name} ${condition(task, now).word}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const titles = ["Health", "Task", "Next run", "Recent runs", "Duration", "Actions"];
  const head = titles.map((title) => h("div", { role: "columnheader" }, title));
  return [
    shown.length === 0
      ? note(`None of the ${plural(tasks.length, "task")} matches.`)
      : h(
          "div",
          { role: "table", "aria-labelledby": "tasks-title" },
          h("div", { role: "row", class: "task head" }, head),
          shown.map((task) => row(task, now)),
        ),
    moreTasks && note(`Only the first ${count(tasks.length)} tasks are shown.`),
  ];
}
