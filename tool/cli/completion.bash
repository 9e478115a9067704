# Completion for bash. The words come from the command itself; file names are the fallback.
_opmark() {
    local opmark=${COMP_WORDS[0]} command=${COMP_WORDS[1]} words=
    local typed=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
    if ((COMP_CWORD == 1)); then
        words=$("$opmark" --help | sed -n '1,/^Examples/s/^  opmark \([a-z]*\).*/\1/p')
    elif [[ $typed == -* ]]; then
        words=$("$opmark" "$command" --help 2>/dev/null | grep -oE '^ +(-., )?--[a-z0-9-]+' | tr -d ,)
    elif [[ $before == -b || $before == --backend ]]; then
        words=$("$opmark" backends --names)
    elif [[ $before != -* && $command =~ ^(operators|cliffs)$ ]]; then
        words=$("$opmark" operators | cut -d' ' -f1)
    elif [[ $before != -* && $command =~ ^(run|compare|list|calibrate)$ ]]; then
        words=$("$opmark" list | cut -d' ' -f1)
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}
complete -o default -F _opmark opmark
