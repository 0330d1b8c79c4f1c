// Shows how far the study's imports and exports have got, in the element #progress.
const box = document.getElementById("progress");
const POLL_MS = 500;
let isWatching = false;

// A share of null gives a bar that only shows activity.
function show(jobs) {
  box.replaceChildren(...jobs.map(({ title, share }) => {
    const label = document.createElement("label"), bar = document.createElement("progress");
    if (share !== null) bar.value = share;
    label.append(share === null ? `${title}…` : `${title}: ${Math.floor(100 * share)}%`, bar);
    return label;
  }));
}

// Polls for as long as the server has work, or `isBusy` says that it should have. Quick work shows nothing.
export async function watchProgress(isBusy, meanwhile = "") {
  if (isWatching) return;
  isWatching = true;
  let jobs = [];
  do {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    jobs = await fetch(box.dataset.source).then((reply) => reply.ok ? reply.json() : [], () => []);
    const isWaiting = !jobs.length && isBusy() && meanwhile;
    show(isWaiting ? [{ title: meanwhile, share: null }] : jobs);
  } while (jobs.length || isBusy());
  isWatching = false;
}
