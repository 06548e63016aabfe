// Figures as people read them.

const NOTHING = "–";
const whole = new Intl.NumberFormat("en");
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const count = (value) => whole.format(value);

export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const fixed = (value, digits) => (value == null ? NOTHING : value.toFixed(digits));

export const percent = (share, digits = 0) =>
  share == null ? NOTHING : `${fixed(100 * share, digits)}%`;

export function number(value) {
  if (value == null) return NOTHING;
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e7))
    return Number(value.toPrecision(3)).toExponential();
  return size >= 100 ? count(Math.round(value)) : threeDigits.format(value);
}

export function bytes(value) {
  if (value == null) return NOTHING;
  const units = ["B", "kB", "MB", "GB", "TB"];
  const rounded = Number(value.toPrecision(3));
  const power = Math.max(0, Math.min(Math.floor(Math.log10(rounded) / 3), units.length - 1));
  return `${threeDigits.format(rounded / 1000 ** power)} ${units[power]}`;
}

export const psnr = (image) => (image.psnr == null ? "exact" : `${fixed(image.psnr, 2)} dB`);

export function shape(image) {
  const bands = image.channels > 4 ? ` × ${image.channels} bands` : "";
  return `${image.width} × ${image.height}${bands}${image.frames > 1 ? `, ${count(image.frames)} frames` : ""}`;
}

export function moment(iso) {
  const style = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
  return new Date(iso).toLocaleString(undefined, style);
}
