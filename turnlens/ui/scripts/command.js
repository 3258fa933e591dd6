// Draw a command as text, beside a button that copies it.
({ data: command, parentElement }) => {
  const box = Object.assign(document.createElement("div"), { className: "command" });
  const code = box.appendChild(document.createElement("code"));
  // Each word is a box of its own, so that no line ends on the hyphen of an option.
  for (const part of command.split(/(\s+)/)) {
    code.append(part.trim() ? Object.assign(document.createElement("span"), { textContent: part }) : part);
  }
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
