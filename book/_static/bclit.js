// A page opened from disk may not fetch its neighbours, so search then lists pages without excerpts.
if (location.protocol === "file:") DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = false;

{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const make = (tag, className, textContent = "") =>
    Object.assign(document.createElement(tag), { className, textContent });

  const splitWords = (text) => text.match(/[\p{L}\p{N}]+/gu) ?? [];

  function connectSlider(slider) {
    const steps = JSON.parse(slider.dataset.steps);
    const chart = slider.closest(".bclit-explorer").querySelector(".plotly-graph-div");
    slider.setAttribute("aria-valuetext", steps[slider.value].label);
    slider.addEventListener("input", () => {
      const { label, visible } = steps[slider.value];
      slider.previousElementSibling.textContent = label;
      slider.setAttribute("aria-valuetext", label);
      Plotly.restyle(chart, { visible });
    });
  }

  function offerFullSize(image) {
    const frame = make("div", "bclit-frame");
    const button = make("button", "bclit-enlarge", "Enlarge this figure");
    const whole = image.closest("a") ?? image;
    whole.replaceWith(frame);
    frame.append(whole);
    frame.after(button);
    button.addEventListener("click", () => {
      const enlarged = frame.classList.toggle("enlarged");
      button.textContent = enlarged ? "Fit to the screen" : "Enlarge this figure";
    });
  }

  // The cue stands above the box, since the foot of a long table is out of sight.
  function cueIfCut(box) {
    const cue = make("p", "bclit-cue", "Scroll sideways for the rest →");
    (box.closest("div.math, div.highlight") ?? box).before(cue);
    const update = () => {
      // The class narrows the labels, so a box measured with it could flicker between the two states.
      box.classList.remove("bclit-cut");
      cue.hidden = box.scrollWidth <= box.clientWidth + 2;
      if (!cue.hidden) box.tabIndex = 0;
      box.classList.toggle("bclit-cut", !cue.hidden);
    };
    const watcher = new ResizeObserver(update);
    [box, ...box.children].forEach((part) => watcher.observe(part));
    update();
  }

  // The rows' labels are in the first column that tells rows apart.
  function markLabels(table) {
    const [, first, ...rest] = table.rows;
    const varies = (cell, place) => rest.some((row) => row.cells[place]?.textContent !== cell.textContent);
    const column = Math.max(0, [...(first?.cells ?? [])].findIndex(varies));
    for (const row of table.rows) row.cells[column]?.classList.add("bclit-label");
  }

  // The theme takes the focus off its buttons once they are pressed.
  function keepFocus(event) {
    const button = event.target.closest("button");
    if (!button || event.detail) return;
    setTimeout(() => document.activeElement === document.body && button.focus());
  }

  // Only the browser knows the site's address, which a downloaded notebook needs for its link.
  function completeLink(download) {
    const [kind, data] = download.href.split(",");
    const page = "../../book/manual/installing.html";
    download.href = `${kind},${btoa(atob(data).replace(page, new URL(page, location).href))}`;
  }

  function carryQuery(event) {
    const link = event.target.closest("#search-results a[href]");
    if (!link) return;
    const address = new URL(link.href);
    address.searchParams.set("find", document.querySelector("input[name=q]:not(:placeholder-shown)").value);
    link.href = address;
  }

  // Search matches stems and ignores hyphens, so "censoring" finds "censored" and "Ki-67" "Ki67".
  function patternOf(word) {
    const parts = splitWords(word);
    const last = parts.pop() ?? "";
    const stem = new Stemmer().stemWord(last);
    const start = last.startsWith(stem) ? stem : stem.slice(0, -1);
    const ending = last.length > 2 ? `${start}\\p{L}*` : `${last}(?!\\p{L})`;
    return new RegExp(`(?<!\\p{L})${[...parts, ending].join("[-‐–_ ]?")}`, "iu");
  }

  function highlight(pattern) {
    const texts = document.createTreeWalker(document.querySelector("article"), NodeFilter.SHOW_TEXT);
    let count = 0;
    while (texts.nextNode()) {
      const text = texts.currentNode;
      const found = pattern.exec(text.data);
      if (!found || text.parentElement.closest(".highlighted, script, style, svg, button, .math")) continue;
      const range = new Range();
      range.setStart(text, found.index);
      range.setEnd(text, found.index + found[0].length);
      range.surroundContents(make("span", "highlighted"));
      count++;
    }
    return count;
  }

  // The theme's search box turns Sphinx's own highlighting off.
  function showFirstHit() {
    const query = new URLSearchParams(location.search).get("find") ?? "";
    const matters = (word) => splitWords(word).length && !stopwords.includes(word);
    for (const word of query.toLowerCase().split(/\s+/).filter(matters)) {
      if (!highlight(patternOf(word))) splitWords(word).filter((part) => part[1]).map(patternOf).forEach(highlight);
    }
    const hits = all("article .highlighted").filter((hit) => !hit.closest(".bclit-toolbar"));
    // A page whose title has the word explains it from the top, whichever section was listed.
    const titled = hits.find((hit) => hit.closest("h1"));
    const section = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    const near = hits.filter((hit) => !section || section.contains(hit));
    const hit = titled ?? near.find((each) => !each.closest("details")) ?? near[0] ?? section;
    if (!hit) return;
    for (let fold = hit; (fold = fold.parentElement.closest("details")); ) fold.open = true;
    hit.tabIndex = -1;
    hit.focus({ preventScroll: true });
    hit.scrollIntoView({ block: hit === section ? "start" : "center", behavior: "instant" });
  }

  addEventListener("load", async () => {
    all(".bclit-explorer input").forEach(connectSlider);
    all(".cell_output img, img.bclit-figure").forEach(offerFullSize);
    all("article table").forEach(markLabels);
    all("a[download$='.ipynb'][href^='data:']").forEach(completeLink);
    ["click", "auxclick"].forEach((kind) => document.addEventListener(kind, carryQuery));
    document.addEventListener("click", keepFocus);
    // Typesetting makes the formulas' boxes, and moves everything beneath them.
    await window.MathJax?.startup?.promise;
    const boxes = ".bclit-table, .bclit-frame, div.math mjx-container, pre, .pst-scrollable-table-container";
    all(`article :is(${boxes})`).filter((box) => !box.parentElement.closest("mjx-container")).forEach(cueIfCut);
    showFirstHit();
  });
}
