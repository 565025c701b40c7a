// A value typed for a dimension is sent as the API takes it: where=country=BR.
"use strict";

for (const field of document.querySelectorAll("input[data-dimension]")) {
  field.form.addEventListener("formdata", ({ formData }) => {
    if (field.value) formData.append("where", `${field.dataset.dimension}=${field.value}`);
  });
}
