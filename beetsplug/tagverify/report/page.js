"use strict";
// Only one page of rows is ever in the document, so the list is as quick for 100,000 albums as for ten.
const PAGE_SIZE = 25;
const byId = (id) => document.getElementById(id);
const listing = JSON.parse(byId("data").textContent);
const remarks = listing.remarks.map(([field, tag, reason, replacement]) => ({ field, tag, reason, replacement }));
const albums = listing.albums.map(([name, flag, tracks, score, query, ...said], rank) => {
  const doubts = said.map((place) => remarks[place]);
  return { name, flag, tracks, score, query, doubts, rank, tag: doubts[0].tag, text: null };
});
const shownScore = (score) => (listing.method === "paper" ? `${score}` : `${Math.round(score * 100)}%`);
const view = { sort: "rank", descending: false, page: 0, tagButton: null, matches: albums };
const collator = new Intl.Collator(undefined, { numeric: true });

const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

function searchText(album) {
  const doubts = album.doubts.map((doubt) => `${doubt.tag} ${doubt.reason} ${doubt.replacement}`);
  return folded(`${album.name} ${doubts.join(" ")}`);
}

// Strings become text nodes, never markup.
function element(name, className, ...children) {
  const made = document.createElement(name);
  made.className = className;
  made.append(...children);
  return made;
}

async function copy(button) {
  getSelection().selectAllChildren(button);
  const copied = await navigator.clipboard?.writeText(button.textContent).then(() => true, () => false);
  byId("toast").textContent = copied ? `Copied: ${button.textContent}` : "Selected: copy it with your keyboard";
  clearTimeout(copy.timer);
  copy.timer = setTimeout(() => byId("toast").replaceChildren(), 2500);
}

function doubtLine(doubt) {
  const line = element("div", "", element("b", "", element("bdi", "", doubt.tag)));
  if (doubt.replacement) line.append(" → ", element("bdi", "replacement", doubt.replacement));
  line.append(element("span", "quiet", ` · ${doubt.reason}`));
  return line;
}

function row(album) {
  const command = element("button", "command", `beet tagfix ${album.query}`);
  command.title = "Copy";
  command.onclick = () => copy(command);
  return element(
    "tr", "",
    element("td", "", element("span", `badge ${album.flag}`, album.flag)),
    element("td", "", element("bdi", "", album.name)),
    element("td", "", ...album.doubts.map(doubtLine)),
    element("td", "number", album.tracks.toLocaleString("en")),
    element("td", "number", shownScore(album.score)),
    element("td", "", command),
  );
}

function show(page) {
  const total = view.matches.length;
  const last = Math.max(0, Math.ceil(total / PAGE_SIZE) - 1);
  view.page = Math.min(Math.max(page, 0), last);
  const first = view.page * PAGE_SIZE;
  const rows = view.matches.slice(first, first + PAGE_SIZE);
  document.querySelector("#albums tbody").replaceChildren(...rows.map(row));
  const [from, to, of] = [first + 1, first + rows.length, total].map((count) => count.toLocaleString("en"));
  const only = view.tagButton ? `, doubting ${view.tagButton.dataset.tag}` : "";
  byId("shown").textContent = (total ? `${from} to ${to} of ${of}` : "No albums") + only;
  // A disabled button would drop the keyboard's focus.
  byId("previous").setAttribute("aria-disabled", view.page === 0);
  byId("next").setAttribute("aria-disabled", view.page === last);
}

function refresh() {
  const words = folded(byId("search").value).split(/\s+/).filter(Boolean);
  const flag = byId("flag").value;
  const chosen = view.tagButton?.dataset;
  view.matches = albums.filter(
    (album) =>
      (!flag || album.flag === flag) &&
      (!chosen || album.doubts.some((doubt) => doubt.tag === chosen.tag && doubt.field === chosen.field)) &&
      words.every((word) => (album.text ??= searchText(album)).includes(word)),
  );
  const compare = ["name", "tag"].includes(view.sort) ? collator.compare : (a, b) => a - b;
  view.matches.sort((a, b) => compare(a[view.sort], b[view.sort]) * (view.descending ? -1 : 1));
  show(0);
}

for (const button of document.querySelectorAll("[data-sort]")) {
  button.onclick = () => {
    view.descending = view.sort === button.dataset.sort && !view.descending;
    view.sort = button.dataset.sort;
    document.querySelector("[aria-sort]").removeAttribute("aria-sort");
    button.parentElement.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
    refresh();
  };
}
for (const button of document.querySelectorAll(".doubted")) {
  button.onclick = () => {
    view.tagButton?.setAttribute("aria-pressed", false);
    view.tagButton = view.tagButton === button ? null : button;
    view.tagButton?.setAttribute("aria-pressed", true);
    refresh();
  };
}
byId("search").oninput = byId("flag").onchange = refresh;
byId("previous").onclick = () => show(view.page - 1);
byId("next").onclick = () => show(view.page + 1);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});
refresh();
