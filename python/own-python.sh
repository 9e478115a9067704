#!/bin/sh
# The `python3` beside a wheel's command: the interpreter that the wheel was installed for.
exec "$OPMARK_OWN_PYTHON" "$@"
