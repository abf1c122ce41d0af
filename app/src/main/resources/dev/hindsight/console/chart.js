// Draws the rows changed in each step as stacked bars. Selecting some lists their transactions.
"use strict";

(() => {
  const host = document.getElementById("chart");
  const reading = document.getElementById("reading");
  const advice = reading.textContent;
  const start = Number(host.dataset.start);
  const step = Number(host.dataset.step);
  const count = Number(host.dataset.count);
  const timeZone = host.dataset.zone;

  const counts = Array.from({ length: count }, () => [0, 0, 0]);
  for (const [place, ...rows] of JSON.parse(host.dataset.steps)) {
    counts[place] = rows;
  }

  const format = options => new Intl.DateTimeFormat("en-GB", { timeZone, ...options });
  const day = format({ month: "short", day: "numeric" });
  const minute = format({ hour: "2-digit", minute: "2-digit" });
  const second = format({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
  const compact = new Intl.NumberFormat("en", { notation: "compact" });

  // As the filters take it, with the offset that makes it unambiguous.
  const stamp = format({
    year: "numeric", month: "2-digit", day: "2-digit", hour: "2-digit", minute: "2-digit", second: "2-digit",
    hourCycle: "h23", timeZoneName: "longOffset",
  });

  function moment(place) {
    const at = Object.fromEntries(stamp.formatToParts((start + place * step) * 1000).map(part => [part.type, part.value]));
    return `${at.year}-${at.month}-${at.day} ${at.hour}:${at.minute}:${at.second}${at.timeZoneName.slice(3) || "+00:00"}`;
  }

  function placeAt(plot, left) {
    return Math.min(count - 1, Math.max(0, Math.floor((plot.posToVal(left, "x") - start) / step)));
  }

  function open(first, last) {
    const target = new URL(host.dataset.target, location.href);
    target.searchParams.set("from", moment(first));
    target.searchParams.set("to", moment(last + 1));
    location.assign(target);
  }

  function tick(time, distance) {
    const clock = (distance < 60 ? second : minute).format(time * 1000);
    return distance >= 86400 || /^00:00(:00)?$/.test(clock) ? day.format(time * 1000) : clock;
  }

  const color = selector => () => getComputedStyle(document.querySelector(selector)).color;
  const line = () => getComputedStyle(host.closest(".card")).borderColor;
  const size = () => ({ width: host.clientWidth, height: host.clientHeight });
  const axis = { stroke: color("#reading"), font: `12px ${getComputedStyle(host).fontFamily}`, ticks: { show: false } };

  // Each series is drawn over the one before, so it holds the sum of itself and those below it.
  // Beside a mass change a single row would be too low to see, so a bar has a least height.
  const highest = Math.max(...counts.map(([inserts, updates, deletes]) => inserts + updates + deletes));
  const visible = rows => rows === 0 ? null : Math.max(rows, highest / 100);
  const bars = kind => ({
    fill: color(`.legend .${kind}`), width: 0, points: { show: false }, paths: uPlot.paths.bars({ size: [0.8, 400] }),
  });

  const plot = new uPlot({
    ...size(),
    tzDate: time => uPlot.tzDate(new Date(time * 1000), timeZone),
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: true, y: false, setScale: false, dist: 4 } },
    scales: { x: { range: [start, start + count * step] }, y: { range: [0, highest * 1.05] } },
    axes: [
      { ...axis, size: 28, space: 90, grid: { show: false }, values: (_, times, __, ___, distance) => times.map(time => tick(time, distance)) },
      { ...axis, size: 48, grid: { stroke: line, width: 1 }, values: (_, values) => values.map(rows => Number.isInteger(rows) ? compact.format(rows) : "") },
    ],
    series: [{}, bars("delete"), bars("update"), bars("insert")],
    hooks: {
      setSelect: [plot => {
        if (plot.select.width > 0) {
          open(placeAt(plot, plot.select.left), placeAt(plot, plot.select.left + plot.select.width));
        }
      }],
      setCursor: [plot => {
        const place = placeAt(plot, plot.cursor.left);
        const [inserts, updates, deletes] = counts[place].map(rows => rows.toLocaleString("en"));
        reading.textContent = plot.cursor.left < 0
          ? advice : `From ${moment(place)}: ${inserts} inserted, ${updates} updated, ${deletes} deleted`;
      }],
    },
  }, [
    counts.map((_, place) => start + (place + 0.5) * step),
    counts.map(([inserts, updates, deletes]) => deletes && visible(inserts + updates + deletes) || null),
    counts.map(([inserts, updates]) => updates && visible(inserts + updates) || null),
    counts.map(([inserts]) => visible(inserts)),
  ], host);

  plot.over.addEventListener("click", () => {
    if (plot.select.width === 0) {
      const place = placeAt(plot, plot.cursor.left);
      open(place, place);
    }
  });
  new ResizeObserver(() => plot.setSize(size())).observe(host);
  addEventListener("themechange", () => plot.redraw());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw());
})();
