// Keeps a draft on the server. Until an edit has arrived there, this browser holds it too,
// encrypted with a key that only its author's pages are told.

const SAVE_MS = 800;
const RETRY_MS = 3000;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// The edits that the server does not have. A browser encrypts only for HTTPS and localhost, so
// elsewhere they are kept with the tab, and go when it closes.
class Unsent {
  constructor(owner, key) {
    this.prefix = `draft ${owner} `;
    this.storage = crypto.subtle ? localStorage : sessionStorage;
    const bytes = Uint8Array.from(key.match(/../g), (pair) => parseInt(pair, 16));
    this.key = crypto.subtle?.importKey("raw", bytes, "AES-GCM", false, ["encrypt", "decrypt"]);
  }

  async seal(draft) {
    if (!this.key) return JSON.stringify(draft);
    const iv = crypto.getRandomValues(new Uint8Array(12));
    const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, await this.key, new TextEncoder().encode(JSON.stringify(draft)));
    return btoa(Array.from([...iv, ...new Uint8Array(sealed)], (byte) => String.fromCharCode(byte)).join(""));
  }

  async unseal(text) {
    if (!this.key) return JSON.parse(text);
    const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
    const plain = await crypto.subtle.decrypt({ name: "AES-GCM", iv: bytes.slice(0, 12) }, await this.key, bytes.slice(12));
    return JSON.parse(new TextDecoder().decode(plain));
  }

  entries() {
    return Object.entries(this.storage).filter(([name]) => name.startsWith(this.prefix));
  }
}

class Draft {
  tab = crypto.getRandomValues(new Uint32Array(2)).join("");
  edits = 0;
  savedEdits = 0;
  saving = false;
  keptEdits = 0;

  // `files` gives the texts as they are now, and `page` is told how the saving goes.
  constructor({ owner, key, token, id, base, was, urls }, files, page) {
    Object.assign(this, { owner, token, id, base, was, urls, files, page });
    this.unsent = new Unsent(owner, key);
    addEventListener("beforeunload", (event) => {
      if (this.savedEdits < this.edits && (this.isStuck || this.keptEdits < this.edits)) event.preventDefault();
    });
    const look = () => document.hidden || this.checkSession().catch(() => {});
    addEventListener("focus", look);
    addEventListener("pageshow", (event) => event.persisted && look());
    document.addEventListener("visibilitychange", look);
  }

  asSent() {
    const { owner, id, base, was } = this;
    return { owner, id, base, was, files: this.files(), stamp: `${this.tab}:${this.edits}` };
  }

  address(id) {
    const url = new URL(this.urls.home, location);
    url.searchParams.set("draft", id);
    return url;
  }

  // Asks the league, and gives its JSON. A form token that is out of date is replaced.
  async ask(url, body, mayRenew = true) {
    const headers = { Accept: "application/json", "Content-Type": "application/json", "X-CSRFToken": this.token };
    // Half of an emoji is not text that the server could read.
    const whole = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
    const response = await fetch(url, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body, whole), signal: AbortSignal.timeout(20_000) });
    if (response.ok) return response.json();
    if (mayRenew && [400, 403].includes(response.status) && (await this.checkSession())) return this.ask(url, body, false);
    if (response.status === 413 && !response.headers.get("Content-Type")?.includes("json")) throw new Refusal("The draft is too large.", 413);
    throw new Refusal((await response.json()).error, response.status);
  }

  // Whether the draft's author is still the one who is signed in.
  async checkSession() {
    const now = await this.ask(this.urls.session, undefined, false).catch((error) => {
      if (error.status !== 403) throw error;
    });
    const isOwn = now?.owner === this.owner;
    if (isOwn) this.token = now.token;
    this.page.showSignedIn(isOwn);
    return isOwn;
  }

  // Sends what earlier pages could not. Gives true if the page must be loaded again to show it.
  async recover() {
    const named = new URLSearchParams(location.search);
    const entries = this.unsent.entries();
    let next = location.href.split("#")[0];
    for (const [name, text] of entries) {
      const draft = await this.unsent.unseal(text).catch(() => null);
      const saved = draft && (await this.send(() => draft));
      if (saved && named.get("draft") === draft.id) next = this.address(saved.id);
      if (this.unsent.storage.getItem(name) === text) this.unsent.storage.removeItem(name);
    }
    if (entries.length) location.replace(next);
    return entries.length > 0;
  }

  // Tries until the draft has arrived, and gives it with its id. Gives null if it never can.
  async send(latest) {
    for (;;) {
      const draft = latest();
      try {
        const { id } = await this.ask(this.urls.save, draft);
        this.isStuck = false;
        return { ...draft, id };
      } catch (error) {
        this.isStuck = true;
        const isFinal = [413, 422].includes(error.status);
        this.page.showStuck(isFinal ? `Not saved. ${error.message}` : `${error.status ? error.message : "The league is not answering."} Your changes are kept in this browser, and are sent as soon as they can be.`);
        if (isFinal) return null;
        await pause(RETRY_MS);
      }
    }
  }

  async changed() {
    const edits = ++this.edits;
    if (edits === 1) history.replaceState(null, "", this.address(this.id));
    this.save();
    const sealed = await this.unsent.seal(this.asSent());
    if (edits !== this.edits || edits === this.savedEdits) return;
    this.unsent.storage.setItem(this.unsent.prefix + this.tab, sealed);
    this.keptEdits = edits;
  }

  async save() {
    if (this.saving) return;
    this.saving = true;
    this.page.showSaved(false);
    while (this.savedEdits < this.edits) {
      await pause(SAVE_MS);
      const saved = await this.send(() => this.asSent());
      if (!saved) break;
      if (saved.id !== this.id) {
        history.replaceState(null, "", this.address(saved.id));
        this.page.showForked();
      }
      [this.id, this.was, this.savedEdits] = [saved.id, saved.stamp, Number(saved.stamp.split(":")[1])];
    }
    this.saving = false;
    if (this.savedEdits < this.edits) return;
    this.unsent.storage.removeItem(this.unsent.prefix + this.tab);
    this.page.showSaved(true);
  }
}
