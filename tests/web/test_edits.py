"""The edits that keep a tried setting, for files as people write them."""

import itertools

import pytest

from pulse_actors import plan
from pulse_actors.web.edits import edits_for, module_settings

OTHER = "[[modules]]\nmodule_id = 'news'\nsources = ['news']\nabout = 'Rent'\ndefault_threshold = 0.5\n"
CONFIGS = [
    "# about = 'old'\n[[modules]]\n  'module_id'='bills' # module_id = \"x\"\n  sources=['mail']",
    OTHER + '[[modules]]\nabout = """\nRent,\nand "bills"\n"""\nmodule_id = "bills"\nsources = ["mail"]\n' + "\n",
    "modules = [{about='Rent',sources=['a'],module_id='news'},{about='Rent',sources=['b'],module_id='bills'}]\n",
    'modules = [\n  { sources = ["mail"], module_id = "bills", default_threshold = 5e-1, about = "Rent" },\n]\n',
    '[[modules]]\nmodule_id = "bills"\nsources = ["mail"]\nrules = [{ then = "wake", features = { about = "x" } }]\n',
]
VALUES = [{"about": 'Größe \\ "x"', "default_threshold": 0.7}, {"about": None}]


@pytest.mark.parametrize("saved_as", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_an_edit_changes_just_that_module(tmp_path, saved_as):
    path = tmp_path / "pulse.toml"
    for text, values in itertools.product(CONFIGS, VALUES):
        path.write_text(text, encoding=saved_as[0], newline=saved_as[1])
        before = plan.load(path).modules
        lines = text.splitlines()
        for edit in reversed(edits_for(path, module_settings(path, "bills", values))):
            place = slice(edit.line - 1, edit.line + edit.old.count("\n"))
            assert "\n".join(lines[place]) == edit.old
            lines[place] = edit.new.splitlines()
        path.write_text("\n".join(lines), encoding="utf-8")
        wanted = [module.model_dump() | (values if module.module_id == "bills" else {}) for module in before]
        assert [module.model_dump() for module in plan.load(path).modules] == wanted
