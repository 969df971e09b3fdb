local bodies = require "spec.support.bodies"
local sched = require "sched"
local support = require "spec.support"

local START = support.START

-- Checks a text against the Prometheus format, and gives { name, labels, value } for each sample.
local function parse(text)
  local samples, family, families, series = {}, nil, {}, {}
  assert.matches("\n$", text)
  assert.truthy(utf8.len(text), "the text is not UTF-8")
  for line in text:gmatch("(.-)\n") do
    local declared = line:match("^# TYPE (%S+) %l+$")
    if declared then
      assert.is_nil(families[declared], line)
      family, families[declared] = declared, true
    elseif not line:find("^# HELP sched_%S+ %S") then
      local name, rest, value = line:match("^(sched_[%l_]+)(.*) (%S+)$")
      assert.equal(family, name and name:sub(1, #family), line)
      assert.is_nil(series[name .. rest], line)
      series[name .. rest] = true
      local labels = {}
      rest = rest:gsub("\\(.)", { ["\\"] = "\1", ['"'] = "\2", n = "\n" })
      rest = rest:gsub('([%l_]+)="([^"\\]*)",?', function(key, label)
        labels[key] = label:gsub("\1", "\\"):gsub("\2", '"')
        return ""
      end)
      assert.is_true(rest == "" or rest == "{}", line)
      samples[#samples + 1] = { name = name, labels = labels, value = assert(tonumber(value)) }
    end
  end
  return samples
end

describe("measurements", function()
  local s, clock
  before_each(function()
    s, clock = support.virtual { on_error = bodies.nothing, queue = 50, workers = 1 }
  end)
  after_each(support.clean_up)

  -- The sum of the samples with a name and these labels, or nil if there is none.
  local function metric(name, labels)
    local sum
    for _, sample in ipairs(parse(s:metrics())) do
      local matches = sample.name == name
      for key, label in pairs(labels or {}) do
        matches = matches and sample.labels[key] == label
      end
      sum = matches and (sum or 0) + sample.value or sum
    end
    return sum
  end

  local function mixed_load()
    s:rate(10, bodies.nap, { name = "poll", input = 2, slow = 1 })
    s:cron("@daily", bodies.nothing, { name = "nightly" }):pause()
    s:define("mail", bodies.fail, { retry = 2 })
    s:submit("mail")
    s:submit(bodies.nap, "1h")
    s:submit(bodies.nothing, nil, { delay = "1h" })
    clock:advance(25)
  end

  it("in `stats` count tasks and jobs together and apart", function()
    mixed_load()
    local stats = s:stats()
    assert.same({ ok = 3, failed = 1, pending = 2 }, support.counts(s))
    assert.same({ 3, 3, 0 }, { stats.task_runs.due, stats.task_runs.ok, stats.task_runs.pending })
    assert.same({ 3, 1, 2 }, { stats.jobs.due, stats.jobs.failed, stats.jobs.pending })
    assert.same({ 3, 2, START + 22 }, { stats.slow, stats.retries, stats.last_success })
    assert.same({ 2, 1, 1, 0 }, { stats.tasks, stats.queued, stats.parked, stats.dropped_events })
  end)

  it("of a task give the last, mean and greatest lateness and duration", function()
    local task = s:rate(10, function(run)
      sched.sleep(run.due == START and 16 or 1)
    end)
    clock:advance(25)
    assert.same({ last = 0, mean = 2, max = 6 }, task:stats().late)
    assert.same({ last = 1, mean = 6, max = 16 }, task:stats().duration)
  end)

  it("in `metrics` agree with them", function()
    mixed_load()
    for _, case in ipairs {
      { 3, "sched_runs_total", { kind = "task", outcome = "ok" } },
      { 1, "sched_runs_total", { kind = "job", outcome = "failed" } },
      { 0, "sched_runs_total", { outcome = "cancelled" } },
      { 3, "sched_named_runs_total", { name = "poll", outcome = "ok" } },
      { 1, "sched_named_runs_total", { name = "mail", outcome = "failed" } },
      { START + 22, "sched_last_success_timestamp_seconds", { name = "poll" } },
      { 1, "sched_task_paused", { name = "nightly" } },
      { 0, "sched_task_paused", { name = "poll" } },
      { 2, "sched_retries_total" },
      { 3, "sched_slow_total" },
      { 2, "sched_pending" },
      { 1, "sched_queue_depth" },
      { 50, "sched_queue_limit" },
      { 0, "sched_ready" },
      { 1, "sched_parked" },
      { 2, "sched_tasks" },
      { 1, "sched_workers" },
      { 1, "sched_workers_max" },
      { 0, "sched_workers_busy" },
      { 0, "sched_workers_stuck" },
      { 0, "sched_dropped_events_total" },
      { 6, "sched_duration_seconds_sum" },
      { 6, "sched_duration_seconds_count" },
      { 6, "sched_duration_seconds_bucket", { le = "+Inf" } },
      { 0, "sched_lateness_seconds_sum" },
    } do
      assert.equal(case[1], metric(case[2], case[3]), case[2])
    end
  end)

  it("put each duration in the buckets that hold it", function()
    local durations = { 0, 0.001, 0.3, 1, 45, 86400 }
    s:submit_many(bodies.nap, durations)
    clock:advance("1d")
    local buckets = 0
    for _, sample in ipairs(parse(s:metrics())) do
      if sample.name == "sched_duration_seconds_bucket" and sample.labels.kind ~= "task" then
        local expected = 0
        for _, duration in ipairs(durations) do
          expected = expected + (duration <= (tonumber(sample.labels.le) or math.huge) and 1 or 0)
        end
        assert.equal(expected, sample.value, sample.labels.le)
        buckets = buckets + 1
      end
    end
    assert.is_true(buckets > 5)
  end)

  it("keep any name inside its label", function()
    local name = 'a"} 1\nsched_forged{b="\\ é'
    s:rate(1, bodies.nothing, { name = name })
    s:rate(1, bodies.nothing, { name = "not UTF-8 \xff" })
    s:rate(1, bodies.nothing, { name = "not UTF-8 \xfe" })
    clock:advance(0)
    assert.equal(1, metric("sched_named_runs_total", { name = name, outcome = "ok" }))
    assert.equal(3, metric("sched_named_runs_total", { outcome = "ok" }))
  end)

  it("have no more series for more jobs, owners or unnamed tasks", function()
    s:define("mail", bodies.nothing)
    local function series_after(i)
      s:submit("mail", nil, { owner = "user" .. i })
      s:submit(bodies.nothing, nil, { name = "export " .. i })
      s:rate("1h", bodies.nothing)
      clock:advance(0)
      return #parse(s:metrics())
    end
    assert.equal(series_after(1), series_after(2))
  end)
end)
