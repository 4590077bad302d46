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

// A group has cards, or a text, or neither. With a size, it holds only so many of its cards.
function drawGroup([label, , cards, text, size], colours) {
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
