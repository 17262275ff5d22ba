import { decimal, shape, whole } from "./dom.js";

const HEIGHT = 270;
const MARGIN = { left: 36, right: 16, top: 10, bottom: 26 };

/** Each point averaged with its neighbours, in a window that narrows towards the start. */
function trend(points) {
  return points.map(([questions], index) => {
    const reach = Math.min(index, Math.floor(points.length / 10));
    const near = points.slice(index - reach, index + reach + 1);
    return [questions, near.reduce((sum, [, f1]) => sum + f1, 0) / near.length];
  });
}

/** F1 by questions scored, from at least two `[questions, f1]` points. */
export function curve(points, width) {
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const x = (questions) => MARGIN.left + ((questions - first) / (last - first)) * (width - MARGIN.left - MARGIN.right);
  const y = (f1) => MARGIN.top + (1 - f1) * (HEIGHT - MARGIN.top - MARGIN.bottom);
  const line = trend(points).map(([questions, f1]) => `${x(questions)},${y(f1)}`).join(" ");
  const label = (atX, atY, anchor, text) => shape("text", { x: atX, y: atY, "text-anchor": anchor }, text);
  const describe = ([questions, f1]) => `F1 ${decimal(f1)} at ${whole(questions)} questions`;
  return shape(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": `From ${describe(points[0])} to ${describe(points.at(-1))}` },
    shape("polygon", { class: "area", points: `${x(first)},${y(0)} ${line} ${x(last)},${y(0)}` }),
    [0, 0.25, 0.5, 0.75, 1].flatMap((f1) => [
      shape("line", { class: "grid", x1: x(first), x2: x(last), y1: y(f1), y2: y(f1) }),
      label(MARGIN.left - 8, y(f1) + 4, "end", f1),
    ]),
    label(x(first), HEIGHT - 6, "start", whole(first)),
    label(x((first + last) / 2), HEIGHT - 6, "middle", "questions scored"),
    label(x(last), HEIGHT - 6, "end", whole(last)),
    shape("polyline", { class: "line", points: line }),
    points.map((point) => shape("circle", { cx: x(point[0]), cy: y(point[1]), r: 3 }, shape("title", {}, describe(point)))),
  );
}
