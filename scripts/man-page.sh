#!/bin/sh
# Writes the manual page from the command's own help. Usage: man-page.sh OPMARK PAGE
set -eu
escaped() { sed 's/\\/\\e/g; s/-/\\-/g; s/^[.'\'']/\\\&&/'; }
commands=$("$1" --help | sed -n '1,/^Examples/s/^  opmark \([a-z]*\).*/\1/p')
{
    cat <<PAGE
.TH OPMARK 1 "" "$("$1" --version)"
.SH NAME
opmark \\- verify and rank tensor operators across frameworks
.SH DESCRIPTION
.nf
$("$1" --help | sed '1,2d; $d' | escaped)
.fi
.SH COMMANDS
PAGE
    for command in $commands; do
        "$1" "$command" --help | escaped | sed -E '/^A CASE/,$d; /^$/d; 1s/^/.SS /; 2s/^ +//
            s/^ +((\\-[a-zA-Z], )?\\-\\-[^ ]+( [^ a-z]+| on\|off)?) +/.TP\n.B \1\n/'
    done
    cat <<PAGE
.SH OPERATORS
.nf
$("$1" run --help | sed -n '/^A CASE/,$p' | escaped)
.fi
.SH EXIT STATUS
0 if all is fine, 1 if compare found a slowdown, 2 on bad usage or input, 3 if a cell failed in
compare or under \\-\\-strict, and 4 if compare could not judge.
PAGE
} >"$2"
