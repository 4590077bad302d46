// Drawing cards. Every word that comes from the run goes in as text, never as markup.

const SVG = "http://www.w3.org/2000/svg";
const COLOURS = new Set(["red", "black", "green", "blue"]);
const SUIT_OF = { s: "spades", h: "hearts", d: "diamonds", c: "clubs", "♠": "spades", "♥": "hearts", "♦": "diamonds", "♣": "clubs" };

function make(tag, classes = "", text = "") {
  const node = document.createElement(tag);
  if (classes) node.className = classes;
  node.textContent = text;
  return node;
}

function shape(tag, attributes) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function icon(name, classes = "") {
  const picture = shape("svg", { class: `icon ${classes}`, "aria-hidden": "true" });
  picture.append(shape("use", { href: `#icon-${name}` }));
  return picture;
}

const rankOf = (card) => (card === "T" ? "10" : card);

// A card's name is a bare rank, a rank and a suit's letter, `rank-suit`, `rank-suit-suit`,
// `kind-colour`, or any other word. `colours` has the colour of each of the game's suits.
function readCard(name, colours) {
  const [, rank, letter] = name.match(/^(10|[2-9TJQKA])([shdc♠♥♦♣])$/i) ?? [];
  const [head, ...rest] = rank ? [rankOf(rank.toUpperCase()), SUIT_OF[letter.toLowerCase()]] : name.split("-");
  return { head, rest, suited: rest.length > 0 && rest.every((suit) => Object.hasOwn(colours, suit)) };
}

const pip = (suit, colours) => icon(document.getElementById(`icon-${suit}`) ? suit : "star", `ink-${colours[suit]}`);

function drawCard(name, colours = {}) {
  const card = make("span", "card");
  card.setAttribute("role", "img");
  card.setAttribute("aria-label", name === "?" ? "a hidden card" : rankOf(name));
  const { head, rest, suited } = readCard(name, colours);
  const pips = make("span", "pips");
  if (name === "?") {
    card.classList.add("back");
  } else if (suited) {
    pips.append(...rest.map((suit) => pip(suit, colours)));
    card.classList.add("suited", `ink-${colours[rest[0]]}`);
    card.append(make("span", "rank", head), pips, make("span", "word", rest.join(" ")));
  } else if (name.length <= 2) {
    for (const part of ["corner", "rank", "corner far"]) card.append(make("span", part, rankOf(name)));
  } else {
    const coloured = rest.length === 1 && COLOURS.has(rest[0]);
    pips.append(icon(document.getElementById(`icon-card-${head}`) ? `card-${head}` : "star"));
    card.classList.add("suited", coloured ? `ink-${rest[0]}` : "ink-rare");
    card.append(pips, make("span", "word", coloured ? `${rest[0]} ${head}` : name));
  }
  return card;
}

function drawChip(name, colours) {
  if (name === "?") return make("span", "chip back");
  const { head, rest, suited } = readCard(name, colours);
  if (!suited) return make("span", "chip", rankOf(name));
  const chip = make("span", `chip suited ink-${colours[rest[0]]}`, head);
  chip.append(...rest.map((suit) => pip(suit, colours)));
  chip.title = name;
  return chip;
}

// A board. A cell is marked if it is not as it was in the grid `before`.
function drawGrid([cells, columns, rows, pieces], before) {
  const board = make("table", "board");
  board.style.setProperty("--across", (cells[0]?.length ?? 0) + (rows.length ? 1 : 0));
  if (columns.length) board.insertRow().append(...(rows.length ? ["", ...columns] : columns).map((name) => make("th", "", name)));
  cells.forEach((row, y) => {
    const line = board.insertRow();
    if (rows.length) line.append(make("th", "", rows[y]));
    row.forEach((cell, x) => {
      const seat = pieces.findIndex((own) => own.includes(cell));
      const spot = line.insertCell();
      if (cell.trim() && cell !== ".") spot.append(seat < 0 ? cell : drawPiece(cell, seat));
      spot.classList.toggle("fresh", before !== undefined && before[0][y]?.[x] !== cell);
    });
  });
  return board;
}

const drawPiece = (text, seat) => make("span", `piece of-seat-${seat % 8}`, text);

// A group has cards, a text, a grid, or none. With a size, it holds only so many of its cards.
function drawGroup([label, , cards, text, size, , grid], colours, before) {
  if (grid || text?.includes("\n")) {
    const drawing = make("figure", "drawing");
    drawing.append(grid ? drawGrid(grid, before?.[6] ?? undefined) : make("pre", "", text));
    drawing.append(make("figcaption", "label", label));
    return drawing;
  }
  if (cards == null) return make("span", "tag", text ? `${label}: ${text}` : label);
  const fan = make("span", size == null ? "fan" : "fan doubtful");
  for (const name of cards) fan.append(drawChip(name, colours));
  const group = make("div", "holding");
  group.append(
    make("span", "label", size == null ? label : `${label}: ${size} of these`),
    cards.length ? fan : make("span", "label", "empty"),
  );
  return group;
}
