// The replay viewer's controls, and the address that says what it shows.
//
// The address is #game-ID/SEAT/ROUND/STEP. SEAT is a number, or `all` for an onlooker, and STEP
// counts the steps that have been told in that round. Parts left off mean an onlooker and the deal.

const TOLD_STEPS = 9;
const SIZING_STEPS = 12;
const ONLOOKER = "all";

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

// An <option> cannot hold a <bdi>, so marks set apart a name that may read right to left.
const isolated = (name) => (/[^\0-\u058f]/.test(name) ? `\u2068${name}\u2069` : name);

// Rewrites the address in place. A browser may refuse more than 100 changes in 10 seconds, so
// after 60 the rest wait for their turn, and only the latest is written.
class AddressBar {
  times = [];
  waiting = null;
  replaces = null; // the address that it waits to replace, so that one typed meanwhile stands
  timer = null;

  write(hash) {
    this.waiting = hash;
    this.replaces = location.hash;
    this.times = this.times.filter((time) => time > performance.now() - 10_000);
    if (this.times.length < 60) this.flush();
    else this.timer ??= setTimeout(() => this.flush(), 300);
  }

  flush() {
    const hash = this.waiting;
    this.cancel();
    if (hash === null || hash === location.hash || this.replaces !== location.hash) return;
    this.times.push(performance.now());
    history.replaceState(null, "", hash);
  }

  cancel() {
    clearTimeout(this.timer);
    this.waiting = this.timer = null;
  }
}

class Viewer {
  constructor(root) {
    this.root = root;
    for (const name of ["choice", "eyes", "speed", "scrub", "felt", "told", "where", "flags", "now", "lost"]) {
      this[name] = root.querySelector(`#${name}`);
    }
    this.address = new AddressBar();
    this.replay = this.timer = this.masked = null;
    this.at = 0;
    this.pointed = this.dragging = false;
    this.actions = {
      start: () => this.go(0),
      back: () => this.go(this.at - 1),
      next: () => this.go(this.at + 1),
      end: () => this.go(Infinity),
      wars: (backwards) => this.seek("wars", backwards),
      upsets: (backwards) => this.seek("upsets", backwards),
    };
    this.listen();
    root.hidden = false;
    this.begin();
  }

  // Starts on the games that the list has now.
  begin() {
    this.opening = this.choice.querySelector("[selected]") ?? this.choice.options[0];
    for (const option of this.choice.options) option.dataset.whole = option.textContent;
    this.follow();
  }

  listen() {
    addEventListener("hashchange", () => this.follow());
    addEventListener("resize", () => {
      this.felt.style.minHeight = "";
      if (this.replay) this.draw();
    });
    document.addEventListener("click", (event) => this.click(event));
    document.addEventListener("keydown", (event) => this.press(event));
    this.root.addEventListener("pointerdown", () => (this.pointed = true));
    this.choice.addEventListener("change", () => this.choose(this.choice.selectedOptions[0]));
    this.eyes.addEventListener("change", () => {
      this.watchAs(this.replay.game, this.eyes.value ? Number(this.eyes.value) : null);
      this.go(this.at);
    });
    this.speed.addEventListener("change", () => this.timer && this.play());
    this.scrub.addEventListener("input", () => this.goToRound(this.scrub.valueAsNumber));
    for (const button of this.root.querySelectorAll("[data-do]")) {
      button.addEventListener("click", (event) => this.act(button.dataset.do, event.shiftKey));
    }

    const graph = this.root.querySelector(".graph");
    const point = (event) => {
      const box = graph.getBoundingClientRect();
      this.goToRound(Math.round(Math.min((event.clientX - box.left) / box.width, 1) * this.scrub.max));
    };
    // A seat's span must not change under the pointer, or a drag would run away.
    for (const part of [graph, this.scrub]) part.addEventListener("pointerdown", () => (this.dragging = true));
    for (const release of ["pointerup", "pointercancel"]) {
      addEventListener(release, () => {
        if (!this.dragging) return;
        this.dragging = false;
        setTimeout(() => this.replay && this.draw()); // after the slider's last input
      });
    }
    graph.addEventListener("pointerdown", (event) => {
      graph.setPointerCapture(event.pointerId);
      point(event);
    });
    graph.addEventListener("pointermove", (event) => {
      if (graph.hasPointerCapture(event.pointerId)) point(event);
    });
  }

  // The options of the games whose id starts with `start`, one for each game.
  optionsFor(start) {
    const found = new Map();
    for (const option of [...this.choice.selectedOptions, ...this.choice.options]) {
      if (option.value.startsWith(start) && !found.has(option.value)) found.set(option.value, option);
    }
    return [...found.values()];
  }

  // Shows what the address names.
  async follow() {
    this.address.cancel();
    this.pause();
    const [id, seat, round, step] = location.hash.match(/^#game-(.*)/)?.[1].toLowerCase().split("/") ?? [];
    if (id === undefined) {
      // A link to another part of the page leaves the viewer as it is.
      if (!this.replay || !location.hash) await this.open(this.opening, () => null);
      return;
    }
    const options = this.optionsFor(id);
    if (options.length !== 1) return this.showLost(id, options.length);
    // A seat that is not at the table must not show the cards that the link meant to hide.
    const seatIn = (bots) => (!seat || seat === ONLOOKER ? null : /^\d+$/.test(seat) && seat < bots.length ? Number(seat) : 0);
    const stepIn = (replay) => (round ? replay.lastBefore(Number(round)) + (parseInt(step) || 0) : 0);
    if (await this.open(options[0], seatIn, stepIn)) this.bringIntoView();
  }

  // Goes to another game, as a new entry in the history. Watching as one bot carries over to that
  // bot's seat there, or else to the seat of the bot that the game was picked for.
  async choose(option) {
    const watched = this.replay?.game.bots[this.replay.seat];
    const seatIn = (bots) => {
      if (watched === undefined) return null;
      return bots.includes(watched) ? bots.indexOf(watched) : Number(option.dataset.seat);
    };
    this.address.flush();
    if (await this.open(option, seatIn)) history.pushState(null, "", this.hash());
  }

  async click(event) {
    const link = event.target.closest("a[href]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    this.address.flush();
    const [, id, more] = link.hash.match(/^#game-(\w+)(.*)/) ?? [];
    const [option] = id ? this.optionsFor(id) : [];
    if (!option) return;
    if (!more && this.replay?.seat != null) {
      event.preventDefault();
      await this.choose(option);
      this.bringIntoView();
    } else if (link.hash === location.hash) {
      this.follow(); // the address stays the same, so no event will say so
    }
  }

  hash() {
    const { replay, at } = this;
    const round = replay.roundOf(at);
    const moment = at ? [round, at - replay.lastBefore(round)] : [];
    const seat = at || replay.seat !== null ? [replay.seat ?? ONLOOKER] : [];
    return [`#game-${this.root.dataset.game}`, ...seat, ...moment].join("/");
  }

  bringIntoView() {
    this.root.scrollIntoView();
    this.felt.focus({ preventScroll: true });
  }

  showLost(id, matches) {
    this.replay = this.wanted = null;
    this.choice.selectedIndex = -1;
    delete this.root.dataset.game;
    this.lost.textContent = matches
      ? `${matches} games in this page have an id that starts with “${id}”. Give more of it, or choose a game above.`
      : `No game in this page has the id “${id}”. Choose one above. Whoever has the run's folder can show any game, with arena report RUN --game ID.`;
    this.lost.hidden = false;
    this.root.classList.add("lost");
    this.root.scrollIntoView();
  }

  // Shows the game of `option`, at the seat and the step that the two functions pick.
  // Gives false if another game was asked for meanwhile.
  async open(option, seatIn, stepIn = () => 0) {
    this.pause();
    const wanted = (this.wanted = Symbol());
    const game = await unpack(document.getElementById(`replay-${option.value}`).textContent);
    if (this.wanted !== wanted) return false;
    this.address.cancel();
    option.selected = true;
    this.short = JSON.parse(option.dataset.short);
    this.root.classList.remove("lost");
    this.lost.hidden = true;
    this.eyes.replaceChildren(
      new Option("everything", ""),
      ...this.short.map((bot, seat) => new Option(`what ${isolated(bot)} saw`, seat)),
    );
    this.felt.classList.toggle("crowded", game.bots.length > 2 && game.cards);
    this.felt.classList.toggle("cardless", !game.cards);
    this.felt.style.setProperty("--columns", game.bots.length === 4 ? 2 : 3);
    for (const part of this.root.querySelectorAll(".of-flips")) part.hidden = !game.flips;
    drawLegend(this.root, game.bots);
    this.root.querySelector("#game-id").textContent = this.root.dataset.game = option.value;
    this.watchAs(game, seatIn(game.bots));
    this.show(stepIn(this.replay));
    return true;
  }

  watchAs(game, seat) {
    const replay = (this.replay = new Replay(game, seat));
    this.eyes.value = seat ?? "";
    this.graphed = null;
    // Make room for the fullest table now, so that the buttons stay put under the pointer.
    this.felt.style.minHeight = "";
    for (let part = 0; part <= SIZING_STEPS; part++) this.drawFelt(Math.round((part * replay.last) / SIZING_STEPS));

    // A game's whole label tells its length and its result.
    for (const option of this.choice.options) {
      const { whole, short, variant } = option.dataset;
      const plain = [JSON.parse(short).map(isolated).join(" v "), variant, option.value.slice(0, 6)];
      option.text = seat === null ? whole : plain.join(" · ");
    }
  }

  // Hides the page's links to this game while their words, such as "won", would give its end away.
  maskLinks() {
    const masked = this.replay.knowsTheEnd(this.at) ? null : `#game-${this.root.dataset.game}`;
    if (masked === this.masked) return;
    this.masked = masked;
    for (const link of document.querySelectorAll('a[href*="#game-"]')) link.classList.toggle("watching", link.hash === masked);
  }

  press(event) {
    const { target } = event;
    if (event.key === "Tab") this.pointed = false;
    const box = this.felt.getBoundingClientRect();
    const inSight = box.top < innerHeight * 0.8 && box.bottom > 0;
    if (!this.root.contains(target) && !(target === document.body && inSight)) return;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const keys = { arrowleft: "back", arrowright: "next", home: "start", end: "end", " ": "play", w: "wars", u: "upsets" };
    const action = keys[event.key.toLowerCase()];
    if (!action) return;
    if (target.matches(event.key === " " ? "select, button" : "select")) {
      // A control keeps its own keys if Tab led to it, but not if a click left the focus there.
      if (!this.pointed) return;
      this.felt.focus({ preventScroll: true });
    }
    event.preventDefault();
    this.act(action, event.shiftKey);
  }

  act(action, backwards) {
    if (!this.replay) return;
    if (action === "play" && !this.timer) return this.play();
    this.pause();
    this.actions[action]?.(backwards);
  }

  play() {
    if (this.at === this.replay.last) this.go(0);
    clearInterval(this.timer);
    this.timer = setInterval(() => {
      this.go(this.at + 1);
      if (this.at === this.replay.last) this.pause();
    }, this.speed.value);
    this.showPlaying();
  }

  pause() {
    clearInterval(this.timer);
    this.timer = null;
    this.showPlaying();
  }

  showPlaying() {
    const button = this.root.querySelector('[data-do="play"]');
    button.replaceChildren(icon(this.timer ? "pause" : "play"), this.timer ? "Pause" : "Play");
    this.now.setAttribute("aria-live", this.timer ? "off" : "polite");
  }

  // Goes to the next war or upset, or to the one before. With none left, an onlooker starts again
  // from the other end. A seat plays on to the end, as anything else would tell it what is to come.
  seek(kind, backwards) {
    const { replay, at } = this;
    if (!replay.game.flips) return;
    const marks = replay.marks[kind];
    const found = backwards
      ? marks.findLast((mark) => replay.roundOf(mark) < replay.roundOf(at))
      : marks.find((mark) => mark > at);
    if (replay.knowsTheEnd(at)) this.go(found ?? marks.at(backwards ? -1 : 0) ?? at);
    else this.go(found ?? (backwards ? at : replay.last));
  }

  goToRound(round) {
    if (!this.replay) return;
    this.pause();
    this.go(this.replay.lastBefore(round + 1));
  }

  go(at) {
    this.show(at);
    this.address.write(this.hash());
  }

  show(at) {
    this.at = Math.max(0, Math.min(at, this.replay.last));
    this.draw();
  }

  // Whole names where there is room for them.
  names() {
    const { bots } = this.replay.game;
    return bots.length > 2 || innerWidth <= 720 ? this.short : bots;
  }

  drawFelt(at) {
    this.felt.replaceChildren(...drawTable(this.replay, at, this.names()));
    this.felt.style.minHeight = `${this.felt.offsetHeight}px`;
  }

  draw() {
    this.drawFelt(this.at);
    this.drawCommentary();
    this.drawTimeline();
    this.maskLinks();
    this.root.dataset.step = this.at;
  }

  drawCommentary() {
    const { replay, at } = this;
    const round = replay.roundOf(at);
    const length = replay.knowsTheEnd(at) ? ` of ${replay.rounds.toLocaleString("en")}` : "";
    const start = replay.game.cards ? "The deal" : "The start";
    this.where.textContent = round ? `Round ${round.toLocaleString("en")}${length}` : start;
    const flags = [["wars", "war"], ["upsets", "upset"]].filter(([kind]) => replay.markedRounds(kind, at).includes(round));
    this.flags.replaceChildren(...flags.map(([kind, word]) => make("span", `flag ${kind}`, word)));

    const sentence = (step) => drawSentence(replay.step(step).text, replay.game.bots, this.names());
    this.now.replaceChildren(...sentence(at));
    const earlier = [];
    for (let step = at - 1; step >= Math.max(1, at - TOLD_STEPS); step--) {
      const line = make("li");
      line.append(make("span", "number", replay.roundOf(step)), make("span"));
      line.lastChild.append(...sentence(step));
      earlier.push(line);
    }
    this.told.replaceChildren(...earlier);
  }

  drawTimeline() {
    const { replay, at } = this;
    const round = replay.roundOf(at);
    const span = this.dragging ? Number(this.scrub.max) : spanOf(replay, at);
    // An onlooker's graph is the same at every step.
    const graphed = `${span} ${replay.knowsTheEnd(at) || at}`;
    if (graphed !== this.graphed) drawGraph(this.root, replay, at, span);
    this.graphed = graphed;
    this.scrub.max = span;
    this.scrub.value = round;
    this.scrub.setAttribute("aria-valuetext", this.where.textContent);
    this.root.querySelector(".cursor").style.left = `${(100 * round) / span}%`;
  }
}

if (document.getElementById("viewer") && "DecompressionStream" in window) {
  document.getElementById("no-viewer").hidden = true;
  new Viewer(document.getElementById("viewer"));
}
