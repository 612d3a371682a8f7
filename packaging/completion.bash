# shellcheck shell=bash
# Bash completion for limbus. Commands and options come from --help; all else is completed as a path.

_limbus() {
    local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} choices=
    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$1" --help | sed -nE 's/^  ([a-z]+) .*/\1/p')"
    elif [[ $word == -* ]]; then
        choices=$("$1" "$command" --help 2>/dev/null | sed -nE 's/^  (-., |    )(--[a-z0-9-]+).*/\2/p')
    elif ((COMP_CWORD == 2)); then
        choices=$("$1" "$command" --help 2>/dev/null | sed -nE 's/^(Usage:|  or: ) limbus [a-z]+ (\[OPTION...\] )?([a-z-]+).*/\3/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _limbus limbus
