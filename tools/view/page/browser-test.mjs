// Drives the pages that tools/sim/tests/cli/page.rs has written to a directory, in headless Chromium.
// Usage: node browser-test.mjs DIRECTORY. CHROMIUM names the browser, if it is not `chromium` on the PATH.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
assert.ok(executablePath, "chromium is not on the PATH");
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

/** Runs `body` on a page, which must raise no error and ask for nothing but itself. */
function onPage(title, name, body) {
  test(title, async () => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
    const [url, problems] = [pathToFileURL(join(process.argv[2], `${name}.html`)).href, []];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => problems.push(message.text()));
    page.on("request", (request) => request.url() !== url && problems.push(request.url()));
    await page.goto(url);
    await page.waitForSelector(".row.current");
    const frame = () => page.evaluate(() => new Promise(requestAnimationFrame));
    const texts = async (selector) => (await frame(), page.locator(selector).allTextContents());
    await body({
      page,
      texts,
      text: async (selector) => (await texts(selector)).join(" "),
      step: async () => (await frame(), page.locator(".step-number").first().inputValue()),
      press: async (...keys) => {
        for (const key of keys) {
          await page.keyboard.press(key);
        }
      },
    });
    assert.deepEqual(problems, []);
    await page.close();
  });
}

onPage("keys step through a loop", "loop", async ({ text, texts, step, press }) => {
  assert.equal(await step(), "1");
  await press("e");
  assert.equal(await text(".instruction"), "s_and_b64 exec, exec, vcc");
  await press("ArrowRight", "ArrowRight");
  assert.deepEqual((await texts(".values > span > span")).slice(0, 8), [..."01234567"]);
  await press("End", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown");
  assert.equal(await step(), "58");
  assert.ok((await texts(".registers > div")).includes("v110"), "lane 4 has summed 1 to 4");
  await press("x", "x", "x");
  assert.ok((await texts(".registers > div")).includes("v10xa"));
  assert.ok((await texts(".edge")).includes("↖ loop×7"));
});

onPage("the mouse scrubs, and finds who wrote a lane", "loop", async ({ page, text, step, press }) => {
  const map = await page.locator("canvas.map").boundingBox();
  await page.mouse.move(map.x + 40, map.y + 30);
  await page.mouse.down();
  await page.mouse.move(map.x + map.width - 15, map.y + 30);
  await page.mouse.up();
  assert.equal(await step(), "58");
  await page.locator(".registers > div", { hasText: /^v1/ }).click();
  await page.locator(".values > span > span").nth(2).click();
  assert.equal(await step(), "15", "lane 2 takes two trips");
  await press("Home");
  await step();
  await page.locator(".row", { hasText: "s_branch loop" }).click();
  assert.equal(await text(".instruction"), "s_branch loop");
});

onPage("a finding is marked where it began and where it showed", "hang", async ({ text, press }) => {
  assert.match(await text(".instruction"), /^s_and_saveexec_b64/);
  await press("f", "f");
  assert.match(await text(".state .shown"), /^hang: the loop at `loop` never ends/);
  assert.match(await text(".findings"), /goes on like this for ever/);
});

onPage("helpers are told from pixels", "shader", async ({ page, texts, press }) => {
  assert.deepEqual(await texts(".quads .resting"), ["1", "2", "3", "7"]);
  await press("e");
  assert.deepEqual(await texts(".quads .helper"), ["1", "2", "3", "7"]);
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await press("t");
  assert.notEqual(await background(), light);
});

onPage("IR and assembly highlight each other", "ir", async ({ page, text }) => {
  await page.locator(".ir .row", { hasText: "store " }).first().click();
  assert.match(await text(".ir .current"), /store /);
  assert.match(await text(".assembly .linked"), /global_store/);
  await page.locator(".assembly .row", { hasText: "v_lshrrev" }).first().hover();
  assert.match(await text(".ir .linked"), /= lshr /);
});

onPage("two runs open where they part", "check", async ({ texts }) => {
  assert.deepEqual(await texts(".verdict"), ["ok", "bug"]);
  const remarks = await texts(".state > p.shown, .state > p.cause");
  assert.equal(remarks.filter((remark) => /^the \w+ differ:/.test(remark)).length, 2);
});

for (const name of ["beside", "diff"]) {
  onPage(`two programs open at the first store that differs: ${name}`, name, async ({ texts }) => {
    // In lane 0, 2 * 0 + 1 is 1.0, and 2 * 1 + 0 is 2.0.
    const stores = ["0x3f800000", "0x40000000"].map(
      (bits) => `the results differ: lane 0 leaves ${bits} at arg0+0`,
    );
    assert.deepEqual(await texts(".state > p.shown"), stores);
  });
}

onPage("source text stays text", "markup", async ({ page, text }) => {
  assert.match(await text(".assembly"), /<\/script><img src=x onerror=alert\(1\)><!-- \/\* data \*\//);
  assert.match(await page.title(), /<b>&amp;\.s/);
  assert.equal(await page.locator("img, .title b").count(), 0);
});

onPage(
  "100,000 steps can be jumped through, and the cut is told",
  "long",
  async ({ page, text, step, press }) => {
    assert.match(await text(".findings"), /the trace is cut after step 100,000/);
    await press("End");
    assert.equal(await step(), "100,000");
    await press(..."--------");
    // The time that the script takes to draw each frame, while the cursor jumps about the whole trace.
    const times = await page.evaluate(async () => {
      const [input, spent] = [document.querySelector(".step-number"), []];
      for (let jump = 1; jump <= 60; jump += 1) {
        let start;
        requestAnimationFrame(() => (start = performance.now()));
        input.value = String((jump * 7919) % 100000);
        input.dispatchEvent(new Event("change"));
        await new Promise(requestAnimationFrame);
        spent.push(performance.now() - start);
      }
      return spent.sort((a, b) => a - b);
    });
    console.log(`median frame: ${times[30].toFixed(1)} ms`);
    assert.equal(await step(), ((60 * 7919) % 100000).toLocaleString("en"));
  },
);
