/* Headless Chromium, driven over the DevTools protocol on a pipe, with a real mouse and keyboard. */
"use strict";

const { spawn } = require("child_process");
const { once } = require("events");
const fs = require("fs");
const os = require("os");
const path = require("path");
const { pathToFileURL } = require("url");

const FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
];
const KEY_CODES = { Tab: 9, Enter: 13, Escape: 27, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40 };

class Browser {
    constructor() {
        this.profile = fs.mkdtempSync(path.join(os.tmpdir(), "kprof-browser-"));
        this.child = spawn(process.env.CHROMIUM || "chromium", [...FLAGS, `--user-data-dir=${this.profile}`], {
            stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"],
        });
        this.pending = new Map();
        this.lastId = 0;
        this.problems = []; // console messages, exceptions, dialogs, and requests for anything else
        let said = "";
        this.child.stderr.on("data", (chunk) => (said += chunk));
        let unread = "";
        this.child.stdio[4].setEncoding("utf8").on("data", (chunk) => {
            const messages = (unread + chunk).split("\0");
            unread = messages.pop();
            for (const message of messages) this.receive(JSON.parse(message));
        });
        this.ended = once(this.child, "exit").then(() => {
            for (const { reject } of this.pending.values()) reject(new Error(`Chromium has ended: ${said}`));
        });
    }

    send(method, params = {}) {
        const id = ++this.lastId;
        this.child.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId: this.session })}\0`);
        return new Promise((resolve, reject) => this.pending.set(id, { resolve, reject }));
    }

    receive({ id, result, error, method, params }) {
        if (id) {
            const { resolve, reject } = this.pending.get(id);
            this.pending.delete(id);
            if (error) reject(new Error(error.message));
            else resolve(result);
        } else if (method === "Page.loadEventFired") {
            this.onLoad();
        } else if (method === "Network.requestWillBeSent") {
            if (params.request.url !== this.url) this.problems.push(`request for ${params.request.url}`);
        } else if (/exceptionThrown|consoleAPICalled|Log.entryAdded|DialogOpening/.test(method)) {
            this.problems.push(`${method}: ${JSON.stringify(params).slice(0, 600)}`);
        }
    }

    async open(file) {
        if (!this.session) {
            const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });
            this.session = (await this.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
            for (const domain of ["Page", "Runtime", "Log", "Network"]) await this.send(`${domain}.enable`);
            await this.resize(1440, 900);
        }
        this.url = pathToFileURL(file).href;
        const loaded = new Promise((resolve) => (this.onLoad = resolve));
        await this.send("Page.navigate", { url: this.url });
        await loaded;
        await this.settle();
    }

    /** Calls the function in the page, and waits until that has followed the address to which it leads. */
    async navigate(action, ...values) {
        await this.evaluate(() => {
            window.followed = new Promise((done) => window.addEventListener("hashchange", () => done(), { once: true }));
        });
        await this.evaluate(action, ...values);
        await this.evaluate(() => window.followed);
        await this.settle();
    }

    back() {
        return this.navigate(() => history.back());
    }

    async visit(fragment) {
        if ((await this.evaluate(() => location.hash)) !== fragment) await this.navigate((hash) => (location.hash = hash), fragment);
    }

    async reload() {
        const loaded = new Promise((resolve) => (this.onLoad = resolve));
        await this.send("Page.reload");
        await loaded;
        await this.settle();
    }

    async close() {
        this.session = undefined;
        this.send("Browser.close").catch(() => {});
        await this.ended;
        fs.rmSync(this.profile, { recursive: true, force: true, maxRetries: 10 });
    }

    async resize(width, height) {
        await this.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
        await this.settle();
    }

    async prefer(theme) {
        await this.send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value: theme }] });
        // One frame notices the change, and the next may be the one that tells the page.
        await this.settle();
        await this.settle();
    }

    /** Calls the function in the page. */
    async evaluate(action, ...values) {
        const expression = `(${action})(...${JSON.stringify(values)})`;
        const reply = await this.send("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true });
        if (reply.exceptionDetails) throw new Error(reply.exceptionDetails.exception.description);
        return reply.result.value;
    }

    /** Waits for the events that an action has queued, such as hashchange, and for the next frame. */
    settle() {
        return this.evaluate(() => new Promise((done) => setTimeout(() => requestAnimationFrame(() => setTimeout(done)))));
    }

    /** The texts of those elements that the selector finds and that are on show. */
    texts(selector) {
        const read = (wanted) =>
            Array.from(document.querySelectorAll(wanted))
                .filter((element) => element.checkVisibility())
                .map((element) => element.textContent);
        return this.evaluate(read, selector);
    }

    /** Clicks the first element on show that the selector finds, and whose text has this part. */
    async click(selector, part = "") {
        const locate = (wanted, text) => {
            const element = Array.from(document.querySelectorAll(wanted)).find(
                (each) => each.checkVisibility() && each.textContent.includes(text),
            );
            if (!element) throw new Error(`nothing to click: ${wanted} with '${text}'`);
            const pointOn = () => {
                const { left, top, width, height } = element.getBoundingClientRect();
                return { x: left + Math.min(width / 2, 20), y: top + height / 2 };
            };
            const { x, y } = pointOn();
            if (!element.contains(document.elementFromPoint(x, y))) element.scrollIntoView({ block: "center", inline: "nearest" });
            return pointOn();
        };
        const point = await this.evaluate(locate, selector, part);
        for (const type of ["mouseMoved", "mousePressed", "mouseReleased"]) {
            const button = type === "mouseMoved" ? "none" : "left";
            await this.send("Input.dispatchMouseEvent", { type, button, clickCount: 1, ...point });
        }
        await this.settle();
    }

    /** Drags across the element, between two shares of its width. */
    async drag(selector, from, to) {
        const { x, y, width, height } = await this.evaluate((wanted) => {
            document.querySelector(wanted).scrollIntoView({ block: "center" });
            return document.querySelector(wanted).getBoundingClientRect().toJSON();
        }, selector);
        for (const [type, share] of [["mousePressed", from], ["mouseMoved", to], ["mouseReleased", to]]) {
            const held = { button: "left", buttons: Number(type !== "mouseReleased"), clickCount: 1 };
            await this.send("Input.dispatchMouseEvent", { type, ...held, x: x + share * width, y: y + height / 2 });
        }
        await this.settle();
    }

    /** Whether all of the first element that the selector finds is in the window, and not covered. */
    isInSight(selector) {
        return this.evaluate((wanted) => {
            const element = document.querySelector(wanted);
            const { left, right, top, bottom } = element.getBoundingClientRect();
            const inWindow = left >= 0 && top >= 0 && right <= window.innerWidth && bottom <= window.innerHeight;
            return inWindow && element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
        }, selector);
    }

    /** Each key is a character, or one of KEY_CODES. */
    async press(...keys) {
        for (const key of keys) {
            const text = { Enter: "\r" }[key] || (key.length === 1 ? key : undefined);
            const event = { key, windowsVirtualKeyCode: KEY_CODES[key] };
            await this.send("Input.dispatchKeyEvent", { type: "keyDown", text, ...event });
            await this.send("Input.dispatchKeyEvent", { type: "keyUp", ...event });
        }
        await this.settle();
    }

    async screenshot(file) {
        fs.writeFileSync(file, (await this.send("Page.captureScreenshot")).data, "base64");
    }
}

module.exports = { Browser };
