// Draw a command as text, beside a button that copies it.
({ data: command, parentElement }) => {
  const box = Object.assign(document.createElement("div"), { className: "command" });
  const code = box.appendChild(Object.assign(document.createElement("code"), { textContent: command }));
  const button = box.appendChild(Object.assign(document.createElement("button"), { textContent: "Copy" }));
  // `navigator.clipboard` is missing where the app is shared over plain HTTP.
  button.onclick = () => {
    getSelection().selectAllChildren(code);
    if (document.execCommand("copy")) button.textContent = "Copied";
  };
  button.onblur = () => (button.textContent = "Copy");
  parentElement.querySelector(".command")?.remove();
  parentElement.append(box);
}
