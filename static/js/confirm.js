// Whatever destroys something asks first. A form or its button says so with data-confirm="Question?".
const dialog = document.getElementById("confirm");
const UNSAVED = "Another part of this page has changes that you haven't saved. Go on, and lose them?";
let isConfirmed = false;

// The Design page has several forms. Saving one, or following a link, reloads them all.
function lostEdits(ownForm) {
  return [...document.querySelectorAll("form[data-unsaved]")].some((form) => form !== ownForm) && UNSAVED;
}

function askFirst(event, questions, doAgain) {
  const question = questions.filter(Boolean).join("\n\n");
  if (!question || isConfirmed) return;
  event.preventDefault();
  event.stopPropagation();
  document.getElementById("question").textContent = question;
  dialog.querySelector("[value=yes]").onclick = () => {
    isConfirmed = true;
    try {
      doAgain();
    } finally {
      isConfirmed = false;
    }
  };
  dialog.showModal();
}

addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (dialog.contains(form)) return;
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  askFirst(event, [question, lostEdits(form)], () => form.requestSubmit(submitter));
}, true);

addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([href^='#'], [target])");
  if (link && !event.ctrlKey && !event.metaKey) askFirst(event, [lostEdits(link.closest("form"))], () => link.click());
});

addEventListener("input", ({ target }) => target.closest(".design form")?.setAttribute("data-unsaved", ""));
