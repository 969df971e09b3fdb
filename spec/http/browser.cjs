// Usage: node browser.cjs SCENE URL
// The browser's half of dashboard_spec.lua, which sets up what each scene expects to see.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");
const { chromium } = require(process.env.SCHED_PLAYWRIGHT);

const [scene, url] = process.argv.slice(2);
const MARKUP = '<img src=x onerror="document.title=1">&amp;/é';

const cue = (name) => console.log(`do ${name}`);
const see = (place, text) => place.getByText(text).first().waitFor();
const button = (page, name) => page.getByRole("button", { name });
const task = (page, name) => page.getByRole("row").filter({ hasText: name });
const screenshot = (page, name) =>
  page.screenshot({ path: `${process.env.SCHED_BUILD}/screenshots/${name}.png`, fullPage: true });
const focused = (page) => page.evaluate(() => document.activeElement.ariaLabel);

async function tabTo(page, target) {
  await target.waitFor();
  for (let presses = 0; presses < 40; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`Tab never reached ${target}`);
}

// Another origin: a form that posts to the server, and under /ops/ a proxy that rewrites Host.
async function startOtherSite() {
  const site = http.createServer((request, reply) => {
    if (!request.url.startsWith("/ops/")) {
      return reply.end(`<!doctype html><form method="post" action="${url}/jobs"><button>Go`);
    }
    const headers = { ...request.headers, host: new URL(url).host, authorization: "Bearer s3cret" };
    const options = { method: request.method, headers };
    const onward = http.request(url + request.url.slice("/ops".length), options, (answer) =>
      answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on("error", () => reply.destroy()));
  });
  await new Promise((resolve) => site.listen(0, "127.0.0.1", resolve).unref());
  return `http://127.0.0.1:${site.address().port}`;
}

const scenes = {
  async glance(page) {
    await page.goto(url);
    await see(page.locator("#verdict"), "1 task failing: sync");
    await see(page.locator("#verdict"), "1 job failed in the last hour");
    assert.equal(await page.title(), "✕ shop");
    const words = {
      poll: "Healthy",
      sync: "Failing",
      mail: "Flaky",
      nightly: "Waiting",
      long: "Paused",
    };
    for (const [name, word] of Object.entries(words)) {
      assert.equal(await task(page, name).locator(".badge").textContent(), word);
    }
    await see(task(page, "poll"), "Every 10s");
    await see(task(page, "poll"), "in 5 s");
    await see(task(page, "nightly"), "in 2 h 29 min");
    await task(page, "mail").getByRole("img", { name: "Recent runs: 2 done, 1 failed" }).waitFor();
    await task(page, "poll")
      .getByRole("img", { name: "Durations from 250 ms to 250 ms" })
      .waitFor();
    await see(page.locator("#jobs"), "45 of 100");
    await see(page.getByRole("group", { name: "Queue" }), "0 waiting");

    const failure = page.locator(".failure", { hasText: "sync" });
    await see(failure, "×3");
    await failure.locator("summary").click();
    await page.waitForResponse(/history/);
    await see(failure.locator("pre:visible"), /bodies.lua:\d+: in /);

    const backgrounds = new Set();
    for (const [name, colorScheme, width] of [
      ["light", "light", 1280],
      ["dark", "dark", 1280],
      ["tablet", "dark", 820],
      ["phone", "light", 360],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      await screenshot(page, name);
      backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
      const outside = await page.$$eval("button, .badge, strong, svg", (all) =>
        all
          .filter((each) => each.getBoundingClientRect().right > innerWidth)
          .map((each) => each.outerHTML),
      );
      assert.deepEqual(outside, [], `at ${width} pixels`);
    }
    assert.equal(backgrounds.size, 2);

    await button(page, "Cancel export").hover();
    cue("submit");
    await see(page.getByRole("group", { name: "Queue" }), "1 waiting");
    assert.equal(await page.locator(".job").count(), 2);
    await page.mouse.move(0, 0);
    await see(page.locator("#jobs"), "starts in 1 h");

    await page.getByLabel("Filter tasks").fill("failing");
    assert.deepEqual(await page.locator("#tasks strong").allTextContents(), ["sync"]);
    await page.getByLabel("Which jobs").selectOption("DONE");
    await see(page, "No job is done.");
  },

  async buttons(page) {
    await page.goto(url);
    await tabTo(page, button(page, "Submit a job"));
    await page.keyboard.press("Enter");
    await page.getByLabel("total").fill("many");
    await page.keyboard.press("Enter");
    await see(page.getByRole("alert"), "'total' must be an integer");
    await page.getByLabel("total").fill("2");
    await page.getByLabel("Owner").fill("kim");
    await screenshot(page, "submit");
    await page.keyboard.press("Enter");

    const jobs = page.locator("#jobs");
    await button(jobs, "Cancel export").click();
    await see(jobs, "Cancelled");
    const following = page.waitForResponse(/events/);
    await button(jobs, "Retry export").click();
    await following;

    // While the list's refreshes are held back, only the stream can move the bar.
    let release;
    const released = new Promise((resolve) => (release = resolve));
    await page.route(/stats/, (route) => released.then(() => route.continue()));
    await see(jobs, "Running");
    cue("tick");
    await see(jobs, "1 of 2");
    assert.equal(await jobs.getByRole("progressbar").getAttribute("value"), "0.5");
    cue("tick");
    await see(jobs, "Done");
    release();
    const download = page.waitForEvent("download");
    await jobs.getByRole("link", { name: "Result" }).click();
    assert.equal(fs.readFileSync(await (await download).path(), "utf8"), "row\n1\n2\n");

    await tabTo(page, button(page, "Pause poll"));
    await page.keyboard.press("Enter");
    await see(task(page, "poll"), "Paused");
    assert.equal(await focused(page), "Resume poll");
    await page.keyboard.press("Space");
    await see(task(page, "poll"), "Healthy");
    await button(page, "Trigger poll").dblclick();
    await see(page, "Triggered poll");
    await button(page, /Retry run \d+ of sync/).click();
    await see(page.locator("#failures"), "×2");
    cue("tick");
    await task(page, "poll").getByRole("img", { name: "Recent runs: 2 done" }).waitFor();
  },

  async guarded(page) {
    const following = page.waitForResponse(/events/);
    await page.goto(url.replace("//", "//operator:s3cret@"));
    assert.equal((await following).status(), 200);
    for (const place of ["#verdict", "#tasks", "#jobs strong", "#jobs .detail", "#failures"]) {
      await see(page.locator(place), MARKUP);
    }
    assert.equal(await page.locator("img").count(), 1);

    // The browser now sends the token with any page's request.
    const other = await startOtherSite();
    await page.goto(other);
    await button(page, "Go").click();
    await see(page, "another origin");

    await page.goto(`${other}/ops/`);
    await button(page, `Pause ${MARKUP}`).click();
    await see(page.locator("#toast"), `Paused ${MARKUP}`);
    await button(page, "Submit a job").click();
    await page.getByRole("textbox", { name: MARKUP }).fill("x");
    await page.keyboard.press("Enter");
    await see(page.locator("#toast"), `Submitted ${MARKUP}`);
    assert.equal(await page.locator("img").count(), 1);
    cue("close");
    await see(page, "Not updating: the server does not answer");
    await screenshot(page, "gone");
  },
};

async function main() {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim(),
    args: [
      "--disable-gpu",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (line) => /Security Policy/.test(line.text()) && faults.push(line.text()));
    await scenes[scene](page).finally(() => assert.deepEqual(faults, []));
  } finally {
    await browser.close();
  }
  console.log("end");
  process.exit(0); // the proxy may still hold a stream
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
