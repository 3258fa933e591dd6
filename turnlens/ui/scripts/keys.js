// Press the buttons and enter the boxes that desk/keys.py names. Streamlit's own shortcuts act on whatever
// is on the page at that moment, so a key that is pressed while the page is drawing waits its turn here.
() => {
  if (window.turnlensKeys) return;
  window.turnlensKeys = true;
  const app = document.querySelector('[data-testid="stApp"]');
  const ownBox = ':is([class*="st-key-focus-"], .st-key-url-search) input';
  const anyBox = 'textarea, input:not([type="radio"], [type="checkbox"])';
  const waiting = [];
  let awaited = { until: 0 };
  let valueOnEntry;

  // Streamlit seems idle between two runs of one action, so the drawing's own number says when it is done.
  const drawing = () => document.querySelector('[class*="st-key-drawing-"]')?.className;
  const expectRun = () => (awaited = { after: drawing(), until: performance.now() + 20000 });
  addEventListener("focusin", (event) => (valueOnEntry = event.target.value));
  const awaitsRun = () => awaited.after === drawing() && awaited.until > performance.now();
  // The desk's elements can be absent for a moment while it is redrawn.
  const isOnDesk = () => location.pathname.endsWith("/transcripts");
  const isDrawing = () =>
    app.dataset.testScriptState !== "notRunning" ||
    awaitsRun() ||
    document.querySelector(':is(.st-key-review, .st-key-list) [data-testid="stSkeleton"]');

  const controlOf = (key) => {
    if (key === "/") return document.querySelector(".st-key-url-search input");
    if (!/^[a-z0-9]$/i.test(key)) return null;
    const name = key.toLowerCase();
    const tabs = [...document.querySelectorAll(".st-key-url-mode button")];
    const tab = tabs.find((each) => each.textContent.toLowerCase().endsWith(" " + name));
    if (tab) return tab.matches('[aria-checked="true"]') ? null : tab;
    return document.querySelector(`[class*="st-key-press-${name}-"] button, [class*="st-key-focus-${name}-"] input`);
  };

  const act = (key) => {
    const box = document.activeElement;
    if (!box.matches(ownBox)) {
      const control = controlOf(key);
      if (!control || control.disabled) return;
      if (control.matches("input")) return control.focus();
      expectRun();
      control.click();
    } else if (key === "Enter" || key === "Escape") {
      if (box.value !== valueOnEntry) expectRun();
      box.blur(); // Leaving a box saves it.
    } else {
      document.execCommand(key === "Backspace" ? "delete" : "insertText", false, key);
    }
  };

  const dropWaiting = () => {
    const keys = waiting.splice(0).filter((each) => typeof each === "string");
    if (keys.length) alert(`You left before these keys had their turn, so they did nothing: ${keys.join(" ")}`);
  };
  addEventListener("popstate", dropWaiting);
  addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());

  const catchUp = () => {
    if (!isOnDesk()) dropWaiting();
    if (waiting.length && !isDrawing()) {
      const next = waiting.shift();
      if (typeof next === "string") act(next);
      else next.click();
    }
    if (waiting.length) setTimeout(catchUp, 5);
  };

  // A link to another page waits behind the keys too.
  const onClick = (event) => {
    const link = event.target.closest('a[data-testid^="stTopNav"], [data-testid="stPageLink"] a');
    if (!link || !event.isTrusted || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (!isOnDesk() || !(waiting.length || awaitsRun())) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (waiting.push(link) === 1) catchUp();
  };
  addEventListener("click", onClick, true);

  const onKey = (event) => {
    const { key, target } = event;
    if (!isOnDesk() || event.ctrlKey || event.metaKey || event.altKey) return;
    const leavesBox = key === "Enter" || key === "Escape";
    if (event.isComposing || !(key.length === 1 || leavesBox || key === "Backspace")) return;
    if (!waiting.length) {
      const isOurs = target.matches(anyBox) ? leavesBox && target.matches(ownBox) : /^[a-z0-9/]$/i.test(key);
      if (!isOurs) return;
    }
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.repeat && isDrawing()) return;
    if (waiting.push(key) === 1) catchUp();
  };
  addEventListener("keydown", onKey, true);
}
