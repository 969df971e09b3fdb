// The dialog that submits a job. The server checks the values, and its refusal is shown as it is.
import { post } from "./api.js";
import { byId, h } from "./dom.js";

const dialog = byId("submit");
const form = dialog.querySelector("form");
// Not by `form.elements`, which a parameter called "elements" would shadow.
const choice = form.querySelector("select");
const error = byId("submit-error");

function control({ name, type, required }) {
  if (type === "table") return h("textarea", { name, required, rows: 3, spellcheck: "false" });
  if (type !== "boolean") return h("input", { name, required, autocomplete: "off" });
  const values = required ? ["false", "true"] : ["", "false", "true"];
  return h(
    "select",
    { name },
    values.map((value) => h("option", {}, value)),
  );
}

function field(parameter) {
  const type = parameter.type === "table" ? "JSON" : parameter.type;
  const hint = h("small", {}, parameter.required ? type : `${type}, optional`);
  return h("label", {}, h("span", {}, parameter.name, " ", hint), control(parameter));
}

// `submitted` is called with the name and id of each job that is accepted.
export function offerJobs(definitions, submitted) {
  if (definitions.length === 0) return;
  const showFields = () => {
    error.textContent = "";
    byId("parameters").replaceChildren(...definitions[choice.selectedIndex].parameters.map(field));
  };
  choice.replaceChildren(...definitions.map(({ name }) => h("option", { value: name }, name)));
  choice.onchange = showFields;
  showFields();

  byId("open-submit").hidden = false;
  byId("open-submit").onclick = () => dialog.showModal();
  byId("close-submit").onclick = () => dialog.close();
  let sending = false;
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    if (sending) return;
    sending = true;
    try {
      const { id } = await post("/jobs", new URLSearchParams(new FormData(form)));
      error.textContent = "";
      dialog.close();
      submitted({ name: choice.value, id });
    } catch (refusal) {
      error.textContent = refusal.message;
    }
    sending = false;
  };
}
