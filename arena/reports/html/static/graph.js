// The graph of points, or else of cards held, with the wars and upsets marked under it.

const GRAPH_POINTS = 600;
const MARK_SLOTS = 120;
const SHORTEST_SPAN = 25;

function seatKey(seat) {
  const key = shape("svg", { class: "key", viewBox: "0 0 28 8", "aria-hidden": "true" });
  key.append(shape("path", { d: "M0 4H28", class: `line s${seat % 8}` }));
  return key;
}

// How many rounds the graph and the slider span. A seat does not know how long the game will
// last, so its span doubles whenever the game reaches the end of it.
function spanOf(replay, at) {
  if (replay.knowsTheEnd(at)) return replay.rounds;
  let span = SHORTEST_SPAN;
  while (span <= replay.roundOf(at)) span *= 2;
  return span;
}

// Draws what the watcher knows after step `at`, on an axis of `span` rounds.
function drawGraph(root, replay, at, span) {
  const known = replay.knowsTheEnd(at) ? replay.rounds : replay.roundsOver(at);
  const measure = replay.points.length ? "Points" : "Cards held";
  const standing = (replay.points.length ? replay.points : replay.game.held).slice(0, known + 1);
  const top = standing.reduce((most, now) => Math.max(most, ...now), 1);
  const bottom = standing.reduce((least, now) => Math.min(least, ...now), 0);
  const stride = Math.ceil(span / GRAPH_POINTS);
  const lines = replay.game.bots.map((_, seat) => {
    const points = [];
    for (let next = 0; next < known + stride; next += stride) {
      const round = Math.min(next, known);
      const height = (standing[round][seat] - bottom) / (top - bottom);
      points.push(`${((100 * round) / span).toFixed(2)},${(100 - 100 * height).toFixed(1)}`);
    }
    return shape("polyline", { points: points.join(" "), class: `line s${seat % 8}` });
  });
  root.querySelector(".plot svg").replaceChildren(...lines);
  root.querySelector(".plot svg").setAttribute("aria-label", `${measure}, for each seat, round by round`);
  root.querySelector(".measure").textContent = `${measure}, ${bottom} to ${top}`;
  for (const part of root.querySelectorAll(".graph, .timeline .caption")) part.hidden = !replay.points.length && !replay.game.cards;

  for (const kind of ["wars", "upsets"]) {
    const rounds = replay.markedRounds(kind, at);
    const slots = new Map(rounds.map((round) => [Math.round((MARK_SLOTS * round) / span), round]));
    root.querySelector(`.marks.${kind}`).replaceChildren(
      ...[...slots.values()].map((round) => {
        const mark = make("i", "mark");
        mark.style.left = `${(100 * round) / span}%`;
        mark.title = `round ${round}`;
        return mark;
      }),
    );
    root.querySelector(`[data-do="${kind}"]`).disabled = !rounds.length && replay.knowsTheEnd(at);
    root.querySelector(`[data-count="${kind}"]`).textContent = rounds.length.toLocaleString("en");
  }
}

function drawLegend(root, bots) {
  root.querySelector(".legend").replaceChildren(
    ...bots.map((bot, seat) => {
      const entry = make("li");
      entry.append(seatKey(seat), make("bdi", "", bot));
      return entry;
    }),
  );
}
