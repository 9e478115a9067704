"""What the operators and the backends declare. Tests take their cases from here."""

import functools
import json

from support import opmark

EVERY_OPERATOR = "every-operator"
EXAMPLES = (EVERY_OPERATOR, "--tag", "example")


@functools.cache
def operators():
    return json.loads(opmark("operators", "--format", "json").stdout)


def broken_promises(results):
    """How one backend's results on EVERY_OPERATOR fall short of the operators that it declares.

    It must get each example right. It may decline edge cases, but not most cases of an operator.
    """
    faults = []
    for op in dict.fromkeys(cell["op"] for cell in results if not cell.get("lacks_operator")):
        own = [cell for cell in results if cell["op"] == op]
        for cell in own:
            is_example = cell["case"] in operators()[op]["examples"]
            if cell["status"] not in (["ok"] if is_example else ["ok", "unsupported"]):
                faults.append(f"{cell['case']} is {cell['status']}: {cell['reason']}")
        declined = sum(cell["status"] == "unsupported" for cell in own)
        if 2 * declined > len(own):
            faults.append(f"it declares {op}, but declines {declined} of its {len(own)} cases")
    if not any(cell["status"] == "ok" for cell in results):
        faults.append("it runs no case")
    return faults
