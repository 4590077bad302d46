// One game as one watcher knows it, and the table drawn from that.

// A game's steps as `seat` saw them, or with null as an onlooker does. Steps go by their index.
class Replay {
  constructor(game, seat) {
    this.game = game;
    this.seat = seat;
    this.last = game.steps.length - 1;
    this.rounds = game.held.length - 1;
    this.points = game.points[seat === null ? 0 : seat + 1];
    this.marks = {
      wars: this.firstInEachRound((step) => step.kind === "flip" && step.seat === null && step.note !== "destroy"),
      upsets: this.firstInEachRound((step) => step.note === "upset"),
    };
  }

  step(at) {
    const [kind, round, seat, cards, moves, note, text] = this.game.seen[this.seat]?.[at] ?? this.game.steps[at];
    return { kind, round, seat, cards, moves, note, text };
  }

  roundOf(at) {
    return this.game.steps[at][1];
  }

  lastBefore(round) {
    return this.game.steps.findLastIndex((step) => step[1] < round);
  }

  firstInEachRound(matches) {
    const found = [];
    for (let at = 0; at <= this.last; at++) {
      if (matches(this.step(at)) && this.roundOf(at) !== this.roundOf(found.at(-1) ?? 0)) found.push(at);
    }
    return found;
  }

  // An onlooker knows the whole game from the start, and a seat only once it is over.
  knowsTheEnd(at) {
    return this.seat === null || at === this.last;
  }

  // The last round that is over after this step.
  roundsOver(at) {
    return this.roundOf(at) - (at === 0 || this.game.settled[at] ? 0 : 1);
  }

  // The rounds that are known, after this step, to have a war or an upset.
  markedRounds(kind, at) {
    return this.marks[kind].filter((mark) => mark <= at || this.knowsTheEnd(at)).map((mark) => this.roundOf(mark));
  }

  // What each seat has laid and declared in this round so far, and who takes it.
  sides(now) {
    let first = now;
    while (first > 0 && this.roundOf(first - 1) === this.roundOf(now)) first--;
    const sides = this.game.bots.map(() => ({ laid: [], said: "", takes: false }));
    for (let at = first; at <= now; at++) {
      const step = this.step(at);
      sides.forEach((side, seat) => {
        // A flip or a stake has a card for each seat, and the other kinds have one seat's cards.
        const own = step.kind === "flip" || step.kind === "stake" ? [step.cards[seat]] : step.seat === seat ? step.cards : [];
        for (const card of this.game.laying.includes(step.kind) ? own : []) {
          if (card == null) continue;
          const wins = step.kind === "flip" && step.seat === seat;
          side.laid.push({ card, wins, staked: step.kind === "stake", gone: step.note === "destroy", fresh: at === now });
        }
        if (step.kind === "flip" || step.kind === "choice") side.said = step.moves[seat] ?? "";
        if (["flip", "take", "trick"].includes(step.kind)) side.takes = step.seat === seat;
        if (step.kind === "trick" && side.takes && side.laid.length) side.laid.at(-1).wins = true;
      });
    }
    return sides;
  }

  // How many cards a seat holds, beside the `laid` that it has on the table.
  held(at, seat, laid) {
    const over = this.roundsOver(at);
    return this.game.tables[at]?.[0][seat] ?? this.game.held[over][seat] - (over < this.roundOf(at) ? laid : 0);
  }

  // A seat's groups of cards, or with null those in the middle of the table.
  groups(at, seat) {
    const groups = this.game.tables[at]?.[1][this.seat === null ? 0 : this.seat + 1] ?? [];
    return groups.filter((group) => (group[1] ?? null) === seat);
  }
}

function drawTable(replay, at, names) {
  const seats = replay.sides(at).map((side, seat) => drawSeat(replay, at, seat, side, names[seat]));
  const middle = drawGroups(replay, at, null);
  return middle.firstChild ? [...seats, middle] : seats;
}

function drawSeat(replay, at, seat, side, name) {
  const { game } = replay;
  const step = replay.step(at);
  const isOver = step.kind === "end";

  const who = make("div", "who");
  who.append(seatKey(seat), make("bdi", "name", name));
  who.title = game.bots[seat];
  const piece = replay.groups(at, null).find((group) => group[6])?.[6][3][seat]?.[0];
  if (piece) who.append(drawPiece(piece, seat));

  const tags = make("div", "tags");
  if (side.said && !isOver) tags.append(make("span", "tag", game.cards ? rankOf(side.said) : side.said));
  if (isOver ? step.seat === seat : side.takes) tags.append(make("span", "tag good", isOver ? "wins the game" : "takes the round"));

  const held = replay.held(at, seat, side.laid.length);
  const pile = drawCard("?");
  pile.classList.add(held > 0 ? "pile" : "none");
  pile.setAttribute("aria-label", `${held} held`);
  pile.append(make("span", "size", held));
  const laid = make("div", "laid");
  if (game.cards) laid.append(pile);
  for (const entry of side.laid) {
    const card = drawCard(entry.card, game.suits);
    for (const look of ["wins", "staked", "gone", "fresh"]) card.classList.toggle(look, entry[look]);
    laid.appendChild(make("span", "spot")).append(card);
  }

  const place = make("div", "seat");
  place.appendChild(make("div", "plate")).append(who, tags);
  place.append(laid, drawGroups(replay, at, seat));
  return place;
}

function drawGroups(replay, at, seat) {
  const drawn = make("div", seat === null ? "holdings middle" : "holdings");
  const before = (label) => replay.groups(at - 1, seat).find((group) => group[0] === label);
  drawn.append(...replay.groups(at, seat).map((group) => drawGroup(group, replay.game.suits, before(group[0]))));
  return drawn;
}

// A sentence as nodes, with each of `bots` under its entry in `names`. A name is set apart in a
// <bdi>, since one that reads right to left would otherwise swap places with the cards beside it.
function drawSentence(text, bots, names) {
  const patterns = bots.toSorted((a, b) => b.length - a.length).map((bot) => bot.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const parts = text.split(new RegExp(`(${patterns.join("|")})`));
  return parts.map((part, index) => (index % 2 ? make("bdi", "", names[bots.indexOf(part)]) : part));
}
