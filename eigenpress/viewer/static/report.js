// The saved report: the same results view, fed from data inside the page.

import { plural } from "./format.js";
import { Results } from "./results.js";
import { describeOptions } from "./targets.js";

const { options, images } = JSON.parse(document.getElementById("run").textContent);

const results = new Results({
  report: async (row) => row,
  thumbnail: (row) => row.thumbnail,
  downloads: () => [],
  firstFrameOnly: true,
  async view({ views }, frame, tile) {
    if (!views)
      throw new Error(
        "To stay small, this report holds pictures only of the images with the most error.",
      );
    const view = views[tile ?? "whole"];
    if (!view) throw new Error("This report holds real pixels only around the largest error.");
    return view;
  },
});

document.getElementById("about").textContent =
  `${plural(images.length, "file")} · ${describeOptions(options)}`;
document.getElementById("job").append(results.element);
results.show(images);
