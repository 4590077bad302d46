// The graph of points, or else of cards held, with the wars and upsets marked under it.

const GRAPH_POINTS = 600;
const MARK_SLOTS = 120;

function seatKey(seat) {
  const key = shape("svg", { class: "key", viewBox: "0 0 28 8", "aria-hidden": "true" });
  key.append(shape("path", { d: "M0 4H28", class: `line s${seat % 8}` }));
  return key;
}

function drawGraph(root, game) {
  const rounds = game.held.length - 1;
  const standing = game.points.length ? game.points : game.held;
  const measure = game.points.length ? "Points" : "Cards held";
  const top = standing.reduce((most, now) => Math.max(most, ...now), 1);
  const bottom = standing.reduce((least, now) => Math.min(least, ...now), 0);
  const stride = Math.ceil(rounds / GRAPH_POINTS);
  const lines = game.bots.map((_, seat) => {
    const points = [];
    for (let round = 0; round < rounds + stride; round += stride) {
      const at = Math.min(round, rounds);
      const height = (standing[at][seat] - bottom) / (top - bottom);
      points.push(`${((100 * at) / rounds).toFixed(2)},${(100 - 100 * height).toFixed(1)}`);
    }
    return shape("polyline", { points: points.join(" "), class: `line s${seat % 8}` });
  });
  root.querySelector(".plot svg").replaceChildren(...lines);
  root.querySelector(".plot svg").setAttribute("aria-label", `${measure}, for each seat, round by round`);
  root.querySelector(".measure").textContent = `${measure}, ${bottom} to ${top}`;
  for (const part of root.querySelectorAll(".of-flips")) part.hidden = !game.flips;

  for (const kind of ["wars", "upsets"]) {
    const slots = new Map(game[kind].map((round) => [Math.round((MARK_SLOTS * round) / rounds), round]));
    const strip = root.querySelector(`.marks.${kind}`);
    strip.hidden = !slots.size;
    strip.replaceChildren(
      ...[...slots.values()].map((round) => {
        const mark = make("i", "mark");
        mark.style.left = `${(100 * round) / rounds}%`;
        mark.title = `round ${round}`;
        return mark;
      }),
    );
    root.querySelector(`[data-do="${kind}"]`).disabled = !slots.size;
    root.querySelector(`[data-count="${kind}"]`).textContent = game[kind].length.toLocaleString("en");
  }

  root.querySelector(".legend").replaceChildren(
    ...game.bots.map((bot, seat) => {
      const entry = make("li");
      entry.append(seatKey(seat), make("bdi", "", bot));
      return entry;
    }),
  );
}
