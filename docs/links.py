"""An extension of the API reference: a name such as `regselect.Options` in a docstring becomes a link."""

import re

import griffe


class Links(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            obj.docstring.value = re.sub(r"`(regselect\.[\w.]+)`", r"[`\1`][\1]", obj.docstring.value)
