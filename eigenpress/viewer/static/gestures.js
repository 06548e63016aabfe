// Moving and zooming a stage by mouse, touch and keyboard.

const KEY_STEP = 64;
const KEYS = {
  ArrowLeft: (stage) => stage.moveBy([KEY_STEP, 0]),
  ArrowRight: (stage) => stage.moveBy([-KEY_STEP, 0]),
  ArrowUp: (stage) => stage.moveBy([0, KEY_STEP]),
  ArrowDown: (stage) => stage.moveBy([0, -KEY_STEP]),
  "+": (stage) => stage.zoomBy(2),
  "=": (stage) => stage.zoomBy(2),
  "-": (stage) => stage.zoomBy(1 / 2),
  0: (stage) => stage.fit(),
  1: (stage) => stage.zoomTo(1),
};

const between = (a, b) => [b[0] - a[0], b[1] - a[1]];

export function listenForGestures(canvas, stage) {
  const pointers = new Map();
  const placeOf = (event) => [
    event.offsetX - canvas.clientWidth / 2,
    event.offsetY - canvas.clientHeight / 2,
  ];

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, placeOf(event));
  });
  canvas.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), placeOf(event)];
    if (!from) return;
    const other = [...pointers.values()].find((place) => place !== from);
    if (other)
      stage.zoomBy(
        Math.hypot(...between(other, to)) / (Math.hypot(...between(other, from)) || 1),
        other,
      );
    else stage.moveBy(between(from, to));
    pointers.set(event.pointerId, to);
  });
  canvas.addEventListener("dblclick", (event) => stage.zoomBy(2, placeOf(event)));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    stage.zoomBy(2 ** (-event.deltaY / 300), placeOf(event));
  });
  canvas.addEventListener("keydown", (event) => {
    if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    KEYS[event.key](stage);
  });
}
