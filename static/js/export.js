// A browser can't tell how large a download will be, so the page shows how far it has got.
import { watchProgress } from "./progress.js";

// A large study may have to be loaded before its export begins.
const PATIENCE_MS = 5000;
let clicked = 0;

addEventListener("click", ({ target }) => {
  if (!target.closest(".files a")) return;
  clicked = Date.now();
  watchProgress(() => Date.now() - clicked < PATIENCE_MS);
});
