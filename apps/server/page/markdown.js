// The common part of Markdown, as elements. A model's text only ever becomes text nodes, and loads nothing.

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

const SPAN = /`([^`\n]+)`|\*\*([^*\n]+)\*\*|(?<![\w*])\*([^*\s][^*\n]*)(?<!\s)\*(?!\w)|!?\[([^[\]\n]*)\]\((https?:\/\/[^\s()]+)\)/g;
const ITEM = /^(\s*)(?:[-*+]|(\d+)[.)])\s+(.*)/;
const FENCE = /^\s*`{3,}[^`]*$/;
const HEADING = /^#{1,6}\s+(.*)/;
const ROW = /^\s*\|.*\|\s*$/;

function spans(text) {
  const nodes = [];
  let at = 0;
  for (const match of text.matchAll(SPAN)) {
    const [whole, code, strong, stressed, title, url] = match;
    const node = url
      ? Object.assign(element("a", title || url), { href: url, title: url, target: "_blank", rel: "noopener noreferrer" })
      : code
        ? element("code", code)
        : element(strong ? "strong" : "em", ...spans(strong ?? stressed));
    nodes.push(text.slice(at, match.index), node);
    at = match.index + whole.length;
  }
  return [...nodes, text.slice(at)];
}

function list(lines) {
  const [, indent, number] = lines[0].match(ITEM);
  const made = element(number ? "ol" : "ul");
  if (number) made.start = Number(number);
  while (lines.length) {
    made.append(element("li", ...spans(lines.shift().match(ITEM)[3])));
    const inner = takeWhile(lines, (line) => line.match(ITEM)[1].length > indent.length);
    if (inner.length) made.lastChild.append(list(inner));
  }
  return made;
}

function table(lines) {
  const rows = lines.filter((line) => !/^[\s|:-]+$/.test(line)).map((line) => line.trim().slice(1, -1).split("|"));
  const row = (cells, index) => element("tr", ...cells.map((cell) => element(index ? "td" : "th", ...spans(cell.trim()))));
  return element("table", ...rows.map(row));
}

function takeWhile(lines, holds) {
  const end = lines.findIndex((line) => !holds(line));
  return lines.splice(0, end < 0 ? lines.length : end);
}

function block(lines) {
  const like = (pattern) => takeWhile(lines, (line) => pattern.test(line));
  if (FENCE.test(lines[0])) {
    lines.shift();
    const code = takeWhile(lines, (line) => !FENCE.test(line));
    lines.shift();
    return element("pre", element("code", code.join("\n")));
  }
  if (HEADING.test(lines[0])) return element("h3", ...spans(lines.shift().match(HEADING)[1]));
  if (ITEM.test(lines[0])) return list(like(ITEM));
  if (ROW.test(lines[0])) return table(like(ROW));
  if (lines[0].startsWith(">")) return element("blockquote", ...spans(like(/^>/).join("\n").replace(/^> ?/gm, "")));
  const isPlain = (line) => line.trim() && ![FENCE, HEADING, ITEM, ROW, /^>/].some((pattern) => pattern.test(line));
  return element("p", ...spans(takeWhile(lines, isPlain).join("\n")));
}

export function markdown(text) {
  const lines = text.split(/\r?\n/);
  const blocks = [];
  while (lines.length) {
    if (lines[0].trim()) blocks.push(block(lines));
    else lines.shift();
  }
  return blocks;
}
