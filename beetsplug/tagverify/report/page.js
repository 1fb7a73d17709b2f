"use strict";
// Only one page of albums is ever in the document, so the list is as quick for 100,000 as for ten.
const PAGE_SIZE = 10;
const byId = (id) => document.getElementById(id);
const all = (selector) => document.querySelectorAll(selector);
const number = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const listing = JSON.parse(byId("data").textContent);
const remarks = listing.remarks.map(([noun, tag, reason, replacement]) => ({ noun, tag, reason, replacement }));
const albums = listing.albums.map(([group, name, flag, score, tracks, titles, query, said], rank) => {
  const doubts = said.map((place) => remarks[place]);
  return { group, name, flag, score, tracks, titles, query, doubts, rank, tag: doubts[0].tag, text: null };
});
const collator = new Intl.Collator(undefined, { numeric: true });
// The view is kept in the browser's history, so that Back and Reload restore it.
const EVERYTHING = { search: "", flag: "", chosen: null, group: null, sort: "rank", reversed: false, page: 0 };
let view = EVERYTHING;

// The same as `words` in text.py. Going through upper case stands in for casefold, which turns ß into ss.
function words(text) {
  const lower = text.normalize("NFKD").toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ");
  const plain = lower.replace(/(?<=[a-z])[\u0300-\u036f]+/g, "").replace(/[^ -~]/g, (c) => listing.plainLetters[c] ?? c);
  const found = plain.replaceAll("&", " n ").normalize("NFC").match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return found.map((word) => (word === "and" ? "n" : word));
}

// The text itself is kept too, for names of punctuation alone.
const searchable = (text) => `${words(text).join("")} ${text}`;

function searchText({ name, titles, doubts }) {
  const said = doubts.map((doubt) => (doubt.text ??= Object.values(doubt).map(searchable).join(" ")));
  return [searchable(name), ...titles.map(searchable), ...said].join(" ");
}

// Strings become text nodes, never markup.
function element(name, className, ...children) {
  const made = Object.assign(document.createElement(name), { className });
  made.append(...children);
  return made;
}

function doubtLine({ noun, tag, reason, replacement }) {
  const line = element("p", "doubt", element("span", "quiet", `${noun} `), element("bdi", "value", tag), ` ${reason}`);
  if (!reason.includes(replacement)) line.append("; perhaps ", element("bdi", "replacement", replacement));
  return line;
}

function row([album, ...alike], terms) {
  const isFound = (title) => terms.length && terms.every((term) => searchable(title).includes(term));
  const titles = album.tracks === 1 ? album.titles : album.titles.filter(isFound).slice(0, 1);
  const tracks = [plural(album.tracks, "track"), ...titles.filter(Boolean)].join(album.tracks === 1 ? ": " : ", such as ");
  const score = listing.method === "paper" ? `score ${album.score}` : `${Math.round(album.score * 100)}% likely right`;
  const verdict = element("p", "verdict", element("span", `badge ${album.flag}`, listing.meanings[album.flag]), " ", element("small", "score", score));
  const about = element("div", "", element("h3", "", element("bdi", "", album.name), " ", element("small", "", tracks)), ...album.doubts.map(doubtLine));
  if (alike.length) {
    const more = element("button", "alike", `and ${plural(alike.length, "other album")} like it`);
    more.onclick = () => turn({ group: album.group });
    about.append(more);
  }
  return element("li", "", verdict, about, element("button", "command", `beet tagfix ${album.query}`));
}

function render() {
  const { search, flag, chosen, group, sort, reversed } = view;
  const terms = words(search).length ? words(search) : search.match(/\S+/g) ?? [];
  const isChosen = ({ noun, tag }) => noun === chosen?.noun && tag === chosen.tag;
  const matches = albums.filter(
    (album) =>
      (!flag || album.flag === flag) &&
      (group === null || album.group === group) &&
      (!chosen || album.doubts.some(isChosen)) &&
      terms.every((term) => (album.text ??= searchText(album)).includes(term)),
  );
  const compare = ["name", "tag"].includes(sort) ? collator.compare : (a, b) => a - b;
  matches.sort((a, b) => compare(a[sort], b[sort]) * (reversed ? -1 : 1));
  // As in the terminal, one album stands for those like it, until the reader narrows or sorts the list.
  const narrowed = terms.length || chosen || group !== null;
  const rows = narrowed || sort !== "rank" ? matches.map((album) => [album]) : [...Map.groupBy(matches, (album) => album.group).values()];
  const pages = Math.ceil(rows.length / PAGE_SIZE);
  view.page = Math.max(0, Math.min(view.page, pages - 1));
  byId("list").replaceChildren(...rows.slice(view.page * PAGE_SIZE, (view.page + 1) * PAGE_SIZE).map((own) => row(own, terms)));
  byId("shown").textContent = pages ? `${plural(matches.length, "album")}, page ${number(view.page + 1)} of ${number(pages)}` : "No albums";
  byId("previous").disabled = view.page === 0;
  byId("next").disabled = view.page >= pages - 1;
  byId("clear").hidden = !narrowed && !flag;
  byId("clear").textContent = `${number(matches.length)} found. Show all`;
  byId("flag").value = flag;
  if (byId("search").value !== search) byId("search").value = search;
  for (const button of all(".doubted")) button.ariaPressed = isChosen(button.dataset);
  for (const button of all("[data-sort]")) button.ariaPressed = button.dataset.sort === sort;
  byId("sorts").classList.toggle("reversed", reversed);
  history.replaceState(view, "");
}

function change(changes) {
  view = { ...view, page: 0, ...changes };
  render();
}

// Shows another part of the list from its top, as a step that Back undoes.
function turn(changes) {
  history.pushState(view, "");
  change(changes);
  byId("list").focus({ preventScroll: true });
  byId("filters").scrollIntoView();
}

async function copy(button) {
  getSelection().selectAllChildren(button);
  const copied = await navigator.clipboard?.writeText(button.textContent).then(() => true, () => false);
  byId("toast").textContent = copied ? "Copied. Paste it in a terminal." : "Selected. Copy it, and paste it in a terminal.";
  clearTimeout(copy.timer);
  copy.timer = setTimeout(() => byId("toast").replaceChildren(), 2500);
}

for (const button of all("[data-sort]")) {
  const { sort } = button.dataset;
  button.onclick = () => change({ sort, reversed: view.sort === sort && !view.reversed });
}
for (const button of all(".doubted")) {
  button.onclick = () => change({ group: null, chosen: button.ariaPressed === "true" ? null : { ...button.dataset } });
}
byId("search").oninput = () => change({ search: byId("search").value, group: null });
byId("flag").onchange = () => change({ flag: byId("flag").value });
byId("clear").onclick = () => turn(EVERYTHING);
byId("previous").onclick = () => turn({ page: view.page - 1 });
byId("next").onclick = () => turn({ page: view.page + 1 });
document.onclick = ({ target }) => void (target.matches(".command") && copy(target));
document.onkeydown = (event) => {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
};
// A link within the page makes an entry with no state, and keeps the view.
onpopstate = () => change(history.state ?? view);
onpopstate();
