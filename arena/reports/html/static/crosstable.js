// One bot's row of a crosstable as a list, and the heat map of a field too large for a table.

async function showRow(choice) {
  const panel = choice.closest(".crosstable");
  const { bots, scores, points, games, repeats, shades } = await unpack(panel.dataset.packed);
  const entries = (scores[choice.value] ?? []).flatMap((score, other) => {
    const played = games[choice.value][other];
    if (played === null) return [];
    const entry = make("li");
    const isRepeated = repeats.some((table) => table.includes(Number(choice.value)) && table.includes(other));
    entry.append(
      make("b", `h${shades[score]}`, points?.[choice.value][other] ?? `${score}%`),
      make("bdi", "", bots[other]),
      make("small", "soft", `${played.toLocaleString("en")} game${played === 1 ? "" : "s"}${isRepeated ? ", with repeats" : ""}`),
    );
    return [entry];
  });
  panel.querySelector(".opponents").replaceChildren(...entries);
}

async function addHeatMap(figure) {
  const panel = figure.closest(".crosstable");
  const { bots, scores, points, shades } = await unpack(panel.dataset.packed);
  const canvas = figure.querySelector("canvas");
  canvas.width = canvas.height = bots.length;

  const paint = () => {
    const colours = [...panel.querySelectorAll(".scale i")].map((swatch) => getComputedStyle(swatch).backgroundColor);
    const pen = canvas.getContext("2d");
    scores.forEach((cells, row) =>
      cells.forEach((score, column) => {
        if (score === null) return;
        pen.fillStyle = colours[shades[score]];
        pen.fillRect(column, row, 1, 1);
      }),
    );
  };
  const read = (event) => {
    const index = (offset, size) => Math.max(0, Math.min(bots.length - 1, Math.floor((offset / size) * bots.length)));
    const row = index(event.offsetY, canvas.clientHeight);
    const column = index(event.offsetX, canvas.clientWidth);
    figure.querySelector("output").textContent =
      scores[row][column] === null
        ? `${isolated(bots[row])} did not meet ${isolated(bots[column])}.`
        : `${isolated(bots[row])} scored ${points ? `${points[row][column]} points` : `${scores[row][column]}%`} against ${isolated(bots[column])}.`;
  };
  canvas.addEventListener("pointermove", read);
  canvas.addEventListener("pointerdown", read);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint);
  paint();
}

document.addEventListener("change", ({ target }) => target.matches(".row-choice") && showRow(target));
document.querySelectorAll(".map").forEach(addHeatMap);
