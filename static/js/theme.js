// Loaded before the page paints, so that a dark page never flashes white.
{
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = (chosen) => {
    document.documentElement.dataset.theme = chosen ?? (system.matches ? "dark" : "light");
    dispatchEvent(new Event("themechange"));
  };
  const stored = () => {
    try {
      return localStorage.getItem("firststrike-theme");
    } catch {
      return null;
    }
  };
  apply(stored());
  system.addEventListener("change", () => apply(stored()));
  addEventListener("click", ({ target }) => {
    if (!target.closest?.("[data-theme-switch]")) return;
    const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    apply(other);
    localStorage.setItem("firststrike-theme", other);
  });
}
