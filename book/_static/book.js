// Label each table that scrolls horizontally. Phones hide scroll bars.
document.addEventListener("DOMContentLoaded", () => {
  const selector = "figure.rc-table > div, .pst-scrollable-table-container";
  for (const container of document.querySelectorAll(selector)) {
    const hint = document.createElement("div");
    hint.className = "rc-scroll-hint";
    hint.textContent = "Scroll the table sideways for more →";
    container.before(hint);
    const observer = new ResizeObserver(() => {
      hint.hidden = container.scrollWidth <= container.clientWidth + 1;
    });
    observer.observe(container);
    observer.observe(container.firstElementChild);
  }
});
