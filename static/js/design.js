// The Design page has several forms. Saving one, or following a link, reloads them all.
const edited = new Set();

function askBeforeLosingEdits(event, ownForm) {
  const losesEdits = [...edited].some((form) => form !== ownForm);
  if (losesEdits && !confirm("Another part of this page has changes that you haven't saved. Go on, and lose them?")) event.preventDefault();
}

addEventListener("input", ({ target }) => target.form && edited.add(target.form));
addEventListener("submit", (event) => askBeforeLosingEdits(event, event.target));
addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([href^='#'], [target])");
  if (link && !event.ctrlKey && !event.metaKey) askBeforeLosingEdits(event, link.closest("form"));
});
// What a refused form shows was typed, and is not saved.
const refused = document.querySelector("form[data-unsaved]");
if (refused) edited.add(refused);
