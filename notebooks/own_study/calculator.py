"""A written model in the forms that others can use: its file, and a calculator on the page."""

import json
from collections.abc import Mapping
from html import escape

from bclit.page import Page
from bclit.study import PublishedCox
from bclit.study.design import Study
from bclit.study.stability import Stability, text

from .passages import units_of

MOST_INPUTS = 30
_HEADING = (
    "# A Cox model, for research only. Read it with bclit.load_model, or give it as `model`.\n"
)
# The arithmetic of PublishedCox, for the terms that our own Cox models have.
_SCRIPT = """{
const box = document.currentScript.parentElement, model = JSON.parse(box.dataset.model);
const fields = [...box.querySelectorAll("[data-name]")];
const added = (cause, field) => {
  const name = field.dataset.name, coef = cause.coefficients[name];
  if (field.tagName === "SELECT") return coef[field.value];
  const x = Math.min(field.valueAsNumber, model.caps?.[name] ?? Infinity), terms = [x];
  if (model.knots?.[name]) {
    const [a, b, c] = model.knots[name], cube = (knot) => Math.max(x - knot, 0) ** 3;
    terms.push((cube(a) - cube(b) * (c - a) / (c - b) + cube(c) * (b - a) / (c - b)) / (c - a) ** 2);
  }
  const centre = [cause.centre[name] ?? [0, 0]].flat();
  return [coef].flat().reduce((sum, each, i) => sum + each * (terms[i] - centre[i]), 0);
};
const update = () => {
  const causes = model.competing ? [model, model.competing] : [model];
  const ratios = causes.map((c) => Math.exp(fields.reduce((sum, f) => sum + added(c, f), 0)));
  let before = causes.map(() => 0), free = 1, risk = 0;
  for (const year of Object.keys(model.baseline_survival).sort((a, b) => a - b)) {
    const now = causes.map((cause, k) => -Math.log(cause.baseline_survival[year]) * ratios[k]);
    const steps = now.map((hazard, k) => hazard - before[k]), total = steps.reduce((a, b) => a + b);
    risk += total === 0 ? 0 : free * (1 - Math.exp(-total)) * steps[0] / total;
    [before, free] = [now, free * Math.exp(-total)];
    const output = box.querySelector(`output[data-year="${Number(year)}"]`);
    if (output) output.value = isFinite(risk) ? `${(100 * risk).toFixed(1)}%` : "fill in every field";
  }
};
box.addEventListener("input", update);
update();
}"""


def offer(page: Page, plan: Study, stable: Stability | None, stated: Mapping[str, str]) -> None:
    if stable is None or stable.formula is None:
        page.say("There is no written model to save or to calculate with.")
        return
    content, units = stable.formula.published.content, units_of(plan, stated)
    units = {name: unit for name, unit in units.items() if name in content["coefficients"]}
    text_of_file = _HEADING + PublishedCox(content | {"units": units}).to_yaml()
    page.file("model.yml", text_of_file, "The model file (YAML)")
    if len(content["coefficients"]) > MOST_INPUTS:
        return
    fields = []
    for name, coef in content["coefficients"].items():
        usual, key = text(stable.typical[name].iloc[0]), f'data-name="{escape(name)}"'
        field = f'<input type="number" step="any" {key} value="{escape(usual)}">'
        if isinstance(coef, dict):
            options = (
                f'<option value="{escape(x)}"{" selected" * (x == usual)}>{escape(x)}</option>'
                for x in coef
            )
            field = f"<select {key}>{''.join(options)}</select>"
        unit = f" ({units[name]})" if name in units and units[name] not in name else ""
        fields.append(f"<label>{escape(name + unit)} {field}</label>")
    for year in sorted(set(plan.horizons) & set(content["baseline_survival"])):
        label = escape(f"Risk of {content['endpoint']} by year {year:g}")
        fields.append(f'<label>{label} <output data-year="{year:g}"></output></label>')
    page.embed(
        f'<div class="bclit-calculator" data-model="{escape(json.dumps(content))}"><p><strong>For '
        "research only, and not for the care of patients.</strong> Nothing that you type leaves "
        f"this page.</p>{''.join(fields)}<script>{_SCRIPT}</script></div>",
        "A calculator of one patient's risk.",
    )
