// The editor's page: the code, its two buttons, and what comes of them.

const POLL_MS = 250;
const SLOWEST_POLL_MS = 2000;
const MOST_MISSES = 5;
const byId = (id) => document.getElementById(id);

// A draft's files, in Ace or in a plain text box.
class Code {
  constructor(files, changed) {
    this.names = files.map(([name]) => name);
    this.sessions = files.map(([name, text]) => {
      const session = ace.createEditSession(text, /\.(py|ipynb)$/.test(name) ? "ace/mode/python" : "ace/mode/text");
      session.setOptions({ useWorker: false, newLineMode: "unix", useSoftTabs: !/^\t/m.test(text), wrap: true });
      session.on("change", () => {
        this.unmark(session);
        changed();
      });
      return session;
    });
    this.ace = ace.edit("code", { enableKeyboardAccessibility: true, textInputAriaLabel: "Your bot's code", showPrintMargin: false, showFoldWidgets: false });
    // These would fetch parts of Ace that the site does not serve.
    this.ace.commands.removeCommands(["showSettingsMenu", "goToNextError", "goToPreviousError", "gotoline", "openCommandPalette"]);
    const dark = matchMedia("(prefers-color-scheme: dark)");
    (dark.onchange = () => this.ace.setTheme(`ace/theme/cloud_editor${dark.matches ? "_dark" : ""}`))();
    [this.plain, this.usePlain, this.file] = ["plain", "use-plain", "file"].map(byId);
    this.plain.addEventListener("input", () => this.ace.session.doc.setValue(this.plain.value));
    this.file.addEventListener("change", () => this.show());
    this.usePlain.checked = localStorage.getItem("plain editor") === "true";
    this.usePlain.addEventListener("change", () => {
      localStorage.setItem("plain editor", this.usePlain.checked);
      this.show();
    });
    this.show();
    this.allowEdits(false);
  }

  allowEdits(allowed) {
    this.ace.setReadOnly((this.plain.readOnly = !allowed || !this.names.length));
  }

  files() {
    return Object.fromEntries(this.names.map((name, index) => [name, this.sessions[index].getValue()]));
  }

  show() {
    if (this.names.length) this.ace.setSession(this.sessions[this.file.value]);
    this.plain.value = this.ace.getValue();
    this.plain.hidden = !(this.ace.container.hidden = this.usePlain.checked);
    this.ace.resize(true);
  }

  // Marks the lines that `errors` name, in the files that are still as they were `sent`.
  mark(errors, sent) {
    const places = [];
    this.names.forEach((name, file) => {
      const session = this.sessions[file];
      // A zip's main file is played under this name, unless another file has it.
      const called = file || this.names.includes("bot.py") ? [name] : [name, "bot.py"];
      const marks = errors.flatMap((text) => {
        const line = parseInt(called.flatMap((known) => text.split(`(${known}:`).slice(1)).at(-1));
        return line && session.getValue() === sent[name] ? [{ row: Math.min(line, session.getLength()) - 1, text, type: "error" }] : [];
      });
      this.unmark(session);
      session.setAnnotations(marks);
      session.wrong = marks.map(({ row }) => session.addMarker(new ace.Range(row, 0, row, Infinity), "wrong", "fullLine"));
      places.push(...marks.map(({ row }) => ({ name, file, row })));
    });
    return places;
  }

  unmark(session) {
    session.wrong?.splice(0).forEach((marker) => session.removeMarker(marker));
    session.clearAnnotations();
  }

  reveal({ file, row }) {
    if (Number(this.file.value) !== file) {
      this.file.value = file;
      this.show();
    }
    this.ace.scrollToLine(row, true);
  }

  goTo(place) {
    this.reveal(place);
    const { session } = this.ace;
    const start = session.doc.positionToIndex({ row: place.row, column: 0 });
    const box = this.plain.hidden ? this.ace.container : this.plain;
    this.ace.gotoLine(place.row + 1, Infinity);
    this.plain.setSelectionRange(start, start + session.getLine(place.row).length);
    (this.plain.hidden ? this.ace : this.plain).focus();
    this.plain.scrollTop = (place.row - 3) * parseFloat(getComputedStyle(this.plain).lineHeight);
    box.scrollIntoView({ block: "nearest" });
  }
}

class Desk {
  constructor(opened) {
    this.code = new Code(opened.files, () => this.draft.changed());
    this.draft = new Draft(opened, () => this.code.files(), this);
    this.outcome = byId("outcome");
    this.buttons = ["try", "enter"].map(byId).filter(Boolean);
    const against = byId("against");
    byId("try")?.addEventListener("click", () => this.run(opened.urls.try_draft, "Playing…", against.selectedOptions[0].dataset));
    byId("enter")?.addEventListener("click", () => this.run(opened.urls.enter, "Checking it…"));
    const press = (event) => {
      if (!(event.ctrlKey || event.metaKey) || !["Enter", "s"].includes(event.key)) return;
      event.preventDefault(); // saving needs no key, but the browser would offer to save the page
      event.stopPropagation();
      if (event.key === "Enter") byId("try")?.click();
    };
    addEventListener("keydown", press, true);
    this.draft.recover().then((reloads) => {
      this.code.allowEdits(!reloads);
      byId("desk").toggleAttribute("data-ready", !reloads);
    });
  }

  showSignedIn(isOwn) {
    byId("desk").hidden = !(byId("signed-out").hidden = isOwn);
  }

  showSaved(isSaved) {
    byId("saved").textContent = isSaved ? "Saved" : "Saving…";
    if (isSaved) this.warn(this.forked ?? "");
  }

  showStuck(why) {
    byId("saved").textContent = "Not saved yet";
    this.warn(why);
  }

  showForked() {
    this.forked = "This draft was also changed in another tab or browser, so there are now two. Load the page again to find the other under “Open another”.";
  }

  warn(text) {
    const notice = byId("trouble");
    if (notice.textContent !== text) notice.textContent = text; // or it would be read out again
    notice.hidden = !text;
  }

  say(text, kind) {
    if (this.outcome.textContent !== text) this.outcome.replaceChildren(make("p", `verdict ${kind}`, text));
  }

  // Sends the draft, and asks for the answer until there is one.
  async run(url, waiting, choices = {}) {
    if (this.isBusy) return;
    this.setBusy(true);
    this.say(waiting, "waiting");
    const sent = { ...this.draft.asSent(), ...choices };
    try {
      let answer = await this.draft.ask(url, sent);
      for (let misses = 0; answer.next; ) {
        await pause(Math.min(POLL_MS * (1 + (answer.ahead ?? 0) / 2 + 4 * misses), SLOWEST_POLL_MS));
        answer = await this.draft.ask(answer.next).catch((error) => {
          if (error.status || ++misses > MOST_MISSES) throw error;
          return answer;
        });
        if (answer.next) this.say(answer.ahead > 2 ? "Waiting for others' tries…" : waiting, "waiting");
      }
      this.showAnswer(answer, sent.files);
    } catch (error) {
      if (error.status) this.say(error.message, "failed");
      else this.say("The league is not answering. Press the button again when you are connected.", "failed");
    }
    this.setBusy(false);
    this.outcome.scrollIntoView({ block: "nearest" });
  }

  setBusy(isBusy) {
    this.isBusy = isBusy;
    for (const button of this.buttons) button.ariaDisabled = isBusy; // `disabled` would lose the focus
  }

  showAnswer({ html, errors, viewer }, files) {
    this.outcome.innerHTML = html;
    const [place] = this.code.mark(errors, files);
    if (place) {
      const button = make("button", "", `Go to line ${place.row + 1}${this.code.names.length > 1 ? ` of ${place.name}` : ""}`);
      button.addEventListener("click", () => this.code.goTo(place));
      byId("next").prepend(button);
      this.code.reveal(place);
    }
    if (viewer !== undefined) this.showReplays(viewer);
  }

  // A page can have only one viewer, so that of the first try is given the games of later ones.
  showReplays(html) {
    const [watch, fresh] = [byId("watch"), make("div")];
    fresh.innerHTML = html;
    history.replaceState(null, "", location.href.split("#")[0]);
    this.viewer?.pause();
    this.viewer?.address.cancel();
    fresh.querySelector("#no-viewer")?.remove();
    const root = fresh.querySelector("#viewer");
    if (root && this.viewer) {
      this.viewer.choice.replaceChildren(...root.querySelector("#choice").children);
      root.replaceWith(this.viewer.root);
    }
    watch.replaceChildren(...fresh.children);
    if (!root) return;
    if (this.viewer) this.viewer.begin();
    else this.viewer = new Viewer(root);
  }
}

new Desk(JSON.parse(byId("opened").textContent));
