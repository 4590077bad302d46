// A bracket shown to a room. Each match takes two steps: who meets, and then who won.
// The address is #reveal-VARIANT/STEP.

const addressOf = (name) => `#${encodeURIComponent(name)}`;

class Reveal {
  constructor(panel) {
    this.panel = panel;
    this.address = addressOf(`reveal-${panel.dataset.variant}`);
    this.addressBar = new AddressBar();
    this.matches = [...panel.querySelectorAll(".match")];
    this.last = 2 * this.matches.length - 1;
    this.step = null;
    const actions = {
      back: () => this.go(this.step - 1),
      next: () => this.go(this.step + 1),
      round: () => {
        const round = this.matches[Math.min(this.step + 1, this.last) >> 1].closest(".slots");
        this.go(2 * this.matches.findLastIndex((match) => round.contains(match)) + 1);
      },
      leave: () => (location.hash = addressOf(`variant-${panel.dataset.variant}`)),
    };
    for (const button of panel.querySelectorAll("[data-reveal]")) {
      button.addEventListener("click", actions[button.dataset.reveal]);
    }
    // Page Up and Page Down are what a presenter's remote sends.
    const keys = { ArrowLeft: "back", PageUp: "back", ArrowRight: "next", PageDown: "next", " ": "next", r: "round", Escape: "leave" };
    document.addEventListener("keydown", (event) => {
      if (this.step === null || !keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === " " && event.target.matches("button:focus-visible")) return;
      event.preventDefault();
      if (event.key === " ") document.activeElement.blur();
      actions[keys[event.key]]();
    });
    this.opener = panel.querySelector(".reveal");
    this.opener.hidden = false;
    this.opener.addEventListener("click", () => (location.hash = this.address));
    addEventListener("hashchange", () => this.follow());
    this.follow();
  }

  follow() {
    this.addressBar.cancel();
    const [address, step] = location.hash.split("/");
    const on = address === this.address;
    if (!on && this.step === null) return;
    this.panel.classList.toggle("revealing", on);
    this.panel.querySelector(".spotlight").hidden = !on;
    if (on) {
      this.go(parseInt(step) || 0);
      this.panel.querySelector('[data-reveal="next"]').focus();
    } else {
      this.step = null;
      this.opener.focus();
    }
  }

  go(step) {
    this.step = Math.max(0, Math.min(step, this.last));
    this.addressBar.write(this.step ? `${this.address}/${this.step}` : this.address);
    const told = (this.step + 1) >> 1;
    const current = this.matches[this.step >> 1];
    this.matches.forEach((match, number) => {
      match.classList.toggle("untold", number >= told);
      match.classList.toggle("current", match === current);
      for (const side of match.querySelectorAll("[data-after]")) side.classList.toggle("unknown", side.dataset.after >= told);
    });

    const isTold = this.step % 2 === 1;
    const round = current.closest(".stage-of-draw").querySelector("h5").textContent;
    const sides = [...current.querySelectorAll("p")].map((side) => {
      const won = isTold && side.classList.contains("through");
      const shown = make("p", won ? "side won" : "side");
      const points = isTold ? side.querySelector(".points").textContent : "";
      shown.append(make("bdi", "", side.querySelector("bdi").title), make("b", "", won && round === "Final" ? `${points} · Champion` : points));
      return shown;
    });
    const how = isTold && current.querySelector(".how")?.textContent;
    const heading = [this.panel.dataset.variant, round, how].filter(Boolean).join(" · ");
    this.panel.querySelector(".on-stage").replaceChildren(make("p", "eyebrow", heading), sides[0], make("p", "versus", "v"), sides[1]);
    current.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

document.querySelectorAll(".knockout").forEach((panel) => new Reveal(panel));
