// Keeps the page up to date. The progress of jobs is pushed; the rest is read every two seconds.
import { follow, get, post } from "./api.js";
import { byId, h, render } from "./dom.js";
import { failureList } from "./failures.js";
import { banner, tiles, verdict } from "./health.js";
import { isActive, jobLabel, jobList } from "./jobs.js";
import { offerJobs } from "./submit.js";
import { RUNS_SHOWN, taskTable } from "./tasks.js";

const REFRESH_MS = 2000;
const TOAST_MS = 6000;
const TASKS_SHOWN = 200;
const JOBS_SHOWN = 8;
const JOBS_SHOWN_BY_STATUS = 50;
const TITLE_MARKS = { good: "", warn: "! ", bad: "✕ " };

// What the server last said, and `trouble` if it has not answered since.
const state = {};
const pushed = new Map(); // jobs that have changed since the current refresh began
let latestRefresh = 0;
let refreshTimer, toastTimer;

function drawJobs() {
  render(byId("jobs"), jobList(state, byId("job-filter").value));
}

function draw() {
  const name = state.stats?.name ?? "sched";
  const judged = verdict(state);
  document.title = TITLE_MARKS[judged.tone] + name;
  document.body.classList.toggle("stale", Boolean(state.trouble));
  render(byId("verdict"), banner(judged));
  if (!state.stats) return;
  byId("name").textContent = name;
  render(byId("tiles"), ...tiles(state));
  render(byId("tasks"), ...taskTable(state, byId("task-filter").value));
  drawJobs();
  render(byId("failures"), failureList(state));
}

function jobChanged(job) {
  pushed.set(job.id, job);
  state.jobs = state.jobs.map((old) => (old.id === job.id ? job : old));
  drawJobs();
}

// Running jobs come first, however many were submitted after them.
async function readJobs(status) {
  if (status) return get(`/jobs?status=${status}&limit=${JOBS_SHOWN_BY_STATUS}`);
  const lists = await Promise.all([
    get(`/jobs?status=RUNNING&limit=${JOBS_SHOWN}`),
    get(`/jobs?limit=${JOBS_SHOWN}`),
  ]);
  return [...new Map(lists.flat().map((job) => [job.id, job])).values()];
}

async function read() {
  const [stats, tasks, jobs, failedJobs, failures, definitions] = await Promise.all([
    get("/stats"),
    get(`/tasks?runs=${RUNS_SHOWN}&limit=${TASKS_SHOWN + 1}`),
    readJobs(byId("job-filter").value),
    get("/jobs?status=FAILED&limit=10"),
    get("/history?status=FAILED&limit=100"),
    state.definitions ?? get("/definitions"),
  ]);
  const byName = (a, b) => a.name.localeCompare(b.name, undefined, { numeric: true });
  return {
    stats,
    now: stats.now, // the scheduler's clock, which need not be the reader's
    tasks: tasks.slice(0, TASKS_SHOWN).sort(byName),
    moreTasks: tasks.length > TASKS_SHOWN,
    jobs: jobs.map((job) => pushed.get(job.id) ?? job),
    failedJobs,
    failures,
    definitions,
    trouble: null,
  };
}

// A new job must not slide another one's Cancel under the mouse.
function heldStill(jobs) {
  const aiming = matchMedia("(hover: none)").matches
    ? null
    : document.querySelector("#jobs button:hover");
  return aiming ? state.jobs.map((old) => jobs.find(({ id }) => id === old.id) ?? old) : jobs;
}

async function refresh() {
  const turn = ++latestRefresh;
  clearTimeout(refreshTimer);
  if (document.hidden) return follow([]);
  pushed.clear();
  const news = await read().catch((error) => ({ trouble: error.message }));
  if (turn !== latestRefresh) return;
  refreshTimer = setTimeout(refresh, REFRESH_MS);
  if (news.definitions && !state.definitions) offerJobs(news.definitions, jobSubmitted);
  if (news.jobs) news.jobs = heldStill(news.jobs);
  Object.assign(state, news);
  const active = state.trouble ? [] : state.jobs.filter(isActive);
  follow(
    active.map((job) => job.id),
    jobChanged,
  );
  draw();
}

function say(tone, text) {
  byId("toast").replaceChildren(h("p", { class: tone }, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), TOAST_MS);
}

function jobSubmitted(job) {
  say("good", `Submitted ${jobLabel(job)}`);
  refresh();
}

document.addEventListener("click", async (event) => {
  const { post: url, done } = event.target.closest("[data-post]")?.dataset ?? {};
  // The second half of a double click would trigger twice, or undo a pause.
  if (!url || event.detail > 1) return;
  try {
    await post(url);
    say("good", done);
  } catch (refusal) {
    say("bad", refusal.message);
  }
  refresh();
});
document.addEventListener("visibilitychange", refresh);
byId("job-filter").addEventListener("change", refresh);
byId("task-filter").addEventListener("input", () => state.stats && draw());
refresh();
